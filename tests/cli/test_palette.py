import json
import shutil
import signal
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from harmonize import media
from harmonize.palettes.files import read_colors
from harmonize.palettes.library import load_library
from harmonize.storage.tables import read_table

FORMATS = Path(__file__).parents[1] / "formats"
LIBRARY, INDEX = FORMATS / "library-1.palettes", FORMATS / "index-1.index"


def parse_records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def write_striped_image(name, *colors):
    """Write an image of vertical stripes of equal width."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.uint8([colors]).repeat(32, 0).repeat(16, 1)).save(name)


@pytest.fixture
def look_images(run_cli):
    for n in range(3):
        write_striped_image(f"looks/Sea/{n}.png", (20, 30, 100 + n), (250, 250, 250))
    write_striped_image("looks/night/3.png", (200, 20, 30), (10, 10, 10))


class ParsedPage(HTMLParser):
    def __init__(self, name):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(Path(name).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags += [tag, *dict(attributes)]

    def handle_data(self, data):
        self.text += data


def test_extract_prints_and_writes_palette_without_overwriting(run_cli, demo):
    arguments = "palette", "extract", demo / "poster.png", "-n", 3, "-o", "a.gpl", "-o", "a.json"
    first = run_cli(*arguments).stdout.splitlines()[1].split()
    assert (first[0], first[-1]) == ("#1d3f8f", "blue")
    assert len(read_colors(Path("a.gpl"))) == 3
    assert "--overwrite" in run_cli(*arguments, status=2).stderr
    write_striped_image("own.png", (1, 2, 3))
    assert run_cli("palette", "extract", "own.png", "-o", "own.png", "--overwrite", status=2)


@pytest.mark.parametrize("command", ["extract", "mine", "index"])
@pytest.mark.parametrize("directory", ["one", "masks"])
def test_image_in_input_directory_is_not_overwritten(run_cli, command, directory):
    for name in ("one/logo.png", "masks/logo.png"):
        write_striped_image(name, (255, 255, 255))
    options = "--mask", "masks", "-o", f"{directory}/logo.png", "--overwrite"
    assert "replace an input" in run_cli("palette", command, "one", *options, status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "output"),
    [
        (("extract", "-o"), "one/notes.json"),
        (("extract", "--mask", "masks", "-o"), "masks/notes.json"),
        (("mine", "-o"), "one/notes"),
        (("mine", "-o", "library", "--page"), "one/notes.html"),
        (("index", "--mask", "masks", "-o"), "masks/notes"),
        (("rank", "-l", LIBRARY, "--region", "whole", "-o"), "one/notes.csv"),
    ],
)
def test_only_recorded_outputs_in_input_directories_are_overwritten(run_cli, arguments, output):
    for name in ("one/logo.png", "masks/logo.png"):
        write_striped_image(name, (255, 255, 255))
    command = "palette", arguments[0], "one", *arguments[1:], output, "--overwrite"
    Path(output).write_text("original")
    assert output in run_cli(*command, status=2).stderr
    assert Path(output).read_text() == "original"
    Path(output).unlink()
    run_cli(*command)
    run_cli(*command)


def test_extract_uses_only_opaque_unmasked_pixels(run_cli):
    write_striped_image("cut.png", (255, 0, 0, 0), (0, 255, 0, 255), (0, 0, 255, 255))
    write_striped_image("mask.png", (255, 255, 255), (255, 255, 255), (0, 0, 0))
    write_striped_image("none.png", (0, 0, 0), (0, 0, 0), (0, 0, 0))

    def extract_hex_colors(*options):
        (record,) = parse_records(run_cli("palette", "extract", "cut.png", "--json", *options))
        return {color["hex"] for color in record["colors"]}

    assert (extract_hex_colors(), extract_hex_colors("--mask", "mask.png")) == (
        {"#00ff00", "#0000ff"},
        {"#00ff00"},
    )
    assert (
        "masked out"
        in run_cli("palette", "extract", "cut.png", "--mask", "none.png", status=1).stderr
    )


def test_clothes_region_increases_orange_share_of_astronaut(run_cli, demo):
    def measure_orange_share(region):
        result = run_cli("palette", "extract", demo / "astronaut.jpg", "--region", region, "--json")
        colors = parse_records(result)[0]["colors"]
        return sum(c["share"] for c in colors if c["name"].endswith(("red", "orange")))

    assert measure_orange_share("clothes") > measure_orange_share("whole") + 0.1


@pytest.mark.usefixtures("look_images")
def test_mine_reads_tags_and_continues_after_corrupt_image(run_cli):
    Path("looks/broken.jpg").write_text("no image")
    Path("tags.csv").write_text("File;Style\nNIGHT\\3.png;Bold, retro\n0;calm\n")
    result = run_cli(
        "palette", "mine", "looks", "-o", "lib", "--tags", "tags.csv", "--json", status=1
    )
    sea, night = parse_records(result)
    assert "broken.jpg" in result.stderr
    assert (sea["support"], set(sea["tags"])) == (0.75, {"sea", "calm"})
    assert (night["examples"], night["tags"]) == (["night/3.png"], ["bold", "night", "retro"])
    assert parse_records(run_cli("palette", "show", "lib", "--json")) == [sea, night]


@pytest.mark.usefixtures("look_images")
def test_add_reads_only_new_images_and_deduplicates(run_cli, monkeypatch):
    run_cli("palette", "mine", "looks", "-o", "lib", "--min-support", 0.3)
    assert "--add" in run_cli("palette", "mine", "looks", "-o", "lib", status=2).stderr
    write_striped_image("looks/night/4.png", (205, 20, 30), (10, 10, 10))
    write_striped_image("looks/odd.png", (0, 255, 0))
    read_names, original = [], media.read
    monkeypatch.setattr(
        media, "read", lambda path, *a: read_names.append(path.name) or original(path, *a)
    )
    added = parse_records(
        run_cli("palette", "mine", "looks", "looks/Sea", "-o", "lib", "--add", "--json")
    )
    assert sorted(read_names) == ["4.png", "odd.png"]
    assert [group["count"] for group in added] == [3, 2]
    rebuilt = run_cli("palette", "mine", "looks", "-o", "anew", "--min-support", 0.3, "--json")
    assert added == parse_records(rebuilt)


@pytest.mark.usefixtures("look_images")
def test_add_drops_only_images_removed_from_given_directories(run_cli):
    write_striped_image("looks-2/old.png", (0, 255, 0))
    run_cli("palette", "mine", "looks", "looks-2", "-o", "lib")
    shutil.rmtree("looks-2")
    Path("looks/Sea/0.png").unlink()
    Path("looks/Sea/1.png").rename("looks/Sea/one.png")
    run_cli("palette", "mine", "looks", "-o", "lib", "--add")
    names = set(load_library(Path("lib")).collection.names)
    assert names == {"old.png", "Sea/one.png", "Sea/2.png", "night/3.png"}


def test_errors_name_unknown_kind_and_duplicate_rating(run_cli):
    rank_command = "palette", "rank", INDEX, "-l", LIBRARY
    assert "shoes" in run_cli(*rank_command, "--kind", "shoos", status=2).stderr
    Path("me.yaml").write_text("navy: love\nred: like\nNavy: hate\n")
    assert (
        "twice, in lines 1 and 3" in run_cli(*rank_command, "--profile", "me.yaml", status=2).stderr
    )
    Path("me.yaml").write_text("colors:\n- navy: love\n- navy: hate\n")
    assert (
        "two different ratings" in run_cli(*rank_command, "--profile", "me.yaml", status=2).stderr
    )


def test_interrupted_run_resumes_with_add_and_keeps_complete_library(run_cli, monkeypatch):
    for n in range(200):
        write_striped_image(f"many/{n}.png", (n, 0, 0))
    original = media.read

    def read_and_interrupt(path, *arguments):
        if path.name == "0.png":
            signal.raise_signal(signal.SIGINT)
        return original(path, *arguments)

    shutil.copy(LIBRARY, "old")
    monkeypatch.setattr("torch.get_num_threads", lambda: 1)
    with monkeypatch.context() as patch:
        patch.setattr(media, "read", read_and_interrupt)
        run_cli("palette", "mine", "many", "-o", "old", "--overwrite", status=130)
        run_cli("palette", "mine", "many", "-o", "lib", status=130)
    assert Path("old").read_bytes() == LIBRARY.read_bytes()
    assert 0 < len(load_library(Path("lib")).collection) < 200
    run_cli("palette", "mine", "many", "-o", "lib", "--add")
    assert len(load_library(Path("lib")).collection) == 200


@pytest.mark.usefixtures("look_images")
def test_library_paths_are_relative_and_missing_images_are_tolerated(run_cli):
    run_cli("palette", "mine", "looks", "-o", "lib")
    Path("moved").mkdir()
    for name in ("looks", "lib"):
        shutil.move(name, "moved")
    Path("moved/looks/night/3.png").unlink()
    run_cli("palette", "show", "moved/lib", "-o", "page.html")
    assert ParsedPage("page.html").tags.count("img") == 3


def test_names_and_tags_are_escaped_in_html_and_csv(run_cli):
    name, tag = '=1+1"><script onload=x>.png', "<b onclick='x'>"
    write_striped_image(f"shop/{tag}/{name}", (200, 20, 30))
    write_striped_image(f"shop/{name}", (20, 20, 200))
    run_cli("palette", "mine", "shop", "-o", "lib", "--page", "library.html")
    outputs = "-o", "ranking.html", "-o", "ranking.csv"
    run_cli("palette", "rank", "shop", "-l", "lib", "--region", "whole", *outputs)
    for page in map(ParsedPage, ("library.html", "ranking.html")):
        assert name in page.text
        assert tag in page.text
        assert not {"script", "b", "onload", "onclick"} & set(page.tags)
    assert name in list(read_table(Path("ranking.csv"))["item"])
    assert "\"'=1+1" in Path("ranking.csv").read_text()


def test_with_option_accepts_image_item_or_colors(run_cli):
    write_striped_image("mine.png", (32, 43, 80))
    rankings = [
        parse_records(run_cli("palette", "rank", INDEX, "-l", LIBRARY, "--with", worn, "--json"))
        for worn in ("pants=mine.png", "Navy Pants", "jeans=#202b50", "#202b50 skirt")
    ]
    assert all(ranking == rankings[0] for ranking in rankings)
    assert {record["item"] for record in rankings[0][:2]} == {"white shirt", "brown boots"}
    assert (
        "no image"
        in run_cli("palette", "rank", INDEX, "-l", LIBRARY, "--with", "a.jpg", status=2).stderr
    )


def test_index_and_table_give_same_ranking(run_cli, demo):
    table, profile = demo / "tables/wardrobe.csv", demo / "tables/simulated-taste.yaml"
    run_cli("palette", "index", table, "-o", "index")
    options = "-l", LIBRARY, "--profile", profile, "--with", "olive pants", "--top", 5, "--json"
    ranked = parse_records(run_cli("palette", "rank", "index", *options))
    assert ranked == parse_records(run_cli("palette", "rank", table, *options))
    assert len(ranked) == 5
    for record in ranked:
        assert record["score"] == pytest.approx(
            (record["harmony"] + record["liking"]) / 2, abs=1e-3
        )


def test_precision_and_recall_for_single_and_multiple_queries(run_cli):
    Path("one.csv").write_text("Item\nWhite shirt\npurple skirt\nbrown boots\n")
    Path("two.csv").write_text(
        "query,item,relevant\nnavy pants,white shirt,Yes\nnavy pants,brown boots,no\n"
        "navy pants + white shirt,brown boots,1\nnavy pants + white shirt,purple skirt,x\n"
    )
    rank_command = "palette", "rank", INDEX, "-l", LIBRARY, "--top", 2, "--json", "--relevance"
    single_query = parse_records(run_cli(*rank_command, "one.csv", "--with", "navy pants"))[-1]
    assert (single_query["precision"], single_query["recall"]) == (1, pytest.approx(2 / 3))
    per_query = [
        (record["precision"], record["recall"])
        for record in parse_records(run_cli(*rank_command, "two.csv"))
    ]
    assert per_query == [(0.5, 1), (0.5, 0.5), (0.5, 0.75)]
    Path("one.csv").write_text("item\nwhite shrit\n")
    assert "row 2" in run_cli(*rank_command, "one.csv", status=2).stderr


def test_ranking_index_imports_neither_torch_nor_pandas(build_command):
    arguments = build_command("palette", "rank", INDEX, "-l", LIBRARY, "--with", "navy")
    result = subprocess.run(
        [sys.executable, "-Ximporttime", *arguments[1:]], capture_output=True, check=True
    )
    imported = {line.split()[-1] for line in result.stderr.splitlines()}
    assert b"numpy" in imported
    assert not {b"torch", b"pandas"} & imported
