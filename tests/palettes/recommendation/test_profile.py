import pytest
from numpy.testing import assert_allclose

from harmonize.errors import HarmonizeError
from harmonize.palettes.fuzzy import NAMES
from harmonize.palettes.recommendation.profile import read_profile

CANONICAL_YAML = "blue: 0.75\nnavy: 0.25\nlight gray: 1\n"


@pytest.fixture
def profile_reader(tmp_path):
    def read_text(text, suffix=".yaml"):
        (tmp_path / f"me{suffix}").write_bytes(text.encode())
        return read_profile(tmp_path / f"me{suffix}")

    return read_text


def test_narrowest_phrase_takes_precedence_and_default_is_neutral(profile_reader):
    ratings = dict(zip(NAMES, profile_reader(CANONICAL_YAML).ratings, strict=True))
    names = ("light muted azure", "dark muted blue", "light gray", "gray", "dark muted red")
    assert [ratings[name] for name in names] == [0.75, 0.25, 1, 0.5, 0.5]


@pytest.mark.parametrize(
    ("text", "suffix"),
    [
        (
            "\ufeff# Me\r\nNavy : 25 %\r\n\r\nLight-Grey: Love\r\nBLUE: 0,75  # most days\r\n",
            ".yml",
        ),
        ("Colours:\n  - blue: 3/4\n  - navy: dislike\n  - '#c0c0c0': 5 out of 5\n", ".yaml"),
        ("My colors\n\nColour;Score\nblue;0,75\nred;\n navy ;25%\nlight_gray;1\n", ".csv"),
    ],
)
def test_profile_syntax_variants_are_equivalent(profile_reader, text, suffix):
    assert_allclose(profile_reader(text, suffix).ratings, profile_reader(CANONICAL_YAML).ratings)


def test_kind_weight_overrides_slot_weight(profile_reader):
    profile = profile_reader(f"{CANONICAL_YAML}weights:\n  Accessories: 0.1\n  hats: 60%\n")
    assert [*map(profile.get_weight, ("hat", "belt", "skirt"))] == [0.6, 0.1, 0.75]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("red: 4", "red: 4 is not a fraction"),
        ("red: 0/0", "is not a fraction"),
        ("red:", "an empty value is not a fraction"),
        ("blue: 1\n#ff0000: 0.2", "parses #ff0000 as a comment"),
        ("yelow: 1", "Did you mean 'yellow'"),
        ("colors: red", "must contain"),
        ("weights: {hat: 1}", "rates no colors"),
        ("red: 1\nweights: {hut: 1}", "not a garment kind"),
        ("red: 1\nweights: {hat: 0}", "above 0"),
    ],
)
def test_invalid_profile_error_names_cause(profile_reader, text, message):
    with pytest.raises(HarmonizeError, match=f"me.yaml: .*{message}"):
        profile_reader(text)
