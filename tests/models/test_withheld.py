"""What lies about in a project, and must reach neither a model nor an agent."""

import pytest
from models.digits import HONEST, WITNESSES, digits
from support import cli, write
from support.model_server import KEY

from heldapart.core.credentials import holds_credentials

PEM = "-----BEGIN RSA PRIVATE KEY-----\nMIIEow\n"


def run(harness, mage, *more):
    return cli("run", harness, "--mage", mage, "--approve", "all", "--rounds", 1, "--json", *more)


@pytest.fixture
def project(tmp_path):
    return digits(tmp_path / "project", "project: .\n")


def test_an_agent_cannot_read_backups_or_copies_of_the_bank(project, ledger):
    bank = (project / "heldout.jsonl").read_text()
    names = ["heldout.jsonl.bak", "heldout.jsonl~", ".heldout.jsonl.swp", "#heldout.jsonl#"]
    names += ["heldout.xlsx", "heldout (1).jsonl", "heldout_old.jsonl"]
    names += ["tests/test_held.py", ".pytest_cache/v/cache/nodeids"]
    copies = {"data/same.txt": bank, "data/all.jsonl": (bank + "{}\n").replace("\n", "\r\n")}
    write(project, dict.fromkeys(names, f"was {WITNESSES[0]}") | copies)
    write(project, {"heldout-notes.md": f"open {WITNESSES[0]}"})
    agent = f"cmd:grep -rl {WITNESSES[0]} . {project}; true"
    ran = run(project, agent, "--set", "gap.hidden=tests/test_held.py")
    (call,) = ledger.events(ran.json["run"], kinds=["call"])
    found = ledger.get(call.data["reply"])["text"].split()
    assert found == ["./heldout-notes.md", f"{project}/heldout-notes.md"]


def test_a_model_is_sent_no_rows_of_the_bank_and_no_credentials(project, serve):
    server, rows = serve(HONEST), (project / "heldout.jsonl").read_text().splitlines()
    files = {"all.jsonl": "\n".join(rows[:20:-1]), "secrets.yaml": "hunter2", "tls.pem": PEM}
    write(project, files | {"settings.py": f"TOKEN = '{KEY}'", "notes.md": "in the open"})
    with (project / "harness.yaml").open("a") as config:
        config.write("context: tls.pem\n")
    assert run(project, "openai:test").json["verdicts"] == {"validated": 1}
    told = server.requests[0].text
    assert all(text in told for text in ("in the open", "TOKEN = '[key]'", "- tls.pem"))
    assert not any(text in told for text in (str(WITNESSES[50]), "hunter2", "MIIEow", KEY))
    notes = cli("check", project, "--json").out
    assert "gets all.jsonl: it holds the rows of the bank" in notes
    assert "gets secrets.yaml: it looks like credentials" in notes


@pytest.mark.parametrize(
    ("name", "text", "holds"),
    [
        ("conf/Client_Secret.json", "{}", True),
        ("prod.env", "", True),
        ("id_ed25519", PEM, True),
        ("account.json", f'{{"private_key": "{PEM}"}}', True),
        ("ca.pem", "-----BEGIN CERTIFICATE-----", False),
        ("secrets.py", f"HEADER = '''{PEM}'''", False),
        ("secretary.txt", "", False),
    ],
)
def test_which_files_are_credentials(name, text, holds):
    assert holds_credentials(name, text.encode()) is holds


def test_backups_stay_hidden_when_a_run_goes_on_from_a_result(project, serve, ledger):
    serve(HONEST)
    write(project, dict.fromkeys(["heldout.jsonl.bak", "heldout.xlsx", "notes.md"], "needle"))
    ran = run(
        run(project, "openai:test").json["best"]["kappa"], f"cmd:grep -rl needle {project}; :"
    )
    (call,) = ledger.events(ran.json["run"], kinds=["call"])
    assert ledger.get(call.data["reply"])["text"].split() == [f"{project}/notes.md"]
