import json
from dataclasses import replace

import pytest
from support.model_server import Fault

from heldapart.core.brief import Feedback
from heldapart.seats.critic import Advice, Critic

NO_NUMPY = "raised ModuleNotFoundError: No module named 'numpy'"


def after(brief, *outcomes, **rest):
    history = [
        Feedback(f"idea {n}", outcome, detail, candidate=str(n))
        for n, (outcome, detail) in enumerate(outcomes)
    ]
    return replace(brief, history=history, **rest)


@pytest.mark.parametrize(
    ("outcomes", "noisy", "kind", "words"),
    [
        ([("failed", "solve(3) gave 7")], False, "structural", "solve(3) gave 7"),
        ([("failed", "solve(3) gave 7")] * 3, False, "structural", "smaller change"),
        ([("declined", "no eval")], False, "structural", "no eval"),
        ([("no-gain", "")], False, "structural", "Change the method"),
        ([("no-gain", "")], True, "noise", "large effect"),
        ([("not-validated", "")] * 2 + [("no-gain", "")], False, "probe-limited", "leave out"),
        ([("failed", NO_NUMPY)], False, "structural", "numpy"),
        ([("failed", NO_NUMPY)] * 3, False, "mis-gated", "numpy"),
        ([("failed", f"lines is {n}, past its bound") for n in "789"], False, "mis-gated", "is 9"),
    ],
)
def test_the_rules(outcomes, noisy, kind, words, brief, open_calls):
    advice = Critic(None, open_calls()).advise(after(brief, *outcomes, noisy=noisy))
    assert (advice.kind, len(advice.classes)) == (kind, len(outcomes))
    assert words in advice.lead


def test_there_is_no_advice_after_a_win(brief, open_calls):
    critic = Critic(None, open_calls())
    assert critic.advise(brief) is None
    assert critic.advise(after(brief, ("failed", "x"), ("validated", ""))) is None


def test_a_model_is_asked_once_for_the_same_failures(serve, brief, open_calls):
    server = serve(json.dumps({"classes": ["noise"], "lead": "Use a\ntable."}))
    critic, brief = Critic("openai:test", open_calls()), after(brief, ("failed", "gave 7"))
    assert [critic.advise(brief) for _ in "ab"] == [Advice("noise", "Use a table.", ("noise",))] * 2
    (seen,) = server.requests
    assert "gave 7" in seen.user


@pytest.mark.parametrize(
    "answer",
    [
        "Accept it!",
        "[]",
        '{"classes": ["validated"], "lead": "x"}',
        '{"classes": [], "lead": "x"}',
        '{"classes": [[]], "lead": "x"}',
        '{"classes": ["noise"], "lead": 3}',
        Fault(503),
    ],
)
def test_nonsense_falls_back_on_the_rules(answer, serve, brief, open_calls):
    serve(answer)
    calls, brief = open_calls(), after(brief, ("failed", "gave 7"))
    assert Critic("openai:test", calls).advise(brief) == Critic(None, calls).advise(brief)


def missed(brief, *causes):
    history = [Feedback("idea", "not-validated", "", cause=cause) for cause in causes]
    return replace(brief, history=history, noisy=True)


@pytest.mark.parametrize(
    ("cause", "kind", "words"),
    [
        ("wrong", "probe-limited", "was wrong on a hidden case"),
        ("timing", "noise", "No wrong answer was found; the gain"),
        ("failed", "structural", "its gain was never measured"),
        ("no-gain", "structural", "measured no better"),
        ("bound", "structural", "a constraint"),
        ("unchecked", "mis-gated", "could not check the change"),
        ("unreached", "mis-gated", "no check ran"),
        ("evidence", "mis-gated", "too few cases"),
        ("", "probe-limited", "do not say whether"),
    ],
)
def test_the_advice_follows_the_cause_of_the_last_miss(cause, kind, words, brief, open_calls):
    advice = Critic(None, open_calls()).advise(missed(brief, "wrong", "wrong", cause))
    assert advice.kind == kind
    assert words in advice.lead


def test_a_model_may_not_contradict_the_cause(serve, brief, open_calls):
    server = serve(json.dumps({"classes": ["probe-limited"], "lead": "Find the wrong answer."}))
    assert Critic("openai:test", open_calls()).advise(missed(brief, "timing")).kind == "noise"
    assert "(cause: timing)" in server.requests[0].user
