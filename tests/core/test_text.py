import codecs

import pytest
from support import cli, write
from support.harnesses import harness

import heldapart
from heldapart import kit
from heldapart.core.text import decode, decode_document, decode_source, encode_like
from heldapart.gap.casefiles import Reading, read_cases

TEXT = "Café — naïve.\r\n"
LATIN_1 = '# coding: latin-1\nx = "é"\n'

# The bytes, the text that they are read as, and the encoding.
TABLE = [
    (b"", "", "utf-8"),
    (b"```\n", "```\n", "utf-8"),
    (b"\x1b[0m\x01\x02ab", "\x1b[0m\x01\x02ab", "utf-8"),
    (b"+/v8 is no mark here", "+/v8 is no mark here", "utf-8"),
    ("   × \n".encode(), "   × \n", "utf-8"),
    ("Ã©§§±±¤¤ p文q ─🌙".encode(), "Ã©§§±±¤¤ p文q ─🌙", "utf-8"),
    ("charset=cp1252 é".encode(), "charset=cp1252 é", "utf-8"),
    (codecs.BOM_UTF8, "", "utf-8-sig"),
    (TEXT.encode("utf-8-sig"), TEXT, "utf-8-sig"),
    (codecs.BOM_UTF16_LE + TEXT.encode("utf-16-le"), TEXT, "utf-16"),
    (codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"), TEXT, "utf-16"),
    (codecs.BOM_UTF32_LE + TEXT.encode("utf-32-le"), TEXT, "utf-32"),
    (codecs.BOM_UTF32_BE + TEXT.encode("utf-32-be"), TEXT, "utf-32"),
    (TEXT.encode("cp1252"), TEXT, "windows-1252"),
    (b"caf\xe9s\n", "cafés\n", "windows-1252"),
    (b"\x80 5", "€ 5", "windows-1252"),
    (b"a\x81b\n", "a\x81b\n", "latin-1"),
    (bytes(range(256)), "".join(map(chr, range(256))), "latin-1"),
]


@pytest.mark.parametrize(("data", "text", "encoding"), TABLE)
def test_bytes_become_text_and_the_same_bytes_again(data, text, encoding):
    found = decode(data)
    assert (found.text, found.encoding) == (text, encoding)
    assert encode_like(text, data, "a.txt") == data
    if found.is_unicode:
        assert kit.decode(data, "a.txt") == text.replace("\r\n", "\n")
        assert kit.encoding_of(data[:4]) == encoding
    else:
        assert kit.encoding_of(data) == "utf-8"
        with pytest.raises(kit.BadInput, match=r"a\.txt, line \d: this is not UTF-8"):
            kit.decode(data, "a.txt")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", [TEXT, "a,b\n1,2\n"])
def test_a_document_may_be_utf_16_without_a_mark(text, encoding):
    assert decode_document(text.encode(encoding)) == kit.Decoded(text, encoding)


@pytest.mark.parametrize(("data", "text", "encoding"), TABLE[:-1])
def test_no_other_document_is_taken_for_utf_16(data, text, encoding):
    assert decode_document(data) == kit.Decoded(text, encoding)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_only_a_mark_names_an_encoding(encoding):
    assert kit.encoding_of(TEXT.encode(encoding)) == "utf-8"


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (LATIN_1.encode("latin-1"), LATIN_1),
        (LATIN_1.encode(), LATIN_1.replace("é", "Ã©")),
        ("#!x\n# coding=cp1250\n# ń\n".encode("cp1250"), "#!x\n# coding=cp1250\n# ń\n"),
        ("# coding: none-such\n# é\n".encode(), "# coding: none-such\n# é\n"),
        ("# coding: hex\n# é\n".encode(), "# coding: hex\n# é\n"),
        ("# é\n".encode("utf-8-sig"), "# é\n"),
        (b"x = 1\r\ny = 2\rz = 3\n", "x = 1\r\ny = 2\rz = 3\n"),
        ("\n\n# é\n".encode("cp1252"), "\n\n# é\n"),
    ],
)
def test_python_source_is_read_by_its_coding_line(data, text):
    assert decode_source(data, "a.py").text == text
    assert encode_like(text, data, "a.py") == data


def test_python_source_is_written_as_the_new_text_declares():
    assert encode_like('x = "é"\n', LATIN_1.encode("latin-1"), "a.py") == 'x = "é"\n'.encode()
    assert encode_like(LATIN_1, b"x = 1\n", "a.py") == LATIN_1.encode("latin-1")


def test_reduce_works_on_latin_1_source(tmp_path):
    source = LATIN_1 + "def solve(n):\n    y = 0\n    return sum(map(int, str(n))) + len(x) - 1\n"
    folder = harness(tmp_path, {"solution.py": source.encode("latin-1")})
    assert heldapart.run(folder, "reduce", "all", 1).verdicts["validated"] == 1


def test_a_guessed_encoding_is_told_with_the_way_to_name_another(tmp_path):
    cases = "text\n" + "".join(f"Gdańsk {i}\n" for i in range(200))
    files = {
        "solution.py": "def solve(s):\n    return s.upper()\n",
        "notes.txt": TEXT.encode("cp1252"),
        "c.csv": cases.encode("cp1250"),
    }

    def said(**gap):
        gap |= {"cases": "c.csv", "examples": None, "witnesses": None}
        folder = harness(tmp_path / "h", files, gap=gap, artefact=["solution.py", "notes.txt"])
        mine = write(tmp_path / "mine", {"solution.py": "solve = str.upper"})
        return " ".join(cli("prove", folder, mine).out.split())

    guessed = said()
    assert "c.csv is not UTF-8; it was read as windows-1252" in guessed
    assert "`gap.columns.encoding`" in guessed
    assert "notes.txt is not UTF-8; it was read as windows-1252" in guessed
    assert "c.csv is not UTF-8" not in said(columns={"encoding": "cp1250"})


@pytest.mark.parametrize("data", ["input\nпривет\n".encode("cp1251"), b"input\n\xc3\xa9\n\xe9\n"])
def test_a_table_that_is_misread_says_so(tmp_path, data):
    reading = Reading("c.csv", text=True)
    assert list(read_cases(write(tmp_path, {"c.csv": data}) / "c.csv", reading))
    (warning,) = reading.warnings
    assert warning.startswith("c.csv is not UTF-8; it was read as windows-1252. If that is wrong")
