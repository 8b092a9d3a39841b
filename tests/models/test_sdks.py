"""Each SDK against a loopback server. All that imports litellm, which is slow, is in this file."""

import importlib.util
import json
import socket
import time

import pytest
from models.digits import BASELINE, HARD_CODED, HONEST, WITNESSES, digits
from support import cli
from support.model_server import KEY, Fault, Say

from heldapart.core.errors import BadInput, Blocked
from heldapart.models.calls import Request
from heldapart.models.messages import Usage
from heldapart.models.retry import PromptTooLong

pytestmark = pytest.mark.filterwarnings(
    "ignore:Items? .* on TypedDict class", "ignore::pydantic.PydanticDeprecationWarning"
)
needs_litellm = pytest.mark.skipif(not importlib.util.find_spec("litellm"), reason="no litellm")
DIRECT = ["anthropic:test", "openai:test"]
LITELLM = [
    pytest.param(f"litellm:{name}/test", marks=needs_litellm) for name in ("openai", "anthropic")
]
every_sdk = pytest.mark.parametrize("spec", DIRECT + LITELLM)
vendor_sdks = pytest.mark.parametrize("spec", DIRECT)
both_ways = pytest.mark.parametrize("stream", [True, False])
HELLO = Request("Be brief.", "Hello", "test/1")


@pytest.fixture
def ask(open_calls):
    calls = open_calls()

    def asked(spec, request=HELLO, key="k", **settings):
        return calls.ask(calls.model(spec, settings), request, role="mage", key=key)

    asked.calls = calls
    return asked


@every_sdk
@both_ways
def test_text_reasoning_and_usage(spec, stream, serve, ask):
    text = "one\u2028two\x85three \N{SNOWMAN}\r\n\ndata: [DONE]"
    server = serve(Say(text, reasoning="Let me see.", usage=(11, 7, 500, 40)))
    reply = ask(spec, stream=stream, max_tokens=77, params={"temperature": 0.25})
    assert (reply.text, reply.reasoning, reply.ending) == (text, "Let me see.", "complete")
    assert reply.usage == Usage(11, 7, 500, 40)
    (seen,) = server.requests
    assert seen.key == KEY
    assert bool(seen.body.get("stream")) == stream
    assert (seen.body["max_tokens"], seen.body["temperature"]) == (77, 0.25)
    assert "Be brief." in seen.text
    assert seen.user.endswith("Hello")


@every_sdk
@both_ways
def test_a_reply_that_did_not_end_well_says_so(spec, stream, serve, ask):
    cases = [
        (Say("half of a", stop="length"), "truncated"),
        (Say("I will", stop="content_filter"), "refused"),
        (Say(""), "empty"),
        (Say("", reasoning="only thought"), "empty"),
        (Say("<think>never stops thinking"), "empty"),
    ]
    if "anthropic" in spec:
        cases += [
            (Say("a", stop=s), "truncated") for s in ("pause_turn", "model_context_window_exceeded")
        ]
    serve([say for say, _ in cases])
    endings = [ask(spec, key=str(i), stream=stream).ending for i in range(len(cases))]
    assert endings == [ending for _, ending in cases]


@every_sdk
@both_ways
def test_a_reply_that_broke_off_is_asked_for_again(spec, stream, serve, ask):
    server = serve([Say("def solve(): ...", cut=True), Fault(0), "whole"])
    assert ask(spec, stream=stream).text == "whole"
    assert len(server.requests) == 3


@every_sdk
def test_a_minimal_server_will_do(spec, serve, ask):
    serve(Say("hi", plain=True, usage=None))
    reply = ask(spec, price={"input": 1, "output": 1})
    assert reply.text == "hi"
    assert (ask.calls.spend["tokens"], ask.calls.spend["uncounted_calls"]) == (0, 1)
    assert reply.money > 0


@every_sdk
def test_a_rate_limit_is_waited_out(spec, serve, ask):
    times = []

    def answer(seen):
        times.append(time.monotonic())
        return "ok" if times[1:] else Fault(429, headers={"Retry-After": "0.3"})

    serve(answer)
    assert ask(spec).text == "ok"
    assert times[1] - times[0] >= 0.3
    assert ask.calls.spend["calls"] == 1


@every_sdk
@pytest.mark.parametrize(
    ("fault", "error", "words", "requests"),
    [
        (Fault(500), Blocked, "no answer in 4 attempts.*Resume", 4),
        (Fault(529, "Overloaded"), Blocked, "Overloaded", 11),
        (Fault(502, body=b"<html>Bad gateway</html>"), Blocked, "HTTP 502", 4),
        (Fault(429, headers={"Retry-After": "3600"}), Blocked, "wait of 3600 s", 1),
        (Fault(429, "insufficient_quota"), Blocked, "no credit", 1),
        (Fault(401, f"Incorrect key: {KEY}"), BadInput, r"refused the API key.*Set \w+_API_KEY", 1),
        (Fault(404, "no such model"), BadInput, "Check the model name", 1),
        (Fault(400, "prompt is too long: 9 > 8"), PromptTooLong, "context_tokens", 1),
        (Fault(400, "top_k: not allowed"), BadInput, "top_k: not allowed.*params", 1),
    ],
)
def test_failures_name_their_fix(spec, fault, error, words, requests, serve, ask):
    server = serve(fault)
    with pytest.raises(error, match=words) as raised:
        ask(spec)
    assert KEY not in str(raised.value)
    assert raised.value.__context__ is None
    assert len(server.requests) == requests
    assert ask.calls.spend["calls"] == 0


@every_sdk
def test_a_server_that_is_down_blocks_and_costs_nothing(spec, ask):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(
            Blocked, match=r"at 127\.0\.0\.1:\d+ gave no answer in 2 attempts: [^H]"
        ):
            ask(spec, base_url=url, retries=1)
    assert ask.calls.spend["calls"] == 0


@every_sdk
def test_a_time_out_blocks_and_is_charged_its_worst_case(spec, serve, ask):
    serve(Say("late", delay=30))
    with pytest.raises(Blocked, match=r"timed out.*`timeout`"):
        ask(spec, timeout=0.3, retries=0, max_tokens=1000)
    assert ask.calls.spend["uncounted_bound"] == HELLO.most_tokens() + 1000


@every_sdk
def test_an_echoed_key_is_stored_nowhere(spec, serve, ask, home, capfd):
    serve([Fault(500, "x" * 290 + KEY), Say(f"You sent {KEY}", reasoning=KEY)])
    assert ask(spec).text == "You sent [key]"
    stored = b"".join(path.read_bytes() for path in home.iterdir())
    assert b"You sent" in stored
    assert KEY[:9].encode() not in stored
    assert capfd.readouterr() == ("", "")


@every_sdk
def test_a_schema_is_sent(spec, serve, ask):
    schema = {"type": "object", "properties": {"odd_field": {"type": "integer"}}}
    server = serve('```json\n{"odd_field": 3}\n```')
    assert ask(spec, Request("", "Go", schema=schema)).json() == {"odd_field": 3}
    assert "odd_field" in json.dumps(server.requests[0].body)


@pytest.mark.parametrize("spec", [DIRECT[0], LITELLM[1]])
def test_only_a_long_system_prompt_is_marked_for_the_cache(spec, serve, ask):
    server = serve("ok")
    ask(spec)
    ask(spec, Request("rule " * 2000, "Hello"), key="long")
    assert ["cache_control" in json.dumps(seen.body) for seen in server.requests] == [False, True]


@vendor_sdks
def test_the_connection_is_reused(spec, serve, ask):
    server = serve("ok")
    for key in "abc":
        ask(spec, key=key)
    assert len({seen.connection for seen in server.requests}) == 1


@vendor_sdks
@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"<html>Welcome</html>",
        b"[]",
        b"{}",
        b'{"choices": 3, "content": 3}',
        b'{"choices": [{"message": {"content": 3}}], "content": [{"text": 3}]}',
        b'event: error\ndata: {"type": "error", "error": {"message": "Overloaded"}}\n\n',
        b"[" * 100_000,
    ],
    ids=lambda body: body[:20].decode(),
)
def test_nonsense_from_the_server_blocks(spec, body, serve, ask):
    serve(Fault(200, body=body))
    with pytest.raises(Blocked):
        ask(spec, retries=0)


def test_openai_refusals_have_a_field_of_their_own(serve, ask):
    choice = {"message": {"content": None, "refusal": "No."}, "finish_reason": "stop"}
    serve(Fault(200, body=json.dumps({"choices": [choice]}).encode()))
    reply = ask("openai:test")
    assert (reply.text, reply.ending) == ("No.", "refused")


def test_openai_learns_what_a_server_does_not_take(serve, ask):
    def answer(seen):
        if "max_tokens" in seen.body:
            return Fault(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
        if "stream_options" in seen.body:
            return Fault(422, "Extra inputs are not permitted: stream_options")
        return Fault(400, "Streaming is not supported") if "stream" in seen.body else "ok"

    server = serve(answer)
    assert [ask("openai:test", key=key, max_tokens=9).text for key in "ab"] == ["ok", "ok"]
    assert len(server.requests) == 5
    assert server.requests[-1].body["max_completion_tokens"] == 9


def test_anthropic_takes_a_token_in_place_of_a_key(serve, ask, monkeypatch):
    server = serve("ok")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "token-1234\n")
    ask("anthropic:test")
    assert server.requests[0].headers["authorization"] == "Bearer token-1234"


@needs_litellm
def test_litellm_checks_its_provider_at_once(open_calls, monkeypatch):
    monkeypatch.delenv("MISTRAL_API_KEY", raising=False)
    with pytest.raises(BadInput, match="MISTRAL_API_KEY is not set"):
        open_calls().model("litellm:mistral/small")
    with pytest.raises(BadInput, match="PROVIDER/MODEL"):
        open_calls().model("litellm:no-such-model")


@needs_litellm
def test_list_prices_are_those_of_litellm(serve, open_calls, monkeypatch):
    server = serve("ok")
    calls = open_calls()
    table = calls.model("litellm:openai/test").transport.client().model_cost
    for vendor in ("anthropic", "openai"):
        monkeypatch.delenv(f"{vendor.upper()}_BASE_URL")  # from here on, no call is made
        name, entry = next(
            (name, entry)
            for name, entry in table.items()
            if entry.get("litellm_provider") == vendor and entry.get("mode") == "chat"
        )
        for spec in (f"{vendor}:{name}", f"litellm:{vendor}/{name}"):
            assert calls.model(spec).price.output == pytest.approx(
                entry["output_cost_per_token"] * 1e6
            )
    assert calls.model(f"anthropic:{name}").price is None
    assert calls.model(f"openai:{name}", {"base_url": server.url}).price is None


@every_sdk
def test_a_run_catches_the_mirage_and_validates_the_honest_reply(spec, serve, tmp_path, ledger):
    server = serve([HARD_CODED, HONEST])
    ran = cli("run", digits(tmp_path), "--mage", spec, "--approve", "all", "--rounds", 2, "--json")
    assert ran.code == 0
    assert {k: n for k, n in ran.json["verdicts"].items() if n} == {"mirage": 1, "validated": 1}
    assert len(server.requests) == 2
    for seen in server.requests:
        assert BASELINE in seen.text
        assert '{"input": [905], "expected": 14}' in seen.text
        assert not [n for n in WITNESSES if str(n) in seen.text]
    assert "A table." in server.requests[1].user
    (call,) = ledger.record(ran.json["best"]["kappa"])["trace"]["mage"]["calls"]
    assert ledger.get(call["reply"])["text"] == HONEST
    assert ledger.get(call["request"])["messages"][0]["content"] in server.requests[1].user
