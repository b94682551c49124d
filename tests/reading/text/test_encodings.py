"""Encodings: detected, reported when guessed, and never patched over."""

import pytest

from tests.support import fails
from tests.support.reading import BODY, HEADER, read

WESTERN = ["José Núñez", "Zoë Müller", "Café “Noir” – €5"]


def table(names, rows_above=0):
    return HEADER + BODY * rows_above + "".join(f"{name},2025-02-01,1.5\n" for name in names)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode_needs_no_option_and_no_warning(encoding):
    result = read(table([*WESTERN, "東京"], 20).encode(encoding))
    assert result.names[0] == "rep"
    assert [row[0] for row in result.rows[-4:]] == [*WESTERN, "東京"]
    assert not result.codes


@pytest.mark.parametrize("rows_above", [0, 5000], ids=["early", "late"])
@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", WESTERN),
        ("cp1250", ["Łódź", "Gdańsk", "Wałęsa"]),
        ("cp1251", ["Иванов", "Москва"]),
        ("cp932", ["山田太郎", "さくら"]),
        ("gb18030", ["上海市", "北京", "产品"]),
    ],
)
def test_a_legacy_encoding_is_a_guess_shown_with_values(encoding, names, rows_above):
    result = read(table(names, rows_above).encode(encoding))
    assert [row[0] for row in result.rows[-len(names) :]] == names
    assert result.codes == {"guessed_encoding"}
    assert f"'{names[0]}'" in result.text


def test_a_given_encoding_is_obeyed_without_a_warning():
    result = read(table(["Café"]).encode("cp850"), encoding="cp850")
    assert (result.rows[0][0], result.codes) == ("Café", set())


def test_control_characters_are_no_sign_of_a_legacy_encoding():
    result = read(table(["\x1b[31mred", "padded\0\0\0"], 1))
    assert (result.options["encoding"], result.rows[-1][0]) == ("utf-8", "padded\0\0\0")


@pytest.mark.parametrize("rows_above", [0, 5000], ids=["early", "late"])
def test_a_bad_byte_in_utf8_names_its_line(rows_above):
    content = table(WESTERN, rows_above).encode() + b"caf\xe9,2025-02-01,1\n" + BODY.encode()
    with fails("bad_encoding", f"Line {5 * rows_above + 5} ", "encoding option"):
        read(content)


def test_a_wrong_or_unknown_encoding_is_an_error():
    with fails("bad_encoding", "Line 2 "):
        read(table(WESTERN).encode("cp1252"), encoding="utf-8")
    with fails("invalid_argument", "Unknown encoding"):
        read(table([]), encoding="base64")
