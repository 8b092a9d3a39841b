"""A real model behind each SDK. Run by `make test-live`. It tests the plumbing, not the model."""

import os

import pytest

from heldapart.ledger.journal import Journal
from heldapart.ledger.store import Ledger
from heldapart.models.calls import Calls, Request, fold
from heldapart.models.trouble import PromptTooLong

URL = os.environ.get("HELDAPART_LIVE_URL")
pytestmark = pytest.mark.skipif(not URL, reason="run `make test-live`")
SPECS = ["anthropic:smollm2", "openai:smollm2", "litellm:openai/smollm2"]
every_sdk = pytest.mark.parametrize("spec", SPECS)
FRANCE = "What is the capital of France?"


@pytest.fixture(autouse=True)
def local_server(home, monkeypatch):
    for vendor, path in (("ANTHROPIC", ""), ("OPENAI", "/v1")):
        monkeypatch.setenv(f"{vendor}_BASE_URL", f"{URL}{path}")
        monkeypatch.setenv(f"{vendor}_API_KEY", "none")


def ask(spec, request, **settings):
    with Ledger() as ledger:
        calls = Calls(Journal(ledger, "live", fold))
        model = calls.model(spec, {"max_tokens": 40, "params": {"temperature": 0}, **settings})
        return calls.ask(model, request, role="mage", key=os.urandom(4).hex())


@every_sdk
@pytest.mark.parametrize("stream", [True, False])
def test_it_answers_and_counts_its_tokens(spec, stream):
    request = Request("Answer in one sentence.", FRANCE)
    reply = ask(spec, request, stream=stream)
    assert reply.complete
    assert "Paris" in reply.text
    assert 0 < reply.usage.output < 40
    assert 15 < reply.usage.tokens - reply.usage.output < request.most_tokens()


@every_sdk
def test_a_cut_reply_is_noticed(spec):
    assert ask(spec, Request("", "Tell a long story."), max_tokens=5).ending == "truncated"


@every_sdk
def test_a_repeated_system_prompt_comes_from_the_cache(spec):
    system = f"You are {spec}. " + "Answer in one sentence. " * 20
    ask(spec, Request(system, FRANCE), max_tokens=1)
    assert ask(spec, Request(system, "Hello."), max_tokens=1).usage.cache_read > 100


@every_sdk
def test_a_prompt_past_the_context_window_says_so(spec):
    with pytest.raises(PromptTooLong, match="context_tokens"):
        ask(spec, Request("", "word " * 6000))


@pytest.mark.parametrize("spec", SPECS[1:])  # llama.cpp ignores a schema on Anthropic's route
def test_a_schema_is_followed(spec):
    schema = {
        "type": "object",
        "properties": {"city": {"enum": ["Paris", "Rome"]}},
        "required": ["city"],
        "additionalProperties": False,
    }
    assert ask(spec, Request("", FRANCE, schema=schema)).json()["city"] in ("Paris", "Rome")
