import pytest

from harmonize import HarmonizeError
from harmonize.ratings.dataset import read_dataset
from harmonize.ratings.fitting import fit_models
from harmonize.ratings.recipe import Recipe
from harmonize.ratings.schema import TableSchema


@pytest.fixture
def read_csv_text(tmp_path):
    for name, content in zip("abcde", "12344", strict=True):
        (tmp_path / f"{name}.png").write_text(content)

    def read_csv_text(text, **options):
        (tmp_path / "t.csv").write_text(text)
        return read_dataset(tmp_path / "t.csv", TableSchema(**options))

    return read_csv_text


def test_duplicate_images_are_one_item_and_labels_merge_groups(read_csv_text):
    dataset = read_csv_text(
        "Design;Stars;Scene\na.png;1;x\nb.png;2,5;X\nc.png;3;\nd.png;4;\ne.png;5;\n"
    )
    assert (dataset.extractor.sets, dataset.rating_name) == (("color",), "stars")
    assert list(dataset.ratings) == [1, 2.5, 3, 4.5]
    assert list(dataset.groups) == [0, 0, 1, 2]


def test_rater_columns_are_averaged_and_unrated_rows_are_reported(read_csv_text):
    dataset = read_csv_text(
        "image,r1,r2\na.png,1,2\nb.png,,4\nc.png,,\n", rating_columns=("r1", "r2")
    )
    assert list(dataset.ratings) == [1.5, 4]
    assert "excluded: 4." in dataset.notes[0]


def test_pairs_are_grouped_by_reference(read_csv_text):
    dataset = read_csv_text(
        "distorted,reference,dmos\nb.png,a.png,1\nc.png,a.png,2\nc.png,d.png,3\n"
    )
    assert (dataset.extractor.kind, list(dataset.groups)) == ("pairs", [0, 0, 1])


@pytest.mark.parametrize(
    "text",
    [
        "id,c2,c1,rating\n123456,#000000,#ffffff,1\n123457,#ffffff,#000000,2\n",
        'theme,rating\n"#fff,#000",1\n#000 #fff,2\n',
    ],
)
def test_a_reordered_theme_is_another_item_of_the_same_group(read_csv_text, text):
    dataset = read_csv_text(text)
    white, black = (255,) * 3, (0,) * 3
    assert [item.colors for item in dataset.items] == [(white, black), (black, white)]
    assert list(dataset.groups) == [0, 0]


def test_constant_column_is_reported_and_excluded(read_csv_text):
    dataset = read_csv_text("id,x,flat,rating\n1,1,7,1\n2,2,7,2\n")
    assert dataset.extractor.columns == ("x",)
    assert "flat" in dataset.notes[0]


def test_image_lookup_ignores_suffix_and_case(read_csv_text, tmp_path):
    dataset = read_csv_text("Nr.,Design,Anna,Rating (1-5)\n1,a,1,2\n2,B,2,4\n3,C.PNG,3,1\n")
    assert [item.image.name for item in dataset.items] == ["a.png", "b.png", "c.png"]
    assert list(dataset.ratings) == [2, 4, 1]
    (tmp_path / "a.jpg").write_text("5")
    with pytest.raises(HarmonizeError, match=r"'a' may be a\.jpg or a\.png"):
        read_csv_text("Design,Rating\na,1\n")


def test_mean_is_predicted_from_rater_columns_only_if_explicit(read_csv_text):
    rows = (f"x{n},{n % 5},{n % 4},{n % 3},{(n % 5 + n % 4 + n % 3) / 3:.1f}" for n in range(20))
    text = "\n".join(["Design,r1,r2,r3,Mean rating", *rows])
    with pytest.raises(HarmonizeError, match="linear function of r1, r2, r3"):
        read_csv_text(text)
    assert "linear function" in read_csv_text(text, feature_columns=("r1", "r2", "r3")).notes[0]


ROWS = "".join(f"{n},{n % 5}\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,rating\na.png,1\nz.png,2\n", r"row 3, column image: there is no file .*z\.png"),
        ("image,rating\na.png,1\nb.png,fine\n", "row 3, column rating: 'fine' is not a number"),
        ("image,x,y\na.png,1,2\n", "--rating. The numeric columns are: x, y"),
        ("Nr.,File,Stars\n1,a.png,4/5\n2,b.png,3/5\n", "column stars: '4/5' is not a number"),
        ("lfd,file,liked\n" + "".join(f"{n},a.png,4/5\n" for n in range(9)), "with --rating"),
        ("left,right,rating\na.png,b.png,1\n", "--image"),
        ("c1,rating\n#fff,1\n#000,2\n#ggg,3\n", "row 4: '#ggg' is not a color"),
        ("x,rating,split\n1,1,train\n2,2,tset\n", "row 3, column split: 'tset'"),
        ("name,rating\nfoo,1\n", "Add a column of image files"),
        ("x,rating\n1,1\n2,2\n", "too few rows: 2"),
        ("x,rating\n" + "".join(f"{n},3\n" for n in range(12)), "column rating is constant"),
        ("group,x,rating\n" + "".join(f"a,{row}\n" for row in ROWS.split()), "too few groups: 1"),
    ],
)
def test_invalid_table_raises_descriptive_error(read_csv_text, text, message):
    with pytest.raises(HarmonizeError, match=message):
        fit_models(read_csv_text(text), Recipe())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"models": "linear,magic"}, "magic: no such model"),
        ({"models": "equation37"}, "16 color features"),
        ({"pca": 2}, "--pca 1 or less"),
        ({"folds": 1}, "folds=1 is out of range; expected 2"),
        ({"folds": True}, "must be a number"),
        ({"threshold": 4}, "from 0 to 4"),
        ({"fold": 3}, "no setting fold"),
    ],
)
def test_invalid_recipe_is_rejected(read_csv_text, settings, message):
    with pytest.raises(HarmonizeError, match=message):
        fit_models(read_csv_text("x,rating\n" + ROWS), Recipe().override(**settings))


@pytest.mark.parametrize("name", ["harmony-features", "fsim-grnn", "factor-analysis-gep"])
def test_each_paper_has_a_recipe(name):
    assert Recipe.from_name(name).models
