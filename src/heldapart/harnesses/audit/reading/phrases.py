"""The turns of phrase that tell a definition of a claim from a remark on it, or a look-alike."""

import re

BULLET = re.compile(r"[\s>]*(?:(?:[-*+•]|\d+[.)])\s+)?")
SEPARATOR = re.compile(r"\s*(?:\([^()]{0,60}\)\s*)?(?:[:—–·：]|-{1,2}\s|\.\s)\s*")
PERCENT = re.compile(r"~?\d{1,3}(?:\s?[-–]\s?\d{1,3})?\s?%")
ASIDE = re.compile(r"\s*\((?:[^()]{0,40}%[^()]{0,40}|(?:\w+ ){1,2}\d+|was [^()]{1,20})\)")
# What is said about a claim rather than by it.
ASPECTS = (
    r"status|state|conf(?:idence)?|validation|updates?|notes?|evidence|progress|changes?|impact"
    r"|owner|date|result|resolution|implications?|tests?|before|after|old|previous|home|source"
)
ASPECT = re.compile(rf"(?:\S+ )?(?:{ASPECTS})\b\W*$", re.IGNORECASE)
VERDICT = re.compile(
    r"(?:(?:now|still|is|was|remains|needs|not|partially) )*"
    r"(?:(?:open|active|new|done|accepted|proposed|observation|convergent|occupied|reserved|alias"
    r"|speculative|unproven|pending|retired|deprecated|rejected|draft|tbd)\s*(?:$|[^\w\s-])"
    r"|(?:resolved|challenged|strengthened|weakened|confirmed|unchanged|upgraded|downgraded"
    r"|superseded|withdrawn|renumbered|moved|see|alias of|same as|confidence (?:up|down|r\w+))\b)"
    r"|needs\b",
    re.IGNORECASE,
)
CLAIM_COLUMN = re.compile(
    r"claim|title|conjecture|statement|name|description|summary|requirement|decision", re.IGNORECASE
)
ABOUT_NUMBERING = re.compile(
    r"(?<!hash )\bcolli(?:sion|de)s?\b(?![- ](?:resist|free|attack|rate|probab))"
    r"|renumber|(?:assigned|used) twice|bound to both",
    re.IGNORECASE,
)
TASK = re.compile(
    r"(?:add|fix|update|write|remove|create|move|rename|delete|run|implement|refactor|sync|deploy"
    r"|draft|publish|rewrite|wire|ship|set up|clean|migrate)\s",
    re.IGNORECASE,
)
OTHER_THING = re.compile(
    r" (?:Cities|[Mm]odels?|[Dd]iagrams?|[Ss]tandard|[Cc]ompilers?|code|envelope|[Ss]erver)\b"
)
NOT_A_CITATION = re.compile(
    r"(?:next (?:free|available|unused|number|id)\b[^.]{0,25}|ISO |ANSI |[Vv]itamin |std=)$",
    re.IGNORECASE,
)
INSIDE_A_NAME = re.compile(r"(?:[A-Za-z]{2}/[\w.-]*|[A-Za-z0-9+/]{20})$")  # a path, or base64
LINKS_AWAY = re.compile(r"[^][]{0,120}\](?:\(|: *<?)https?:")  # to where it is defined
MOVED = re.compile(r"\b(?:moved|renamed|renumbered|relocated)\b", re.IGNORECASE)
RECORD_FORM = re.compile(
    r"^[\W\d]{0,12}(?:status|statut|estado|stato|статус|状态|context\w?|decisi[oó]n|motivation)\b"
    r"|\A# \d+\. ",
    re.IGNORECASE | re.MULTILINE,
)
RECORD_NAME = re.compile(r"0\d{3}-[a-z]")  # as adr-tools and MADR name them
RECORDS_FOLDER = re.compile(r"\b(?:adr|rfc|req|requirement|decision|record|text)s?$", re.IGNORECASE)
WORK_FOLDER = re.compile(
    r"\b(?:prompt|plan|review|task|follow-?up|note|report|audit|handoff|implementation|evidence"
    r"|research|archived?)s?$",
    re.IGNORECASE,
)
TEMPLATE = re.compile(r"(?:^|^(?:adr|rfc)[-_]|0[-_])template\b", re.IGNORECASE)
BARE_END = re.compile(r"\d{1,4}(?![\w%-]|\.\d)")
NUMBER = re.compile(r"^(?:[A-Za-z-]*(?:ADR|RFC|REQ)[A-Za-z-]*[ #]*\d+|\d+[.:])[\s.:–—-]*")
