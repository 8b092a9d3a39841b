"""The harness in the loop, and the gates that judge a proposal."""

import json

import pytest
from myterms.sites import SAMPLE, Shop, harness, prove, saved
from support import cli, write
from support.model_server import ModelServer

import heldapart
from heldapart.harnesses.myterms.lattice import Standing

HELD_ONLY = ("bat.bing.com", "clarity.ms", "js.stripe.com", "pages/held")


def test_the_sample_runs_offline_and_its_best_result_replays(tmp_path):
    ran = cli("run", "myterms", "--approve", "all", "--json").json
    assert ran["status"] == "done"
    assert ran["verdicts"]["validated"] >= 3
    best = ran["best"]["kappa"]
    finders = {record["trace"]["mage"]["finder"] for record in heldapart.log(best)}
    assert finders == {"agent", "data", "inference"}
    heldapart.apply(best, tmp_path)
    found = json.loads((tmp_path / "constellation.json").read_text())
    assert (found["agreement"], found["blade"]) == ("SD-BASE", 0)
    assert "doubleclick.net" in found["block"]
    assert not {"bing.com", "www.youtube.com"} & {*found["block"]}
    assert cli("myterms", "offer", "shop.example", "--json").json["record"]["result"] == best
    assert cli("myterms", "forge", best).code == 0
    assert cli("verify", best, "--replay", "--json").json["problems"] == []


def test_a_model_sees_the_shown_pages_only(monkeypatch):
    reply = "Ask for less.\n\n```yaml\nagreement: SD-BASE\nspells: [keyword_dns]\n```\n"
    with ModelServer([reply]) as server:
        server.seat(monkeypatch)
        ran = cli(
            "run", "myterms", "--approve", "all", "--mage", "openai:test", "--rounds", 2, "--json"
        )
    assert ran.json["verdicts"]["validated"] == 1
    sent = "\n".join(seen.text for seen in server.requests)
    assert all(word in sent for word in ("cdn.taboola.com", "emoji_cloak", "needs payments, video"))
    assert not [word for word in HELD_ONLY if word in sent]


def test_each_gate_refuses_in_one_run():
    bare = "agreement: SD-BASE-ATP-S3P\n"
    refused = {
        "agreement: SD-BASE-MINE": ("failed", "not among the registry's agreements"),
        "agreement: SD-BASE-DP": ("failed", "does not list SD-BASE-DP; its counter is SD-BASE-A"),
        bare + "spells: [emoji_shield]": ("failed", "blade 1 is locked: layer 1 takes 3 forgings"),
        bare + "spells: [emoji_shield]\nblade: 0": ("failed", "make blade 1, not 0"),
        bare + "spells: [keyword_dns]\nhash: sha256:00": ("failed", "not to the hash stated"),
        bare + "expectedPhi: 0.99": ("failed", "unknown key `expectedPhi`"),
        bare + "block: [youtube.com]": ("failed", "breaks video"),
        # Only a held-out page takes payments, and only a shown one has Taboola.
        bare + "block: [doubleclick.net, stripe.com]": ("mirage", "held-out"),
        bare + "block: [taboola.com]": ("mirage", "better on the examples, not on the witnesses"),
    }
    texts = list(refused)
    run = heldapart.run(
        "myterms",
        lambda brief: {"terms.yaml": texts[brief.round - 1].encode()},
        "all",
        len(texts),
        settings={"finders": 1, "stop.dry": 20},
    )
    for attempt, (verdict, why) in zip(heldapart.attempts(run.run), refused.values(), strict=True):
        assert (attempt["verdict"], why in attempt["reason"]) == (verdict, True), attempt


def test_the_cliff_watcher_refuses_a_gain_that_loses_the_product(tmp_path):
    folder = saved(tmp_path / "shop")
    write(folder, {"terms.yaml": "agreement: SD-BASE"})
    proved = prove(folder, "SD-BASE-ATP-S3P", block=["googletagmanager.com"])
    assert (proved.verdict, proved.reason[:28]) == ("no-gain", "cliff: it improves phi_agent")


def test_the_finder_backs_off_from_what_a_held_out_page_refuses(tmp_path):
    folder = harness(
        tmp_path / "shop", SAMPLE / "pages", "--site", "shop.example", "--needs", "login"
    )
    for page in folder.glob("pages/*/*"):
        page.unlink()
    tracked = "<script src=//google-analytics.com/a></script>"
    write(
        folder / "pages",
        {"shown/a.html": tracked, "held/b.html": f"{tracked}<input type=password>"},
    )
    write(folder, {"intent.yaml": "needs: login google-analytics.com"})
    run = heldapart.run(folder, approve="all")
    assert run.verdicts["mirage"] >= 1
    diff = heldapart.show(run.best.kappa)["diff"]
    assert "+agreement: SD-BASE-DP" in diff
    assert "proverb_weather" not in diff


def test_friction_is_bounded_on_the_held_out_pages_too(tmp_path):
    folder = saved(tmp_path / "shop")
    for page in folder.glob("pages/*/*"):
        page.unlink()
    pages = {"shown/a.html": "<p>", "held/b.html": "<script src=//a.example/></script>"}
    write(folder, {"intent.yaml": "friction: 0"} | {f"pages/{n}": t for n, t in pages.items()})
    assert prove(folder, spells=["emoji_cloak"]).verdict == "mirage"
    write(folder, {"intent.yaml": "friction: 1"})
    assert prove(folder, spells=["emoji_cloak"]).verdict == "validated"


def test_a_newcomer_advances_and_spends_nothing_twice(tmp_path):
    folders = [saved(tmp_path / name, f"{name}.example") for name in "abc"]
    for folder in folders:
        result = prove(folder, spells=["keyword_dns", "proverb_weather"]).kappa
        assert cli("myterms", "offer", result).code == cli("myterms", "forge", result).code == 0
    status = cli("myterms", "status", "--json").json
    assert [status[key] for key in ("forgings", "domains", "level", "layer")] == [3, 3, 1, 1]
    again = cli("myterms", "forge", result)
    assert (again.code, "double spend" in again.err) == (1, True)
    assert "double spend" in prove(folders[0], spells=["proverb_weather", "keyword_dns"]).reason
    assert prove(folders[0], spells=["emoji_shield"]).verdict == "validated"
    assert "locked" in prove(folders[0], spells=["emoji_shield", "proverb_gap"]).reason


def test_an_edited_standing_forges_nothing(tmp_path):
    folder = saved(tmp_path / "shop")
    claimed = Standing(frozenset("abc"), 1).as_dict()
    write(folder, {"standing.json": json.dumps(claimed)})
    result = prove(folder, spells=["emoji_shield"]).kappa
    assert cli("myterms", "offer", result).code == 0
    assert "blade 1 is locked" in cli("myterms", "forge", result).err


@pytest.mark.parametrize(
    ("forgings", "domains", "level", "layer"),
    [
        (0, 0, 0, 0),
        (3, 1, 1, 1),
        (6, 1, 1, 2),
        (99, 2, 1, 2),
        (10, 3, 2, 3),
        (15, 5, 3, 4),
        (50, 20, 5, 6),
    ],
)
def test_the_lattice(forgings, domains, level, layer):
    standing = Standing(frozenset(map(str, range(forgings))), domains)
    assert (standing.level, standing.layer) == (level, layer)


def test_new_fetches_what_is_named_and_nothing_else(tmp_path):
    with Shop() as shop:
        shop.moved = {"/old": "/home", "/away": "http://localhost:9/"}
        made = cli(
            "myterms", "new", tmp_path / "a", f"{shop.url}/old", f"{shop.url}/search", "--json"
        )
        assert shop.asked == ["/old", "/home", "/search", "/.well-known/myterms-configuration"]
        assert made.json["agreements"][0] == "SD-BASE"
        assert [page["page"].split("/")[1] for page in made.json["pages"]] == ["held", "shown"]
        for page, message in [
            ("/away", "leads off the site"),
            ("/no", "404"),
            ("/old", "two different"),
        ]:
            refused = cli("myterms", "new", tmp_path / "b", f"{shop.url}/home", shop.url + page)
            assert (refused.code, message in refused.err) == (2, True), refused.err
    assert not (tmp_path / "b").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "--site"),
        (["--site", "http://shop.example"], "HTTPS"),
        (["--site", "shop.example", "--needs", "teleport"], "--needs: `teleport` is not"),
        (["--site", "shop.example", "--friction", "-1"], "--friction: "),
        (["--site", "shop.example", "--configuration", SAMPLE / "standing.json"], "`agreements`"),
    ],
)
def test_new_names_the_mistake(tmp_path, words, message):
    refused = cli("myterms", "new", tmp_path / "a", SAMPLE / "pages", *words)
    assert (refused.code, message in refused.err) == (2, True), refused.err
