import pytest

from harmonize.errors import HarmonizeError
from harmonize.palettes.recommendation.extraction_options import ExtractionOptions
from harmonize.palettes.recommendation.sources import list_item_specs, load_items

CANONICAL_CSV = (
    "look,kind,color,tags\n007,dress,#cc1111,retro\n007,bag,#000000 #ffffff,evening\n8,hat,navy,\n"
)


@pytest.fixture
def table_reader(tmp_path):
    def read_text(text):
        (tmp_path / "looks.csv").write_bytes(text.encode())
        return load_items(list_item_specs([tmp_path / "looks.csv"]), ExtractionOptions())[0]

    return read_text


def test_rows_with_same_look_form_one_item(table_reader):
    first, second = table_reader(CANONICAL_CSV)
    assert (first.name, first.tags, second.name) == ("007", ("evening", "retro"), "8")
    assert [(piece.kind, piece.palette.colors) for piece in first.pieces] == [
        ("dress", ((204, 17, 17),)),
        ("bag", ((0, 0, 0), (255, 255, 255))),
    ]


def test_table_syntax_variants_are_equivalent(table_reader):
    irregular_csv = (
        "\ufeffSpring looks\r\n\r\nStyle;Outfit; Garment ;Colour;Price\r\n"
        "Retro, Evening;007;Dress; CC1111;9,50\r\n;8;HAT;Navy;\r\n;;;;\r\n"
        ";007;skin;#c59177;\r\nretro;007;bag;#000, #FFF;\r\n"
    )
    assert table_reader(irregular_csv) == table_reader(CANONICAL_CSV)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,size\na,1", "no column file or color"),
        ("name,color\na,#12345", "row 2, column color"),
        ("name,color\na,red\nb,", "row 3 has no file and no color"),
        ("look,color\na,red\n,blue", "row 3, column look"),
        ("name,file\na,gone.jpg", "there is no file"),
        ("look,color\n" + "a,red\n" * 41, "over 40 garments"),
    ],
    ids=range(6),
)
def test_invalid_table_error_names_cause(table_reader, text, message):
    with pytest.raises(HarmonizeError, match=f"looks.csv: .*{message}"):
        table_reader(text)
