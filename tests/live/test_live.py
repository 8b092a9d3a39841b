"""A real model behind each SDK. Run by `make test-live`. It tests the plumbing, not the model."""

import json
import os

import pytest
from models.digits import WITNESSES, digits
from support import cli, write

from heldapart.ledger.journal import Journal, Tally
from heldapart.ledger.store import Ledger
from heldapart.models.calls import Calls, Request
from heldapart.models.retry import PromptTooLong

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
        calls = Calls(Journal(ledger, "live", Tally))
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


def calls_of(ledger, run, role):
    return [e.data for e in ledger.events(run, kinds=["call"]) if e.data["role"] == role]


@every_sdk
def test_a_run_takes_whatever_the_model_says(spec, tmp_path):
    seat = {"mage": spec, "max_tokens": 150, "params": {"temperature": 0}}
    harness = digits(tmp_path, f"mage: local\ncritic: local\nseats: {json.dumps({'local': seat})}")
    ran = cli("run", harness, "--approve", "all", "--rounds", 2, "--json")
    assert (ran.code, ran.json["status"]) == (0, "done")
    assert sum(ran.json["verdicts"].values()) == 2
    with Ledger() as ledger:
        calls = calls_of(ledger, ran.json["run"], "mage")
        assert len(calls) >= 2
        for call in calls:
            assert not call["estimated"]
            assert ledger.get(call["reply"])["text"]
            sent = json.dumps(ledger.get(call["request"]))
            assert not [n for n in WITNESSES if str(n) in sent]


CAPITALS = (
    "France Paris,Italy Rome,Spain Madrid,Germany Berlin,Japan Tokyo,China Beijing,Russia Moscow,"
    "Egypt Cairo,Greece Athens,Portugal Lisbon,Austria Vienna,Ireland Dublin,Norway Oslo,"
    "Sweden Stockholm,Finland Helsinki,Denmark Copenhagen,Poland Warsaw,Hungary Budapest,"
    "Belgium Brussels,Canada Ottawa,Cuba Havana,Peru Lima,Chile Santiago,Kenya Nairobi,"
    "Iran Tehran,Iraq Baghdad,Thailand Bangkok,Vietnam Hanoi,Indonesia Jakarta,Turkey Ankara,"
    "Romania Bucharest,Bulgaria Sofia,Serbia Belgrade,Croatia Zagreb,Nepal Kathmandu,Ghana Accra"
)
PROMPT_HARNESS = """\
name: capitals
goal: Make the solver name each country's capital.
artefact: prompt.txt
maximize: accuracy
gate: {prompt: solver, scorer: regex, concurrency: 2}
gap:
  heldApartRule: The Mage sees six countries; the others are drawn after it commits.
  examples: examples.jsonl
  witnesses: heldout.jsonl
seats:
  solver: {mage: "%s", max_tokens: 30, params: {temperature: 0}}
"""


@every_sdk
def test_the_prompt_gate_tells_a_good_prompt_from_a_bad_one(spec, tmp_path):
    pairs = [pair.split() for pair in CAPITALS.split(",")]
    rows = [json.dumps({"input": land, "expected": f"(?s).*{city}.*"}) for land, city in pairs]
    files = {
        "harness.yaml": PROMPT_HARNESS % spec,
        "prompt.txt": "Complete in one word: the first letter of {input} is",
        "examples.jsonl": "\n".join(rows[:6]),
        "heldout.jsonl": "\n".join(rows[6:]),
        "better/1.txt": "What is the capital of {input}?",
    }
    harness = write(tmp_path, files)
    ran = cli("run", harness, "--mage", f"files:{harness}/better", "--approve", "all", "--json")
    assert ran.json["verdicts"]["validated"] == 1
    assert ran.json["best"]["metrics"]["accuracy"] > ran.json["baseline"]["accuracy"] + 0.5
    with Ledger() as ledger:
        calls = calls_of(ledger, ran.json["run"], "solver")
        assert len(calls) > 20
        assert all(ledger.is_private(call["request"]) for call in calls)
