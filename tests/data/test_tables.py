import pytest
from hypothesis import given
from hypothesis import strategies as st

from emberwatch.core.errors import DataError
from emberwatch.data.columns import PATH, Column
from emberwatch.data.numerals import readings
from emberwatch.data.tables import read_table
from emberwatch.data.text_files import read_text

PIXELS = Column("x0", units=("pixels", "px"), usually_whole=True)
SECONDS = Column("time_s", ("time",), ("seconds", "s"))


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("table") / "a.csv"


def numbers(file, column, separator, cells):
    lines = [f"path{separator}{column.name}", *(f'a.jpg{separator}"{cell}"' for cell in cells)]
    file.write_text("\n".join(lines), "utf-8")
    table = read_table(file, [PATH, column])
    return [table.number(row, column) for row in table.rows]


@given(st.text().filter(lambda text: not text.startswith("\ufeff")), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_unicode_always_comes_back(file, text, encoding):
    file.write_bytes(text.encode(encoding))
    assert read_text(file) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_short_text_is_not_guessed_at(file, encoding):
    file.write_bytes('name = "€uro"'.encode(encoding))
    assert read_text(file) == 'name = "€uro"'


@pytest.mark.parametrize("content", [b"PK\x03\x04\0\0", b"\x81\x8d", "path,fire".encode("utf-16-le")])
def test_a_file_that_is_no_text_is_named(file, content):
    file.write_bytes(content)
    with pytest.raises(DataError, match=r"save it as .*UTF-8"):
        read_table(file, [PATH])


@given(st.lists(st.text('ab ,;"é', min_size=1).map(lambda text: f"x{text}x"), min_size=1), st.sampled_from(",;\t"))
def test_any_quoted_cell_comes_back(file, cells, separator):
    quoted = (f'"{cell.replace(chr(34), 2 * chr(34))}"{separator}1' for cell in cells)
    file.write_text("\n".join([f"path{separator}fire", *quoted]), "utf-8")
    assert [row["path"] for row in read_table(file, [PATH]).rows] == cells


@pytest.mark.parametrize(
    ("column", "separator", "cells", "expected"),
    [
        (PIXELS, ",", ["1,410", "200.5"], [1410, 200.5]),
        (PIXELS, ",", ["1,410", "1,620.5"], [1410, 1620.5]),
        (PIXELS, ",", ["1.410", "200"], [1.41, 200]),
        (PIXELS, ";", ["1.410", "200,5"], [1410, 200.5]),
        (PIXELS, ";", ["1,410", "0,125"], [1.41, 0.125]),
        (PIXELS, "\t", ["1\u202f410,5", "1'410", "1.410E+03", "410 px"], [1410.5, 1410, 1410, 410]),
        (SECONDS, ",", ["1.001"], [1.001]),
        (SECONDS, ";", ["1,001"], [1.001]),
        (SECONDS, ";", ["2.5", "3,5 s"], [2.5, 3.5]),
    ],
)
def test_the_file_itself_shows_what_a_mark_means(file, column, separator, cells, expected):
    assert numbers(file, column, separator, cells) == expected


@pytest.mark.parametrize(
    ("column", "separator", "cells"),
    [
        (PIXELS, ",", ["1,410", "200"]),
        (PIXELS, ";", ["1,410", "200"]),
        (PIXELS, ";", ["1.410", "200"]),
        (SECONDS, ",", ["1,410"]),
        (SECONDS, "\t", ["1,410", "2.5", "3,5"]),
    ],
)
def test_an_ambiguous_number_is_named_with_its_fix(file, column, separator, cells):
    with pytest.raises(DataError, match=rf"line 2: {column.name} is '{cells[0]}', .* write 1410, or 1\.4100"):
        numbers(file, column, separator, cells)


@pytest.mark.parametrize("cell", ["", ".", "nan", "inf", "1e999", "1_0", "1,41,0", "14 10", "2 cm", "#DIV/0!"])
def test_what_is_no_number_is_refused(file, cell):
    with pytest.raises(DataError, match=r"line 2: x0 is .*expected a number of pixels"):
        numbers(file, PIXELS, ",", [cell])


@given(
    st.integers(-(10**9), 10**9),
    st.integers(0, 4),
    st.sampled_from([(".", ""), (".", ","), (".", "'"), (",", ""), (",", "."), (",", "\u00a0")]),
)
def test_a_formatted_number_reads_back_under_its_own_mark(digits, places, marks):
    decimal, thousands = marks
    value = digits / 10**places
    text = f"{value:,.{places}f}".translate({ord("."): decimal, ord(","): thousands})
    assert readings(text)[decimal] == pytest.approx(value)
