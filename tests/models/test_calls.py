"""Budgets, the log of calls, and what a seat's name means."""

import importlib.util
import random
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.model_server import KEY, Fault, ModelServer, Say

from heldapart.core.errors import BadInput, Blocked, MissingExtra, OverBudget
from heldapart.models.calls import Request
from heldapart.models.transport import documents

HELLO = Request("Be brief.", "Hello", "test/1")
PRICE = {"input": 2, "output": 10}


def ask(calls, key="k", request=HELLO, private=False, **settings):
    model = calls.model("openai:test", settings)
    return calls.ask(model, request, role="mage", key=key, private=private)


def ask_at_once(calls, count, **settings):
    def one(key):
        try:
            return ask(calls, str(key), **settings)
        except OverBudget:
            return None

    with ThreadPoolExecutor(8) as pool:
        return [reply for reply in pool.map(one, range(count)) if reply]


def test_a_call_is_logged_with_its_request_and_reply(serve, open_calls, ledger):
    serve(Say("Hi", usage=(1000, 100, 2000, 400)))
    calls = open_calls()
    calls.model("openai:test")
    assert ledger.head() == 0
    reply = ask(calls, price={**PRICE, "cache_read": 0.5})
    assert reply.money == (1000 * 2 + 100 * 10 + 2000 * 0.5 + 400 * 2.5) / 1e6
    assert calls.spend == {"calls": 1, "tokens": 3500, "money": reply.money}
    (event,) = ledger.events("run")
    assert (event.key, event.data["role"], event.data["prompt"]) == ("k", "mage", "test/1")
    assert ledger.get(reply.call["request"])["messages"] == [{"role": "user", "content": "Hello"}]
    assert ledger.get(reply.call["reply"])["text"] == "Hi"
    assert not ledger.is_private(reply.call["reply"])


def test_a_call_is_never_paid_for_twice(serve, open_calls):
    server = serve([Say("first", delay=0.05), "second"])
    calls = open_calls(calls=1)
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: ask(calls), range(4)))
    assert replies == [ask(open_calls(calls=1))] * 4
    assert len(server.requests) == 1


def test_a_private_call_leaves_nothing_readable_in_events(serve, open_calls, ledger):
    serve([Fault(500, "cannot parse: witness-7"), "witness-7"])
    reply = ask(open_calls(), request=Request("", "witness-7"), private=True)
    assert all(ledger.is_private(reply.call[part]) for part in ("request", "reply"))
    assert "witness-7" not in repr(list(ledger.events("run")))


def test_the_cap_on_calls_holds_with_eight_threads(serve, open_calls):
    server = serve(Say("ok", delay=0.02))
    assert len(ask_at_once(open_calls(calls=5), 16)) == len(server.requests) == 5
    with pytest.raises(OverBudget, match="5 calls"):
        ask(open_calls(calls=5), "after a resume")


@pytest.mark.parametrize(("cap", "amount"), [("tokens", 7000), ("money", 0.07)])
def test_caps_hold_when_every_call_costs_its_worst(cap, amount, serve, open_calls):
    serve(lambda seen: Say("ok", usage=(14, seen.body["max_tokens"]), delay=0.02))
    calls = open_calls(**{cap: amount})
    assert len(ask_at_once(calls, 16, price=PRICE, max_tokens=1000)) == 6
    assert calls.spend[cap] <= amount


def test_a_call_waits_for_cheap_ones_in_flight_instead_of_giving_up(serve, open_calls):
    serve(Say("ok", usage=(5, 5), delay=0.01))
    assert len(ask_at_once(open_calls(tokens=1500), 16, max_tokens=1000)) == 16


def test_calls_overlap(serve, open_calls):
    together = threading.Barrier(8, timeout=20)
    serve(lambda seen: str(together.wait()))
    assert len({reply.text for reply in ask_at_once(open_calls(calls=8), 8)}) == 8


def test_a_small_budget_shortens_the_default_reply_but_not_a_chosen_one(serve, open_calls):
    server = serve("ok")
    with pytest.raises(OverBudget, match="could take 9,078"):
        ask(open_calls(tokens=5000), max_tokens=9000)
    with pytest.raises(OverBudget):
        ask(open_calls(tokens=5000), request=Request("", "Hello", max_tokens=9000))
    ask(open_calls(tokens=5000))
    assert [seen.body["max_tokens"] for seen in server.requests] == [4000]


def test_the_cap_on_time_stops_calls_before_and_while_they_run(serve, open_calls):
    server = serve(["ok", Say("late", delay=30)])
    with pytest.raises(OverBudget, match="10 seconds"):
        ask(open_calls(seconds=10, elapsed=lambda: 10))
    assert not server.requests
    ask(open_calls())
    with pytest.raises(OverBudget, match="seconds"):
        ask(open_calls(seconds=0.3), "slow")


def test_an_unknown_price_is_unknown(serve, open_calls):
    serve("ok")
    with pytest.raises(BadInput, match=r"price of openai:test is unknown.*price: \{input"):
        open_calls(money=5).model("openai:test")
    calls = open_calls()
    assert ask(calls).money is None
    ask(calls, "priced", price=PRICE)
    assert calls.spend["money"] is None
    assert calls.forecast(calls.model("openai:test"), HELLO)["money"] is None


def test_a_forecast_is_the_worst_case(serve, open_calls):
    server = serve("ok")
    calls = open_calls()
    model = calls.model("openai:test", {"price": PRICE, "max_tokens": 100})
    forecast = calls.forecast(model, HELLO)
    assert (forecast["tokens"], forecast["money"]) == (78 + 100, (78 * 2.5 + 100 * 10) / 1e6)
    assert not server.requests


def test_closing_ends_a_wait_for_a_retry(serve, open_calls):
    calls = open_calls()

    def answer(seen):
        threading.Timer(0.1, calls.closed.set).start()
        return Fault(429, headers={"Retry-After": "59"})

    server = serve(answer)
    with pytest.raises(Blocked, match="stopping"):
        ask(calls)
    assert len(server.requests) == 1


def test_named_seats_keep_their_servers_and_keys_apart(serve, stack, open_calls, monkeypatch):
    usual = serve("usual")
    one, other = (stack.enter_context(ModelServer(text)) for text in ("one", "other"))
    monkeypatch.setenv("ONE_KEY", "key-of-one")
    calls = open_calls(
        {
            "one": {"mage": "openai:a", "base_url": one.url, "api_key_env": "ONE_KEY"},
            "other": {"mage": "anthropic:b", "base_url": other.url, "params": {"top_k": 3}},
        }
    )
    for name in ("one", "other"):
        assert calls.ask(calls.model(name), HELLO, role="mage", key=name).text == name
    assert (one.requests[0].key, one.requests[0].body["model"]) == ("key-of-one", "a")
    assert other.requests[0].body["top_k"] == 3
    assert KEY not in repr(other.requests[0])
    assert not usual.requests


@pytest.mark.parametrize(
    ("spec", "settings", "words"),
    [
        ("anthropic:x", {}, "ANTHROPIC_API_KEY is not set"),
        ("openai:x", {}, "OPENAI_API_KEY is not set"),
        ("openai:x", {"api_key_env": "ABSENT_KEY"}, "ABSENT_KEY is not set"),
        ("openai:x", {"api_key_env": KEY}, "not the key"),
        ("openai:", {}, "needs a model's name"),
        ("antropic:x", {}, "Did you mean `anthropic`"),
        ("openai:x", {"base_url": "localhost:8080"}, "should be a URL"),
        ("openai:x", {"base_url": f"http://me:{KEY}@127.0.0.1"}, "no password"),
        ("openai:x", {"max_token": 5}, "Did you mean `max_tokens`"),
        ("openai:x", {"price": {"input": 1}}, "both `input` and `output`"),
        ("openai:x", {"params": {"n": 5}}, "`n` does not belong"),
        (
            "openai:x",
            {"params": {"extra_headers": {"Authorization": KEY}}},
            "`Authorization` would",
        ),
        ("openai:x", {"params": {"aws_secret_access_key": KEY}}, "kept in the ledger"),
        ("openai:x", {"params": {"seed": 2**60}}, "params"),
    ],
)
def test_a_seat_that_cannot_work_is_refused_at_once(spec, settings, words, open_calls):
    with pytest.raises(BadInput, match=words) as raised:
        open_calls().model(spec, settings)
    assert KEY not in str(raised.value)


def test_a_model_known_by_its_file_is_logged_without_the_path(serve, open_calls):
    server, calls = serve("ok"), open_calls()
    reply = calls.ask(calls.model("openai:/home/me/small.gguf"), HELLO, role="mage", key="k")
    assert reply.call["model"] == "openai:small.gguf"
    assert server.requests[0].body["model"] == "/home/me/small.gguf"


def test_a_damaged_key_is_not_quoted(open_calls, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\nmore")
    with pytest.raises(BadInput, match="line break") as raised:
        open_calls().model("openai:x")
    assert KEY not in str(raised.value)


@pytest.mark.parametrize("dummy", ["x", "test", "anything"])
def test_a_dummy_key_does_not_change_a_reply(dummy, serve, open_calls, monkeypatch):
    serve("x = test(anything)")
    monkeypatch.setenv("OPENAI_API_KEY", dummy)
    assert ask(open_calls()).text == "x = test(anything)"


def test_a_missing_extra_names_its_install_command(open_calls, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(MissingExtra, match=r"pip install .*litellm"):
        open_calls().model("litellm:openai/x")


def test_no_sdk_is_imported_before_a_call():
    code = (
        "import sys; from heldapart.models.calls import Calls\n"
        "for spec in 'openai:a', 'anthropic:b': Calls(None).model(spec, {'base_url': 'http://127.0.0.1:9'})\n"
        "print({'openai', 'anthropic', 'litellm', 'httpx2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_lone_surrogates_cross_in_both_directions(serve, open_calls):
    server = serve("a\ud83d")
    assert ask(open_calls(), request=Request("\udc80", "b\ud800")).text == "a\ufffd"
    assert server.requests[0].user == "b\ufffd"


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_stream_reads_the_same_however_it_is_cut(end):
    text = '\ufeff: hello\n\nevent: a\ndata: {"a":\ndata: "é"}\n\ndata:{"b": 1}\n\ndata: [DONE]'
    data, rng = text.replace("\n", end).encode(), random.Random(0)
    for _ in range(200):
        cuts = [0, *sorted(rng.sample(range(len(data)), rng.randrange(30))), len(data)]
        chunks = [data[a:b] for a, b in zip(cuts, cuts[1:], strict=False)]  # noqa: RUF007
        found = list(documents(chunks, time.monotonic() + 60))
        assert found == [{"a": "é"}, {"b": 1}, {"type": "done"}]
