import pytest

from harmonize import HarmonizeError
from harmonize.evaluation.cases import read_cases


@pytest.fixture
def write_table(tmp_path):
    """Writes a table beside the images posters/a.png, posters/a.jpg and b.png."""
    (tmp_path / "posters").mkdir()
    for name in ("posters/a.png", "posters/a.jpg", "b.png"):
        (tmp_path / name).touch()

    def write_cases(text):
        (tmp_path / "cases.csv").write_text(text)
        return tmp_path / "cases.csv"

    return write_cases


@pytest.mark.usefixtures("write_table")
def test_directory_gives_each_image_in_each_mode_with_subdirectory_as_kind(tmp_path):
    cases = read_cases(tmp_path, ["triadic", "auto"])
    assert [(case.name, case.kind) for case in cases[::2]] == [
        ("b-triadic", "all"),
        ("posters/a-jpg-triadic", "posters"),
        ("posters/a-png-triadic", "posters"),
    ]
    assert cases[1].name == "b-auto"


def test_table_requires_only_the_image_column(write_table):
    text = "Case;Image;Mode;Anchor\none;posters/a.png;Square;12,5\n;b.png;;#00ff00\n"
    first, second = read_cases(write_table(text), ["triadic"])
    assert (first.name, first.kind, first.settings.anchor) == ("one", "posters", 12.5)
    assert (second.name, second.settings.modes[0].name, second.settings.anchor) == (
        "b-triadic",
        "triadic",
        120,
    )


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("../up,b.png,square,0", "row 2, column case: '../up' is not a valid file name"),
        ("/top,b.png,square,0", "is not a valid file name"),
        ("x,b.png,square,0\nX,b.png,triadic,0", "two cases would be named x"),
        ("x,c.png,square,0", "row 2, column image: there is no file"),
        ("x,b.png,pentadic,0", "row 2: unknown mode 'pentadic'"),
        ("x,b.png,square,warm", "row 2: anchor='warm' is invalid"),
    ],
)
def test_invalid_row_is_reported(write_table, rows, cause):
    with pytest.raises(HarmonizeError, match=cause):
        read_cases(write_table(f"case,image,mode,anchor\n{rows}\n"), ["triadic"])


def test_single_image_is_rejected(demo):
    with pytest.raises(HarmonizeError, match="Give a directory"):
        read_cases(demo / "coffee.jpg", ["triadic"])
