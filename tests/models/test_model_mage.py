"""From a brief to a request, and from the reply to a proposal."""

import hashlib
from dataclasses import replace
from pathlib import Path

import pytest
from support.model_server import Say, fenced

from heldapart.core.brief import Feedback, Finder
from heldapart.core.candidate import Candidate
from heldapart.core.cases import Case
from heldapart.core.errors import BadInput, Paused
from heldapart.prompts import briefing, library
from heldapart.seats.mage.manual import ManualMage
from heldapart.seats.mage.model import ModelMage

SHORTER = "def solve(n):\n    return 2 * n\n"
MISQUOTED = "Idea.\n<<<<<<< SEARCH\n    no such line\n=======\n    pass\n>>>>>>> REPLACE\n"


def test_the_request_carries_the_whole_brief(serve, desk, brief):
    server = serve(fenced(SHORTER, "Multiply."))
    brief = replace(
        brief,
        rules="Witnesses are drawn later.",
        examples=[Case([(1, 2), b"a"], "né"), Case([None], raises="TypeError")],
        finder=Finder("lens-b", 1, "Look at the loops.", "bytes"),
        constraints={"lines": {"max": 80}},
        frontier=[{"bytes": 45}],
        history=[Feedback("Use eval", "declined", "No eval in this code base")],
        killed=[Feedback("Unroll it", "no-gain", "")],
        counterexamples=[Case([-987], -1974)],
        context={"helper.py": b"LIMIT = 12345\n"},
        personas={"cipher": "Think in circuits."},
        lead="Try algebra.",
    )
    proposal = ModelMage(desk("test"), "openai").propose(brief)
    assert (proposal.candidate.text(), proposal.reasoning) == (SHORTER, "Multiply.")
    assert [call["prompt"] for call in proposal.calls] == ["mage/2+reply/2"]
    for words in (
        brief.goal,
        brief.rules,
        brief.parent.text(),
        '{"input": [{"$tuple": [1, 2]}, {"$bytes": "61"}], "expected": "né"}',
        '"raises": "TypeError"',
        "Look at the loops.",
        "lines at most 80",
        "beat: bytes 45",
        "No eval in this code base",
        "Unroll it",
        '{"input": [-987], "expected": -1974}',
        "LIMIT = 12345",
        "Think in circuits.",
        "Try algebra.",
    ):
        assert words in server.requests[0].text


def test_a_reply_that_cannot_be_applied_goes_back_once(serve, desk, brief):
    server = serve([MISQUOTED, fenced(SHORTER), MISQUOTED])
    mage = ModelMage(desk("test"), "openai")
    mended = mage.propose(brief)
    assert (mended.candidate.text(), len(mended.calls)) == (SHORTER, 2)
    assert "could not be applied: SEARCH/REPLACE block 1" in server.requests[1].user
    assert server.requests[1].body["messages"][2]["content"] == MISQUOTED.strip()
    hopeless = mage.propose(replace(brief, round=2))
    assert hopeless.candidate is None
    assert "cannot be applied" in hopeless.error
    assert ModelMage(desk("test"), "openai").propose(brief) == mended
    assert len(server.requests) == 4


def test_a_paid_reply_is_kept_when_the_budget_forbids_a_second(serve, desk, brief, open_calls):
    serve(MISQUOTED)
    proposal = ModelMage(desk("test", open_calls(calls=1)), "openai").propose(brief)
    assert (proposal.candidate, len(proposal.calls)) == (None, 1)


@pytest.mark.parametrize(("stop", "words"), [("length", "cut off"), ("content_filter", "refused")])
def test_an_unfinished_reply_is_never_applied(stop, words, serve, desk, brief):
    server = serve(Say(fenced(SHORTER), stop=stop))
    proposal = ModelMage(desk("test"), "openai").propose(brief)
    assert proposal.candidate is None
    assert words in proposal.error
    assert len(server.requests) == 1


def test_code_in_inline_reasoning_is_not_the_answer(serve, desk, brief):
    serve(f"<think>{fenced('def solve(n): return 0')}</think>\nI see no way.")
    assert ModelMage(desk("test"), "openai").propose(brief).candidate is None


@pytest.mark.parametrize("tokens", [1200, 2000, 5000, 20_000])
def test_the_packer_keeps_to_its_budget_and_says_what_it_left_out(tokens, brief):
    brief = replace(
        brief,
        examples=[Case([n], 2 * n) for n in range(100_000)],
        history=[Feedback(f"idea {n}", "declined", f"reason {n}.") for n in range(500)],
        context={"big.txt": b"words " * 50_000, "small.txt": b"a note"},
    )
    request = briefing.compose(brief, tokens).request
    assert request.likely_tokens() <= tokens
    assert brief.parent.text() in request.user
    assert "reason 499." in request.user
    assert "reason 0." not in request.user
    shown = request.user.count('{"input"')
    assert f"- Examples: {100_000 - shown:,} of 100,000" in request.user
    assert "words words" not in request.system


def test_an_artefact_that_does_not_fit_is_refused(brief):
    with pytest.raises(BadInput, match="context_tokens"):
        briefing.compose(replace(brief, parent=Candidate({"a.py": b"x = 1\n" * 9999})), 5000)


def test_the_system_prompt_is_the_same_for_every_round_and_finder(brief):
    brief = replace(brief, personas={"p": "Be bold."}, context={"a.txt": b"a"})
    later = replace(brief, round=9, finder=Finder("b", 1), history=[Feedback("i", "failed", "d")])
    assert (
        briefing.compose(brief, 9000).request.system == briefing.compose(later, 9000).request.system
    )


def test_a_file_with_fences_stays_inside_its_own(brief):
    request = briefing.compose(
        replace(brief, parent=Candidate({"a.md": b"```\nx\n```\n"})), 9000
    ).request
    assert "a.md\n````\n```\nx\n```\n````" in request.user


def test_a_released_prompt_never_changes():
    """Results name prompts by version. To reword one, add NAME-2.md."""
    released = {
        "agent-1.md": "a8ae0c9f0db0",
        "critic-1.md": "0431e39537a3",
        "mage-1.md": "d80e543dd69f",
        "reply-1.md": "fb3590f1d37b",
        "retry-1.md": "4b34fa1572a8",
    }
    for name, start in released.items():
        data = Path(library.__file__).with_name(name).read_bytes()
        assert hashlib.sha256(data).hexdigest().startswith(start), name


def test_the_manual_seat_parks_until_a_usable_reply_is_pasted(desk, brief, open_calls):
    folder = desk("").folder
    asked, answer = (folder / f"round-1-finder-1.{part}.md" for part in ("brief", "reply"))
    for _ in range(2):
        with pytest.raises(Paused) as paused:
            ManualMage(desk("")).propose(brief)
        assert str(asked) in str(paused.value)
        assert str(answer) in str(paused.value)
    assert brief.parent.text() in asked.read_text()
    assert open_calls().spend["calls"] == 0

    answer.write_text(MISQUOTED)
    with pytest.raises(Paused, match="cannot be applied"):
        ManualMage(desk("")).propose(brief)
    assert answer.read_text() == MISQUOTED

    answer.write_bytes(fenced(SHORTER).replace("\n", "\r\n").encode("utf-16"))
    proposals = [ManualMage(desk("")).propose(brief) for _ in range(2)]
    assert proposals[0].candidate.text() == SHORTER
    assert proposals[0] == proposals[1]
    assert (open_calls().spend["calls"], open_calls().spend["money"]) == (2, None)
