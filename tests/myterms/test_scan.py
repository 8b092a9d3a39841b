"""What the scanner finds, and that Φ moves the right way."""

import random

import pytest
from myterms.sites import SAMPLE

from heldapart import kit
from heldapart.harnesses.myterms import phi
from heldapart.harnesses.myterms.catalogue import AGREEMENTS, PROVIDERS, SPELLS, TRACKERS, category
from heldapart.harnesses.myterms.scan import scan
from heldapart.harnesses.myterms.site import Site, Statement
from heldapart.harnesses.myterms.terms import Terms, blade_of, constellation_hash

SITE = Site.of("www.shop.example")


def read(html):
    return scan(html if isinstance(html, bytes) else html.encode(), SITE, "page.html")


def test_third_parties_are_found_as_a_browser_would_parse_them():
    page = read(
        r"""<SCRIPT SRC=//Stats.G.DoubleClick.net./dc.js></SCRIPT>
        <script src="/own.js"></script><script src="https://cdn.shop.example/a.js"></script>
        <script src="https://notshop.example/a.js"></script>
        <script src="https://nothotjar.com/a.js"></script><script src="https://[broken"></script>
        <script type="text/plain" data-src="https://cdn.segment.com/a.js"></script>
        <script>j.src='https:\/\/www.googletagmanager.com\/gtm.js'; u='https://docs.example/'</script>
        <script type="application/ld+json">{"sameAs": "https://www.facebook.com/shop"}</script>
        <!-- <script src="https://static.criteo.net/ld.js"></script> -->
        <textarea><script src="https://cdn.taboola.com/a.js"></script></textarea>
        <iframe src="https://js&#46;stripe.com/"></iframe><iframe src="about:blank"></iframe>
        <img src="https://photos.example/a.png"><noscript><img src="//bat.bing.com/p"></noscript>"""
    )
    assert page["hosts"] == {
        "bat.bing.com": "advertising",
        "cdn.segment.com": "data-collection",
        "js.stripe.com": "service",
        "nothotjar.com": "unknown",
        "notshop.example": "unknown",
        "stats.g.doubleclick.net": "advertising",
        "www.googletagmanager.com": "tag-management",
    }
    assert read('<base href="//cdn.example/"><script src="a.js"></script>')["hosts"] == {
        "cdn.example": "unknown"
    }


@pytest.mark.parametrize(
    ("rest", "dark"),
    [
        ("<button>Reject</button>", []),
        ("<a>Manage settings</a>", []),
        ("<button>Accept only necessary</button>", []),
        ("", ["no-reject"]),
        ("<p hidden><button>Reject</button></p>", ["hidden-reject"]),
        (
            "<style>/* { */ .r { DISPLAY: none !important }</style><a class=r>Deny</a>",
            ["hidden-reject"],
        ),
        (
            "<style>@media print { a { display: none } } a::x( {opacity:0}</style><a>Deny</a>",
            [],
        ),
        ("<p style='font-size:75%'><a>Reject</a></p>", ["small-reject"]),
        ("<a style='font-size:13px'>Reject</a>", []),
        ("<a>Reject</a><input type=checkbox checked>", ["pre-ticked"]),
        ("<a>Reject</a><input type=checkbox checked disabled>", []),
    ],
)
def test_dark_patterns(rest, dark):
    page = read(f"<div class='Cookie-Consent' hidden><button>Accept all</button>{rest}</div>")
    assert (page["banner"], page["dark"]) == (True, dark)


def test_fields_and_policy():
    page = read(
        """<input type=PASSWORD><input name=billingPhone><input autocomplete=cc-number>
        <input name=hotel><input name=user_ssn><input type=checkbox name=email_me>
        <input type=hidden name=email><a href=/Datenschutz>x</a><div id=gdpr>An essay</div>"""
    )
    assert page["sensitive"] == ["card", "password", "phone", "ssn"]
    assert (page["hidden_input"], page["policy"], page["banner"]) == (True, True, False)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_page_reads_the_same_however_it_was_saved(encoding):
    text = (SAMPLE / "pages/held/account.html").read_text(encoding="utf-8")
    assert read(text.replace("\n", "\r\n").encode(encoding)) == read(text)


@pytest.mark.parametrize(
    ("html", "message"),
    [
        ("", "not an HTML page"),
        ("%PDF-1.7 <b>", "not an HTML page"),
        ("<div></b>" * 3000, "nested past the limit"),
        ("<script src='./My Shop_files/gtm.js'></script>", "HTML only"),
    ],
    ids=["empty", "pdf", "deep", "complete"],
)
def test_what_would_be_misread_is_refused(html, message):
    with pytest.raises(kit.BadInput, match=message):
        read(html)


def test_scripts_and_drawings_are_not_taken_for_deep_nesting():
    html = f"<script>{'if(a<b)c;' * 3000}</script><!--{'<b>' * 3000}--><svg>{'<g/>' * 3000}</svg>"
    assert read(f"{html}<input type=email>")["sensitive"] == ["email"]


def test_a_statement_keeps_only_registered_codes():
    text = b'{"agreements": ["X", {"code": "SD-BASE-AT"}, "sd-base-a", 4], "counterOffer": "X"}'
    assert Statement.parse(text, "x") == Statement(("SD-BASE-A", "SD-BASE-AT"), "SD-BASE-A")


def test_phi_of_a_page_worked_by_hand():
    page = read(
        "<script src=//hotjar.com/a></script><script src=//bing.com/a></script><input type=tel>"
    )
    terms = Terms(agreement="SD-BASE-AT", spells=["keyword_dns", "emoji_shield", "keyword_dnt"])
    # Recorder 5/2, no policy 1, lock-in 1; phone 3; advertiser 4/4, tracking 2/2, analytics 1.
    assert phi.factors([phi.visit(page, terms)]) == pytest.approx(
        {"phi_agent": 10 / 14.5, "phi_data": 10 / 13, "phi_inference": 10 / 13}, abs=1e-6
    )


def test_protection_never_lowers_phi_and_tracking_never_raises_it():
    rng, hosts = random.Random(7012), [*TRACKERS, *PROVIDERS, "a.example", "b.example"]

    def value(pages, terms):
        return phi.phi(phi.factors([phi.visit(page, terms) for page in pages]))

    gains = 0
    for _ in range(150):
        pages = [
            read("<p>")
            | {"hosts": {host: category(host) for host in rng.sample(hosts, rng.randrange(12))}}
            | {key: rng.random() < 0.5 for key in ("banner", "policy", "hidden_input")}
            | {"dark": ["no-reject"] * rng.randrange(2), "sensitive": ["email"] * rng.randrange(3)}
            for _ in range(2)
        ]
        rank, spells = rng.randrange(1, 6), rng.sample(list(SPELLS), rng.randrange(6))
        terms = Terms(agreement=AGREEMENTS[rank], spells=spells, block=rng.sample(hosts, 9))
        before, first, host = value(pages, terms), pages[0], rng.choice(hosts)
        assert value(pages, terms.changed(agreement=AGREEMENTS[rank - 1])) > before
        for safer in (
            terms.changed(spells=(*spells, rng.choice(list(SPELLS)))),
            terms.changed(block=(*terms.block, rng.choice([*first["hosts"], host]))),
        ):
            assert value(pages, safer) >= before
            gains += value(pages, safer) > before
        for worse in (
            {"hosts": first["hosts"] | {host: category(host)}},
            {"dark": [*first["dark"], "pre-ticked"]},
            {"sensitive": [*first["sensitive"], "card"]},
            {"banner": True, "hidden_input": True, "policy": False},
        ):
            assert value([first | worse, pages[1]], terms) <= before
    assert gains > 100


def test_the_blade_follows_the_order_and_the_hash_does_not():
    one = Terms(agreement="SD-BASE", spells=["emoji_shield", "keyword_dns", "proverb_gap"])
    other = one.changed(spells=("keyword_dns", "proverb_gap", "keyword_dnt"))
    assert (blade_of(one.spells), blade_of(other.spells)) == (5, 6)
    assert constellation_hash(SITE, one) == constellation_hash(Site.of("shop.example"), other)
    assert constellation_hash(SITE, one) != constellation_hash(Site.of("other.example"), one)
