"""The bus: its frames, what it tells a Mage, and a whole conversation in Chromium."""

import contextlib
import hashlib
import io
import json
import shutil
import struct
from pathlib import Path

import pytest
from myterms.sites import SAMPLE, Shop, harness
from support import cli

from heldapart import kit
from heldapart.harnesses.myterms import native
from heldapart.harnesses.myterms.bus import Bus

EXTENSION = Path(__file__).resolve().with_name("extension")
CHROMIUM = shutil.which("chromium")
HELLO = {"type": "MAGE_PRESENT", "domain": "shop.example"}


def converse(*messages):
    bodies = [m if isinstance(m, bytes) else json.dumps(m).encode() for m in messages]
    source, sink = io.BytesIO(b"".join(struct.pack("=I", len(b)) + b for b in bodies)), io.BytesIO()
    with kit.Ledger() as ledger:
        native.serve(Bus(ledger, [SAMPLE]).answer, source, sink)
    sink.seek(0)
    sizes = iter(lambda: sink.read(4), b"")
    return [json.loads(sink.read(*struct.unpack("=I", size))) for size in sizes]


def test_a_bad_message_gets_an_error_and_the_bus_goes_on():
    wrong = [
        (b"{", "The message"),
        ([], "JSON object"),
        ({"type": ["DANCE"]}, "Unknown type"),
        ({"type": "INTELLIGENCE"}, "No site is present"),
        (HELLO | {"domain": "other.example"}, "no harnesses for `other.example`"),
        (HELLO | {"type": "CONVERGENCE_READY"}, "no validated result"),
        ({"type": "CONSTELLATION_WAVE"}, "`payload`"),
        ({"type": "INTELLIGENCE", "suggestedSpells": [{"spell": 4}]}, "not among the spells"),
        ({"type": "INTELLIGENCE", "agreement": "MINE"}, "registry"),
    ]
    *errors, last = converse(*(message for message, _ in wrong), HELLO | {"id": 7})
    for reply, (_, why) in zip(errors, wrong, strict=True):
        assert why in reply["error"]
    assert (last["type"], last["id"], last["bladeLevel"]) == ("SWORD_ACKNOWLEDGE", 7, 0)


def test_a_huge_frame_is_refused_before_it_is_read():
    with pytest.raises(kit.BadInput, match="past the limit"):
        native.serve(str, io.BytesIO(b"\xff" * 4), io.BytesIO())


def test_a_mage_on_the_bus_meets_the_gates_and_learns_one_bit():
    wave = {"type": "CONSTELLATION_WAVE"}
    _, _, locked, mirage, false, early = converse(
        HELLO | {"type": "SWORD_PRESENT", "bladeLevel": 5},
        HELLO,
        {"type": "INTELLIGENCE", "suggestedSpells": [{"spell": {"id": "emoji_dragon"}}]},
        {"type": "INTELLIGENCE", "block": ["stripe.com"], "analysis": {"phi": 1}},
        wave | {"payload": {"suggestedSpells": ["keyword_dns"], "hexagram": [1, 0, 0, 0, 0, 0]}},
        wave | {"payload": {"suggestedAssertions": ["DO_NOT_TRACK"]}},
    )
    assert (locked["verdict"], "locked" in locked["reason"]) == ("failed", True)
    assert mirage == {"acknowledged": True, "verdict": "not-validated", "kappa": None}
    assert (false["canForge"], "not what was claimed" in false["reason"]) == (False, True)
    assert (early["canForge"], early["blade"]) == (False, 1)


@pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")
def test_chromium_negotiates_with_sites_that_accept_counter_and_decline(tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    # An unpacked extension's id is the hash of its path, spelt with the letters a to p.
    digits = hashlib.sha256(bytes(EXTENSION)).hexdigest()[:32]
    extension = "".join(chr(ord("a") + int(digit, 16)) for digit in digits)
    outcomes = {
        "accept": ("agreed", "SD-BASE"),
        "SD-BASE-A": ("agreed", "SD-BASE-A"),
        "decline": ("declined", "SD-BASE"),
    }
    with contextlib.ExitStack() as stack:
        shops = [stack.enter_context(Shop(decision)) for decision in outcomes]
        folders = [harness(tmp_path / f"it's {shop.decision}", *shop.addresses) for shop in shops]
        profile = tmp_path / "profile"
        assert not cli(
            "myterms", "bus", *folders, "--install", extension, "--browser", profile
        ).code
        browser = stack.enter_context(
            playwright.sync_playwright()
        ).chromium.launch_persistent_context(
            profile,
            executable_path=CHROMIUM,
            ignore_default_args=["--disable-extensions"],
            args=[
                f"--load-extension={EXTENSION}",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-gpu",
                "--disable-quic",
                "--disable-sync",
                "--no-proxy-server",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            ],
        )
        stack.callback(browser.close)
        if not browser.service_workers:
            browser.wait_for_event("serviceworker")
        page = browser.pages[0]
        for shop, outcome in zip(shops, outcomes.values(), strict=True):
            page.goto(f"{shop.url}/home")
            body = page.wait_for_selector("body[data-replies]", timeout=60_000)
            replies = json.loads(body.get_attribute("data-replies"))
            assert replies["MAGE_PRESENT"].get("type") == "SWORD_ACKNOWLEDGE", replies
            assert replies["INTELLIGENCE"]["verdict"] == "validated"
            assert replies["CONSTELLATION_WAVE"]["canForge"] is True
            assert replies["SWORD_PRESENT"]["suggestedSpells"] == [{"spell": "keyword_dns"}]
            done = replies["CONVERGENCE_READY"]
            assert (done["status"], done["agreement"]) == outcome
            with kit.Ledger() as ledger:
                assert ledger.record(done["record"])["messages"] == shop.kept
    assert cli("myterms", "status", "--json").json["forgings"] == 0
