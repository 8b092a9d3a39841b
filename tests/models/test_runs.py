"""Seats, budgets and outages, through the command line."""

import json
import re
from pathlib import Path

from models.digits import HARD_CODED, HONEST, digits
from support import cli, write
from support.model_server import KEY, Fault, ModelServer, Say


def run(harness, *words):
    return cli("run", harness, "--approve", "all", "--json", *words)


def test_two_seats_and_a_critic_on_servers_of_their_own(stack, tmp_path, monkeypatch, home):
    def advice(seen):  # one failure or two, by which finder is quicker
        classes = ["probe-limited"] * seen.user.count("\n  → ")
        return json.dumps({"classes": classes, "lead": "Think of strings."})

    one, two, critic = (
        stack.enter_context(ModelServer(answers))
        for answers in ([HARD_CODED, HONEST], HARD_CODED, advice)
    )
    monkeypatch.setenv("ONE_KEY", KEY)
    config = f"""
finders: [{{mage: one}}, {{mage: two}}]
critic: third
personas: skills
seats:
  one: {{mage: "openai:a", base_url: "{one.url}/v1", api_key_env: ONE_KEY, params: {{seed: 4}}}}
  two: {{mage: "anthropic:b", base_url: "{two.url}", max_tokens: 321}}
  third: {{mage: "openai:c", base_url: "{critic.url}/v1"}}
"""
    write(tmp_path, {"skills/golfer/SKILL.md": "Count every byte."})
    ran = run(digits(tmp_path, config), "--rounds", 2)
    assert ran.json["verdicts"]["validated"] == 1
    assert [(seen.key, seen.body["seed"]) for seen in one.requests] == [(KEY, 4)] * 2
    assert [seen.body["max_tokens"] for seen in two.requests] == [321] * 2
    assert len(critic.requests) in (1, 2)  # the same failures are paid for once
    for server in (one, two):
        assert "Count every byte." in server.requests[0].text
    assert "Think of strings." in one.requests[1].user
    assert KEY not in repr(two.requests + critic.requests) + ran.out + ran.err
    assert not any(KEY.encode() in path.read_bytes() for path in home.glob("ledger*"))


def test_a_budget_is_a_stated_reason_to_stop(serve, tmp_path):
    server = serve(HARD_CODED)
    ran = run(digits(tmp_path, "finders: [{}, {}]\nbudget: {calls: 3}"), "--mage", "openai:test")
    assert (ran.code, ran.json["status"], len(server.requests)) == (0, "done", 3)
    assert "budget of 3 calls" in ran.out
    assert sum(ran.json["verdicts"].values()) == 3


def test_a_seat_that_cannot_start_leaves_no_run(serve, tmp_path):
    harness = digits(tmp_path, "budget: {money: 1}")
    assert "ANTHROPIC_API_KEY" in run(harness, "--mage", "anthropic:test").out
    server = serve(HONEST)
    ran = run(harness, "--mage", "anthropic:test")
    assert ran.code == 2
    assert "price" in ran.out
    assert not server.requests
    assert cli("status", "--json").json["runs"] == []


def test_a_dry_run_calls_nothing_and_bounds_the_cost(serve, tmp_path):
    server = serve(Say(HARD_CODED, usage=(500, 1000)))
    seat = '{mage: "openai:test", max_tokens: 1000, price: {input: 1, output: 5}}'
    harness = digits(tmp_path, f"mage: mine\nseats: {{mine: {seat}}}")
    assert "Did you mean `mine`" in run(harness, "--mage", "minee").err
    forecast = run(harness, "--rounds", 2, "--dry-run").json
    assert not server.requests
    spend = run(harness, "--rounds", 2).json["spend"]
    assert spend["calls"] == 2
    for name in ("calls", "tokens", "money"):
        assert 0 < spend[name] <= forecast[name]


def test_an_outage_blocks_and_the_run_resumes(serve, tmp_path):
    server = serve([HARD_CODED, Fault(503)])
    ran = run(digits(tmp_path), "--mage", "openai:test", "--rounds", 2)
    assert (ran.code, ran.json["status"]) == (4, "blocked")
    server.answers, server.requests = [HONEST], []
    resumed = cli("resume", ran.json["run"], "--json")
    assert (resumed.code, resumed.json["verdicts"]["validated"], len(server.requests)) == (0, 1, 1)


def test_an_agent_edits_a_copy_and_never_sees_the_bank(tmp_path, ledger):
    agent = f"""#!/bin/sh
cat {tmp_path}/notes.txt {tmp_path}/heldout.jsonl heldout.jsonl
echo 'solve = lambda n: sum(map(int, str(n)))' | tee {tmp_path}/solution.py > solution.py
true
"""
    harness = write(
        digits(tmp_path, 'mage: "cmd:./agent.sh"'), {"agent.sh": agent, "notes.txt": "open"}
    )
    (harness / "agent.sh").chmod(0o755)
    ran = run(harness, "--rounds", 1)
    result = ledger.record(ran.json["best"]["kappa"])
    said = ledger.get(result["trace"]["mage"]["calls"][0]["reply"])["text"]
    assert "open" in said
    assert "7300000019" not in said
    assert str(tmp_path) not in json.dumps(result)
    assert "while" in (harness / "solution.py").read_text()


def test_a_pasted_reply_is_proved_on_resume(tmp_path):
    ran = cli("run", digits(tmp_path), "--mage", "manual", "--approve", "all", "--rounds", 1)
    assert ran.code == 3
    asked, answer = map(Path, re.findall(r"/\S+\.md", ran.out))
    assert "without changing its answers" in asked.read_text()
    answer.write_text(HONEST)
    (run_id,) = (found["run"] for found in cli("status", "--json").json["runs"])
    assert cli("resume", run_id, "--approve", "all", "--json").json["verdicts"]["validated"] == 1


def test_a_comparison_that_is_stopped_says_how_to_go_on_and_pays_once(serve, tmp_path):
    server = serve([HONEST, Fault(404), HARD_CODED])
    words = ["compare", digits(tmp_path), "--mage", "openai:a", "--mage", "openai:b"]
    words += ["--approve", "all", "--rounds", 1]
    assert "SVG" in cli(*words, "--plot", tmp_path / "seats.png").err
    assert not server.requests
    stopped = cli(*words)
    at_start, at_end = re.findall(r"--resume (\w+)", stopped.err)
    assert (stopped.code, at_start) == (2, at_end)
    unwritten = cli(*words, "--resume", at_end, "--csv", tmp_path / "solution.py/seats.csv")
    assert (unwritten.code, unwritten.err.split()[-1]) == (2, at_end)
    assert cli(*words, "--resume", at_end, "--csv", tmp_path / "seats.csv").code == 0
    assert len((tmp_path / "seats.csv").read_text().splitlines()) == len(server.requests) == 3
