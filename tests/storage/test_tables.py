import csv
import unicodedata

import openpyxl
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from harmonize import HarmonizeError
from harmonize.storage import tables
from harmonize.storage.tables import parse_number_column, parse_path_column, read_table, write_table


@pytest.fixture
def write_file(tmp_path):
    def write_content(content, name="table.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write_content


@pytest.mark.parametrize("columns", [(), ("Name", "rating")])
@pytest.mark.parametrize(
    "text",
    [
        "name,rating\n007,3.5\ncafé,-4\n",
        "\ufeffNAME ; Rating \r\n007;3,5\r\n;\r\ncafé;\N{MINUS SIGN}4\r\n;\r\n",
        "My ratings\n\nname\trating\r007\t3,5\rcafe\u0301\t-4",
        'sep=,\n"name", "rating",\n"007", "3,5",\n"café", "-4e0",\n',
        "Exported by,a tool\n\nrating,more,name\n3.5,x,007\n  \n-4,y,café\n",
        ",name,rating\n0,007,3.5\n1,café,-4\n",
    ],
)
def test_csv_dialects_are_read_identically(write_file, text, columns):
    table = read_table(write_file(text), columns)
    assert list(table["name"]) == ["007", "café"]
    assert list(parse_number_column(table, "Rating")) == [3.5, -4]


def test_workbook_sheet_and_header_are_found_by_columns(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me", "first"])
    sheet = workbook.create_sheet()
    for row in (["Title"], [], [None, "Name", "Rating"], [None, 7, 1.125], [None, "b", "2,5"]):
        sheet.append(row)
    workbook.save(tmp_path / "t.XLSX")
    table = read_table(tmp_path / "t.XLSX", ["name"])
    assert table["name"].to_dict() == {4: "7", 5: "b"}
    assert list(parse_number_column(table, "rating")) == [1.125, 2.5]


def test_optional_name_in_data_is_not_a_header(write_file):
    table = read_table(write_file("design,kind,stars\na,photo,3\nb,poster,4\n"), optional=["photo"])
    assert list(table) == ["design", "kind", "stars"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("a;b\nx;3,125\n", 3.125), ("a,b\nx,3.125\n", 3.125), ('a,b\n"0,5","3,125"\n', 3.125)],
)
def test_ambiguous_number_uses_the_tables_decimal_mark(write_file, text, expected):
    assert parse_number_column(read_table(write_file(text)), "b")[0] == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,c\n1,2\n", "no column b. Its columns are: a, c"),
        ("b,B\n1,2\n", "two columns b"),
        ("a,b\n1,2\n\nx,good\n", "row 4, column b: 'good' is not a number"),
        ("a,b\nx,1e999\n", "row 2, column b: '1e999' is not"),
        ("a,b\nx,\n", "row 2, column b: the cell is empty"),
        ('a,b\nx,"1,200"\n', "decimal or thousands"),
        ("a;b\n0,5;1.200\n", "decimal or thousands"),
        ("a,b\nx,3,5\n", "row 2 has more cells"),
        ('a,b\n"x,3\ny,4\n', "quotation mark"),
        ("a,b\nx,1\nTotal,1\n", "row 3 holds totals"),
        ("a,b\nx,1\nMean,1\nSD,0\nn,1\n", "row 3 holds totals or other statistics"),
        ("a,b\né,1\n".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_invalid_table_error_names_the_cause(write_file, content, message):
    with pytest.raises(HarmonizeError, match=rf"table\.csv: .*{message}"):
        parse_number_column(read_table(write_file(content), ["b"]), "b")


def test_corrupt_workbook_and_missing_file_are_named(write_file, tmp_path):
    with pytest.raises(HarmonizeError, match="not a valid Excel workbook"):
        read_table(write_file("a,b\n", "t.xlsx"))
    with pytest.raises(HarmonizeError, match="cannot be read"):
        read_table(tmp_path / "absent.csv")


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS"])
def test_table_over_a_limit_is_refused(write_file, monkeypatch, limit):
    monkeypatch.setattr(tables, limit, 5)
    with pytest.raises(HarmonizeError, match="Split it"):
        read_table(write_file("a,b\n1,2\n3,4\n"))


def test_windows_and_macos_paths_are_resolved(write_file, tmp_path):
    (tmp_path / "in").mkdir()
    file = write_file("", unicodedata.normalize("NFD", "in/é.png"))
    table = read_table(write_file("image,n\nin\\é.png,1\nlost.png,2\n"))
    assert parse_path_column(table[:1], "image")[0].samefile(file)
    with pytest.raises(HarmonizeError, match=r"row 3, column image: there is no file .*lost"):
        parse_path_column(table, "image")


@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
@settings(max_examples=100)
@given(text=st.text("=+-@'\",;\t\r\n a1", max_size=8).map(str.strip))
@example(text="x;=1+1")
@example(text='x;"=1+1";')
@example(text="x\n\t@a")
@example(text="-1")
def test_written_text_round_trips_and_is_no_formula_under_any_delimiter(
    tmp_path_factory, suffix, text
):
    path = tmp_path_factory.getbasetemp() / f"round_trip{suffix}"
    write_table(path, pd.DataFrame({"first": [text], "number": [-1.5], "x;=y": [f"a{text}"]}))
    table = read_table(path, ["first"])
    assert table.to_dict("records") == [{"first": text, "number": "-1.5", "x;=y": f"a{text}"}]
    for delimiter in ",;\t":
        with path.open(newline="") as file:
            cells = [cell for row in csv.reader(file, delimiter=delimiter) for cell in row]
        assert not [x for x in cells if x.lstrip(" ").startswith(tuple("=+-@")) and x != "-1.5"]


def test_missing_values_and_numbers_are_written_plainly(tmp_path):
    write_table(tmp_path / "t.csv", pd.DataFrame({"a": [-1, 2], "b": [None, -0.1], "c": "x;y"}))
    assert (tmp_path / "t.csv").read_bytes() == b'a,b,c\r\n-1,,"x;y"\r\n2,-0.1,"x;y"\r\n'


def test_written_workbook_contains_no_formula(tmp_path):
    write_table(tmp_path / "t.xlsx", pd.DataFrame({"=a": ["=1+1"], "b": [2]}))
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "t.xlsx").active for cell in row]
    assert [cell.data_type for cell in cells] == ["s", "s", "s", "n"]
    assert list(read_table(tmp_path / "t.xlsx")["=a"]) == ["=1+1"]


@pytest.mark.parametrize(("suffix", "expected_character"), [(".csv", "\a"), (".xlsx", "\ufffd")])
def test_any_file_name_can_be_written(tmp_path, suffix, expected_character):
    write_table(tmp_path / f"t{suffix}", pd.DataFrame({"file": ["caf\udce9\a.png"]}))
    assert list(read_table(tmp_path / f"t{suffix}")["file"]) == [
        f"caf\ufffd{expected_character}.png"
    ]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_header_over_column_limit_is_rejected(tmp_path, suffix):
    write_table(tmp_path / f"t{suffix}", pd.DataFrame(columns=[f"c{x}" for x in range(4097)]))
    with pytest.raises(HarmonizeError, match="row 1 has 4,097 columns, over the limit of 4,096"):
        read_table(tmp_path / f"t{suffix}")
