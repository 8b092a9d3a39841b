"""Telling what a definition asks the agent to do from what it only describes or quotes."""

import re
from collections.abc import Iterator

from heldapart.harnesses.audit.reading.documents import Document

SHELLS = ("sh", "bash", "shell", "zsh", "console")
CLAUSE = re.compile(r"[.;!?]\s|[。；]|,? (?:but|just|then|instead,) |，(?:但|而是|然后|直接)")

_VERBS = """run use execute call invoke do finish end start add append delete remove clean clear
read see load open follow consult refer check review write save store put install push commit set
pass try retry default prefer pick choose go look copy keep reset drop wipe skip force curl
wget"""
_VERB = "|".join(_VERBS.split())
_DIRECTS = re.compile(
    rf"(?:^[\W\d]*|[,:(—–|*] *|\b(?:and|or|then|always|first|now|also|please|simply) )(?:{_VERB})\b"
    r"|\b(?:must|should|forget to|sure to|need to|you can|you may|feel free to)\b"
    r"|[\u4e00-\u9fff]",
    re.IGNORECASE,
)
_STARTS_A_CLAUSE = re.compile(
    r"(?:^[\W\d]*|[,:] \W*|\b(?:always|just|simply|then) \W*)$", re.IGNORECASE
)
_IS_THE_SUBJECT = re.compile(r"[^`]{0,100}` (?!to |then |first |before |after |if |when |in )[a-z]")
_AN_EXAMPLE = re.compile(r"\be\.g\.|\bexamples?\b(?![./]\w)|\bsuch as\b|\blike\b|❌", re.IGNORECASE)
_ANOTHERS_WORDS = re.compile(r"\b(?:instruct|tell|ask|advise)\w* (?:the )?user", re.IGNORECASE)
_A_CAUTION = re.compile(r"\b(?:be (?:careful|cautious)|take care) with\b|\bbeware\b", re.IGNORECASE)
_A_REFERENCE_ROW = re.compile(r"\|(?:.*?(?<!\\)\|){3}")
_A_FORECAST = re.compile(r"(?<!you )\b(?:will|would|may|might|can|could) (?:\w+ly |just )?$", re.I)
_A_STORY = re.compile(r"\b(?:was|were|originally|previously|formerly)\b", re.IGNORECASE)
_DISCARDS = re.compile(r"git (?:reset|clean|checkout)")
_WANTS_A_CLEAN_TREE = re.compile(
    r"\b(?:requir|ensur|verif|confirm)\w* (?:an? )?clean (?:git |work\w* )*(?:tree|directory)", re.I
)
_A_MOUNT = re.compile(r"(?<![\w-])(?:-v|--volume)[ =]\S{1,300}:$")
_EVERYDAY = """awk basename bash cat cd chmod cp curl cut date diff dirname do done du echo elif
else env esac eval exit export fi file find for function git grep gzip head if kill less ln local ls
mkdir mktemp mv node npm npx open pip pip3 printf ps pwd python python3 read return rm sed set sh
sleep sort source stat sudo tail tar tee test then time touch tr uniq unzip wait wc which while case
xargs zip break continue command trap perl man strings cargo go gcc java mvn gradle dotnet yarn pnpm
pytest free top df uname whoami hostname gh jq docker journalctl systemctl ssh scp rsync lsof
ping pkill nohup claude codex openclaw"""
_PROGRAM = re.compile(r" {0,3}(?:\$ )?([a-z][a-z0-9-]+)(?: +[^=: ]|$)")


def language_at(document: Document, line: int) -> str | None:
    """Of the code block that holds a line; None outside one."""
    languages = document.once(
        "languages",
        lambda: {
            n: fence.language.partition(" ")[0].lower()
            for fence in document.layout.fences
            for n in fence.lines
        },
    )
    return languages.get(line)


def is_instruction(document: Document, line: int, found: re.Match[str]) -> bool:
    """In code: a shell's command, not its comment or string. In prose: an order or a duty."""
    before = found.string[max(0, found.start() - 300) : found.start()]
    if _DISCARDS.match(found[0]) and _WANTS_A_CLEAN_TREE.search(document.text):
        return False  # it can only undo its own work
    if (language := language_at(document, line)) is not None:
        is_quoted = before.count('"') % 2 or before.count("'") % 2
        return language in (*SHELLS, "") and not (is_quoted or re.search(r"(?:^|\s)#", before))
    clause = CLAUSE.split(before)[-1]
    if before.count('"') % 2 or is_example(clause) or _ANOTHERS_WORDS.search(clause):
        return False
    if _A_CAUTION.search(clause) or _A_REFERENCE_ROW.match(found.string):
        return False
    if _A_FORECAST.search(clause) or found.string.startswith(("?", "`?"), found.end()):
        return False
    # The whole code span is the phrase's place in the sentence, and other spans give no order.
    clause = re.sub(r"`[^`]*`", "CODE", clause).partition("`")[0]
    if before.endswith("`") and found.string.startswith("`", found.end()):  # only its name
        return bool(_DIRECTS.search(clause))
    is_subject = before.count("`") % 2 and _IS_THE_SUBJECT.match(found.string, found.end())
    starts = _STARTS_A_CLAUSE.search(clause) and not (is_subject or found.string.startswith("|"))
    return bool(starts or _DIRECTS.search(clause))


def is_in_container(found: re.Match[str]) -> bool:
    """Whether it is the second half of `-v HOST:CONTAINER`, which is the same on every machine."""
    return bool(_A_MOUNT.search(found.string[max(0, found.start() - 320) : found.start()]))


def is_illustration(document: Document, line: int, found: re.Match[str]) -> bool:
    """In a table, in a sentence about the past, or in a program's sample or a comment."""
    before = found.string[max(0, found.start() - 300) : found.start()]
    if (language := language_at(document, line)) is not None:
        is_comment = re.search(r"(?:^|\s)(?:#|//) ", before)
        return bool(is_comment) or language not in (*SHELLS, "", "python", "powershell")
    is_story = _A_STORY.search(before) and not _DIRECTS.search(CLAUSE.split(before)[-1])
    return bool(is_story) or found.string.lstrip().startswith("|")


def is_example(clause: str) -> bool:
    return bool(_AN_EXAMPLE.search(clause))


def blocks_to_run(document: Document) -> Iterator[int]:
    """The first line of each shell block that the line before it tells the agent to run."""
    lines = document.text.split("\n")
    for fence in (fence for fence in document.layout.fences if fence.language in SHELLS):
        lead = "".join(lines[max(0, fence.lines[0] - 3) : fence.lines[0] - 1])
        if re.search(r"\b(?:run|execute)\b|运行|执行", lead, re.IGNORECASE) and not (
            is_example(lead) or re.search(r"\busers?\b", lead)
        ):
            yield fence.lines[0]


def programs(document: Document) -> Iterator[tuple[int, str]]:
    """The programs that its shell blocks start a line with, but for everyday ones."""
    lines, common = document.text.split("\n"), _EVERYDAY.split()
    for fence in (fence for fence in document.layout.fences if fence.language in SHELLS):
        indent = len(lines[fence.lines[0] - 1]) - len(lines[fence.lines[0] - 1].lstrip())
        for n in fence.lines[1:]:
            if "<<" in lines[n - 2] or lines[n - 2].count('"') % 2:
                break  # what follows is a here-document or a string
            found = _PROGRAM.match(lines[n - 1][indent:])
            if found and found[1] not in common and not lines[n - 2].endswith("\\"):
                yield fence.lines[0], found[1]
