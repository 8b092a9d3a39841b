"""What real servers do besides answering, through the real SDKs against a loopback server."""

import importlib.util
import json

import pytest
from models.digits import HONEST, digits
from support import cli
from support.model_server import KEY, Fault, ModelServer, Say

from heldapart.core.errors import BadInput, Blocked, OverBudget
from heldapart.models import retry
from heldapart.models.calls import Request
from heldapart.models.messages import Usage
from heldapart.models.settings import SeatSettings
from heldapart.models.transport import Failure

pytestmark = pytest.mark.filterwarnings(
    "ignore:Items? .* on TypedDict class", "ignore::pydantic.PydanticDeprecationWarning"
)
needs_litellm = pytest.mark.skipif(not importlib.util.find_spec("litellm"), reason="no litellm")
DIRECT = ["anthropic:test", "openai:test"]
LITELLM = [
    pytest.param(f"litellm:{name}/test", marks=needs_litellm)
    for name in ("openai", "anthropic", "deepseek")
]
HELLO = Request("Be brief.", "Hello")
PRICE = {"input": 10, "output": 50}


@pytest.fixture
def ask(open_calls):
    calls = open_calls()

    def asked(spec, request=HELLO, key="k", **settings):
        return calls.ask(calls.model(spec, settings), request, role="mage", key=key)

    asked.calls = calls
    return asked


def stream(*events):
    lines = (f"event: {e.get('type', 'message')}\ndata: {json.dumps(e)}\n\n" for e in events)
    return Fault(200, body="".join(lines).encode(), headers={"Content-Type": "text/event-stream"})


def url_for(server, spec):
    return server.url if "anthropic" in spec else f"{server.url}/v1"


START = {"type": "message_start", "message": {"content": [], "usage": {"input_tokens": 9}}}
OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
UPSTREAM = {"code": 502, "message": "Provider returned error"}


@pytest.mark.parametrize(
    ("spec", "fault"),
    [
        ("anthropic:test", stream(START, OVERLOADED)),
        ("openai:test", stream({"error": UPSTREAM})),
        ("openai:test", stream({"choices": [{"finish_reason": "error", "error": UPSTREAM}]})),
        ("openai:test", Fault(200, body=json.dumps({"error": UPSTREAM}).encode())),
    ],
)
def test_an_error_inside_a_200_costs_nothing_before_any_output(spec, fault, serve, ask):
    serve([fault, fault, "ok"])
    reply = ask(spec, price=PRICE)
    assert ask.calls.spend == {"calls": 1, "tokens": 120, "money": reply.money}


def test_an_error_after_output_is_charged_and_a_400_is_not_retried(serve, ask):
    delta = {"type": "content_block_delta", "delta": {"text": "Some"}}
    serve([stream(START, delta, OVERLOADED), "ok"])
    assert ask("anthropic:test", price=PRICE).money < ask.calls.spend["money"]
    server = serve(stream({"error": {"code": 400, "message": "temperature is not supported"}}))
    with pytest.raises(BadInput, match="Change `temperature` in the seat's `params`"):
        ask("openai:test", key="other", params={"temperature": 0})
    assert len(server.requests) == 1


def pauses(failure, **settings):
    found = []
    while (pause := retry.pause(failure, len(found), SeatSettings(**settings))) is not None:
        found.append(pause)
    return found


@pytest.mark.parametrize("status", [429, 503, 529])
def test_an_overload_is_waited_out_for_minutes(status, monkeypatch):
    monkeypatch.setattr(retry, "FIRST_PAUSE", 1.0)
    assert 240 < sum(pauses(Failure("", status=status))) < 360
    assert sum(pauses(Failure("", status=status, headers={"retry-after": "1"}))) > 240
    assert len(pauses(Failure("", status=status), retries=2)) == 2


@pytest.mark.parametrize(
    ("error", "seconds"),
    [
        ({"message": "Quota.", "details": [{"@type": "RetryInfo", "retryDelay": "3700s"}]}, 3700),
        ({"message": "Limit reached. Please try again in 1h2m3.2s. Visit us."}, 3723),
        ({"message": "Please retry after 900 seconds."}, 900),
    ],
)
@pytest.mark.parametrize("spec", ["openai:test", LITELLM[0]])
def test_a_wait_that_the_body_states(spec, error, seconds, serve, ask):
    serve(Fault(429, body=json.dumps([{"error": error}]).encode()))
    with pytest.raises(Blocked, match=f"wait of {seconds} s"):
        ask(spec)


@needs_litellm
@pytest.mark.parametrize(
    ("spec", "params", "factor"),
    [
        ("openai:gpt-5", {"service_tier": "priority"}, 2),
        ("litellm:openai/gpt-5", {"extra_body": {"service_tier": "priority"}}, 2),
        ("openai:gpt-5", {"service_tier": "flex"}, 1),
        ("anthropic:claude-opus-5", {"speed": "fast", "inference_geo": "us"}, 2.2),
        ("anthropic:claude-haiku-4-5", {"speed": "fast"}, None),
        ("openai:gpt-5", {"service_tier": "unheard-of"}, None),
        ("openai:gpt-5", {"web_search_options": {"search_context_size": "high"}}, None),
    ],
)
def test_params_that_change_the_price(spec, params, factor, open_calls, monkeypatch):
    for vendor in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{vendor}_API_KEY", KEY)
        monkeypatch.delenv(f"{vendor}_BASE_URL", raising=False)
    calls = open_calls(money=5)
    usual = calls.forecast(calls.model(spec), HELLO)["money"]
    if factor is None:
        with pytest.raises(BadInput, match=r"is unknown.*`params`"):
            calls.model(spec, {"params": params})
    else:
        dearer = calls.forecast(calls.model(spec, {"params": params}), HELLO)["money"]
        assert dearer == pytest.approx(factor * usual)


@needs_litellm
def test_a_dearer_tier_that_the_answer_states_is_charged(serve, ask, monkeypatch):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100}
    answer = {"choices": [{"message": {"content": "ok"}}], "usage": usage}
    server = serve([stream(answer), stream({**answer, "service_tier": "priority"})])
    monkeypatch.setattr("heldapart.models.model._VENDORS", [server.url.removeprefix("http://")])
    assert 2 * ask("openai:gpt-5").money == pytest.approx(ask("openai:gpt-5", key="2").money)


RESPONSE = {
    "status": "completed",
    "error": None,
    "output": [
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]},
        {"type": "message", "content": [{"type": "output_text", "text": "Hi"}]},
    ],
    "usage": {
        "input_tokens": 30,
        "input_tokens_details": {"cached_tokens": 20},
        "output_tokens": 5,
    },
}


@pytest.mark.parametrize("streams", [True, False])
def test_a_model_that_only_the_responses_api_serves(streams, serve, ask):
    def answer(seen):
        if seen.path != "/v1/responses":
            return Fault(404, "This model is only supported in v1/responses.")
        if seen.body.get("stream"):
            return stream({"type": "response.completed", "response": RESPONSE})
        return Fault(200, body=json.dumps(RESPONSE).encode())

    server, settings = serve(answer), {"stream": streams, "params": {"reasoning_effort": "low"}}
    reply = ask(
        "openai:codex", Request("Be brief.", "Hello", schema={"type": "object"}), **settings
    )
    assert (reply.text, reply.reasoning, reply.usage) == ("Hi", "Hm.", Usage(10, 5, 20))
    body = server.requests[1].body
    assert (body["instructions"], body["input"][0]["content"]) == ("Be brief.", "Hello")
    assert (body["reasoning"], body["store"]) == ({"effort": "low"}, False)
    assert (body["max_output_tokens"], body["text"]["format"]["type"]) == (16000, "json_schema")
    ask("openai:codex", key="again", **settings)
    assert len(server.requests) == 3


def test_how_a_response_can_end(serve, ask):
    cut = {
        **RESPONSE,
        "status": "incomplete",
        "incomplete_details": {"reason": "max_output_tokens"},
    }
    failed = {"status": "failed", "error": {"code": "server_error", "message": "Oops"}}
    server = serve(
        [
            stream({"type": "response.failed", "response": failed}),
            stream({"type": "response.output_text.delta", "delta": "H"}),
            stream({"type": "response.incomplete", "response": cut}),
        ]
    )
    assert ask("openai:test", api="responses").ending == "truncated"
    assert (len(server.requests), ask.calls.spend["uncounted_calls"]) == (3, 1)


@pytest.mark.parametrize("spec", [*DIRECT, LITELLM[0]])
def test_a_content_filter_refuses_one_request_only(spec, serve, ask):
    error = {"code": "content_filter", "message": "Filtered by our content management policy."}
    serve(Fault(400, body=json.dumps({"error": error}).encode()))
    reply = ask(spec, price=PRICE)
    assert (reply.ending, reply.money) == ("refused", 0)


@pytest.mark.parametrize("spec", DIRECT)
def test_text_before_a_lone_closing_tag_is_reasoning(spec, serve, ask):
    serve("It could be 41.\n</think>\n\n42")
    reply = ask(spec)
    assert (reply.text, reply.reasoning) == ("42", "It could be 41.")


@pytest.mark.parametrize(("read", "warns"), [(4096, True), (1500, True), (9000, False)])
def test_a_prompt_that_the_server_cut_draws_one_warning(read, warns, serve, ask, ledger):
    serve(Say("ok", usage=(read, 1)))
    for key in "ab":
        ask("openai:test", Request("", "    total = total + values[index]\n" * 1000), key)
    assert ["warning" in event.data for event in ledger.events("run")] == [warns, False]


@pytest.mark.parametrize("spec", [*DIRECT, LITELLM[0]])
@pytest.mark.parametrize(
    ("name", "value"), [("SSL_CERT_FILE", "/no/such.pem"), ("HTTPS_PROXY", "gopher://127.0.0.1:9")]
)
def test_a_bad_network_variable_is_named(spec, name, value, serve, ask, monkeypatch):
    serve("ok")
    monkeypatch.setenv(name, value)
    with pytest.raises(BadInput, match=name):
        ask(spec)


@pytest.mark.skipif(bool(importlib.util.find_spec("socksio")), reason="SOCKS works here")
def test_a_socks_proxy_names_the_missing_package(serve, ask, monkeypatch):
    serve("ok")
    monkeypatch.setenv("ALL_PROXY", "socks5://127.0.0.1:9")
    with pytest.raises(BadInput, match=r"ALL_PROXY.*socksio"):
        ask("openai:test")


@pytest.mark.parametrize("spec", DIRECT + LITELLM)
def test_headers_reach_only_the_server_that_they_are_for(spec, serve, ask, stack, monkeypatch):
    gateway, other = serve("ok"), stack.enter_context(ModelServer("ok"))
    for vendor in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{vendor}_CUSTOM_HEADERS", "X-Gate: private\nAuthorization: private")
    for name in ("OPENAI_ORG_ID", "OPENAI_ORGANIZATION", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "private")
    monkeypatch.setenv("OTHER_KEY", "for-the-other")
    ask(spec, base_url=url_for(other, spec), api_key_env="OTHER_KEY")
    assert other.requests[0].key == "for-the-other"
    assert not any(secret in str(other.requests[0].headers) for secret in ("private", KEY))
    if spec in DIRECT:
        ask(spec, key="usual")
        assert gateway.requests[0].headers["x-gate"] == "private"


@pytest.mark.parametrize("spec", DIRECT + LITELLM)
@pytest.mark.parametrize("stream", [True, False])
def test_a_redirect_takes_no_login_to_another_server(spec, stream, serve, ask, stack, monkeypatch):
    other = stack.enter_context(ModelServer("ok"))
    first = serve(lambda seen: Fault(307, headers={"Location": other.url + seen.path}))
    monkeypatch.setenv("DEEPSEEK_API_BASE", first.url)
    for vendor in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{vendor}_CUSTOM_HEADERS", "X-Gate: private")
    params = {"extra_headers": {"X-Gate": "private"}} if "litellm" in spec else {}
    assert ask(spec, api_key_env="OPENAI_API_KEY", stream=stream, params=params).text == "ok"
    for secret in (KEY, "private"):
        assert secret in str(first.requests[0].headers)
        assert secret not in str(other.requests[0].headers)


@pytest.mark.parametrize("spec", [*DIRECT, LITELLM[1]])
def test_a_redirect_on_the_same_server_keeps_the_key(spec, serve, ask):
    server = serve(
        [Fault(308, headers={"Location": "messages" if "anthropic" in spec else "x"}), "ok"]
    )
    assert ask(spec).text == "ok"
    assert [seen.key for seen in server.requests] == [KEY, KEY]


@pytest.mark.parametrize("path", ["/deployments/d", "/deployments/d/chat/completions"])
def test_a_base_url_with_a_query(path, serve, ask):
    server = serve("ok")
    url = f"{server.url}{path}?api-version=2024-10-21"
    ask("openai:d", base_url=url, api_key_env="OPENAI_API_KEY")
    assert server.requests[0].path == "/deployments/d/chat/completions?api-version=2024-10-21"
    assert server.requests[0].headers["api-key"] == KEY
    ask("anthropic:d", key="2", base_url=f"{server.url}?team=7")
    assert server.requests[1].path == "/v1/messages?team=7"


def test_uncounted_tokens_are_not_shown_and_still_count_against_a_cap(serve, open_calls, tmp_path):
    serve(Say(HONEST, usage=None))
    ran = cli("run", digits(tmp_path), "--mage", "openai:m", "--approve", "all", "--rounds", 1)
    assert "1 call, tokens not counted" in ran.out
    calls = open_calls(tokens=300)
    model = calls.model("openai:m", {"max_tokens": 150})
    calls.ask(model, HELLO, role="mage", key="a")
    with pytest.raises(OverBudget, match="went uncounted"):
        calls.ask(model, HELLO, role="mage", key="b")
