"""Every count in a ranking's terminal output, table and page is recomputed from the raw looks."""

import csv
import re
from collections import defaultdict
from itertools import combinations
from pathlib import Path

import pytest
from PIL import ImageColor

from harmonize.palettes import fuzzy
from harmonize.palettes.collection import Collection
from harmonize.palettes.recommendation.color_words import (
    COMMON_NAMES,
    get_common_name,
    match_fuzzy_colors,
)
from harmonize.palettes.recommendation.reasons import count_name_pairs

PAIR_REASON = re.compile(
    r"(\w[\w ]*) \((#\w{6})\) with ([\w ]+) \((#\w{6})\) (?:raises|lowers) harmony"
    r"(, by estimate only)?; (\d+) of the (\d+) mined looks"
)


def hex_to_name(text):
    return get_common_name(ImageColor.getrgb(text))


def count_looks(looks, first, second):
    return sum(any({*pair} == {first, second} for pair in combinations(look, 2)) for look in looks)


@pytest.fixture
def raw_looks(run_cli, demo):
    """The color names of each demo look. Also mines the looks into `library`."""
    table, looks = demo / "tables/simulated-looks.csv", defaultdict(list)
    run_cli("palette", "mine", table, "-o", "library")
    for row in csv.DictReader(table.read_text().splitlines()):
        looks[row["look"]].append(hex_to_name(row["color"]))
    return list(looks.values())


def test_printed_counts_equal_counts_in_raw_looks(run_cli, demo, raw_looks):
    counts = []
    for worn in ("navy pants", "black dress", "brown boots", "bag=#8a2be2"):
        options = "--with", worn, "--top", 99, "-o", "a.html", "-o", "a.csv", "--overwrite"
        result = run_cli("palette", "rank", demo / "tables/wardrobe.csv", "-l", "library", *options)
        page = re.sub(r"<style>.*</style>|<[^>]*>", "\n", Path("a.html").read_text(), flags=re.S)
        for text in (result.stdout, page, Path("a.csv").read_text()):
            assert not re.search("%|times", text)
            matches = PAIR_REASON.findall(text)
            assert len(matches) == text.count("mined looks pair") > 0
            for label, first, second_name, second, estimate, count, total in matches:
                names = hex_to_name(first), hex_to_name(second)
                assert label.lower().endswith(names[0])
                assert second_name == names[1]
                assert (int(count), int(total)) == (count_looks(raw_looks, *names), len(raw_looks))
                assert bool(estimate) == (count == "0")
                counts.append(int(count))
    assert min(counts) == 0 < max(counts)


@pytest.mark.usefixtures("raw_looks")
def test_page_and_terminal_show_swatches_and_common_names(run_cli, monkeypatch):
    Path("shop.csv").write_text("name,kind,color\nboots,boots,#6b4a32\n")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLORTERM", "truecolor")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    options = "-l", "library", "--with", "pants=#5f6337", "-o", "a.html"
    terminal = run_cli("palette", "rank", "shop.csv", *options).stdout
    page = Path("a.html").read_text()
    reason = re.search(r"<li>(.*?)Brown \(#6b4a32\) with olive \(#5f6337\)", page, re.S)
    assert re.findall(r"background: (#\w+)", reason[1]) == ["#6b4a32", "#5f6337"]
    assert not re.search("muted|saturated|grayish", page + terminal)
    assert "48;2;95;99;55" in terminal


def test_each_look_counts_once_and_pairs_span_pieces_unless_there_is_one(look_factory):
    looks = [
        look_factory(hat="#000", shirt="#111", pants="#0a0a0a"),
        look_factory(shirt="#000 #fff", pants="#f00"),
        look_factory(dress="#fff #f00"),
        look_factory(dress="#000"),
    ]
    assert count_name_pairs(Collection.from_items(looks)) == {
        frozenset({"black"}): 1,
        frozenset({"black", "red"}): 1,
        frozenset({"white", "red"}): 2,
    }


@pytest.mark.parametrize(
    ("css", "expected"),
    [
        ("saddlebrown", "brown"),
        ("sienna", "brown"),
        ("navy", "navy"),
        ("olive", "olive"),
        ("teal", "teal"),
        ("maroon", "burgundy"),
        ("hotpink", "pink"),
        ("steelblue", "blue"),
        ("skyblue", "light blue"),
        ("indigo", "dark purple"),
        ("orange", "orange"),
        ("silver", "light gray"),
    ],
)
def test_css_colors_get_common_names(css, expected):
    assert hex_to_name(css) == expected


def test_every_common_name_selects_its_fuzzy_color_as_a_query():
    assert len(COMMON_NAMES) == len(fuzzy.NAMES)
    assert all(match_fuzzy_colors(name)[index] for index, name in enumerate(COMMON_NAMES))
