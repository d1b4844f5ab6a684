import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.color import rgb2lab

from harmonize import HarmonizeError
from harmonize.ratings.features.theme import compute_theme_features, get_feature_names, parse_theme

THEMES = st.lists(st.tuples(*[st.sampled_from([0, 40, 128, 255])] * 3), min_size=1, max_size=9)


def test_feature_names_match_columns():
    theme = parse_theme("#264653, #2a9d8f; e9c46a #F4A261,#e76f51")
    actual = dict(zip(get_feature_names(), compute_theme_features([theme])[0], strict=True))
    lab = rgb2lab(np.array(theme) / 255)
    assert len(actual) == len(get_feature_names())
    assert actual["lightness: color 2"] == pytest.approx(lab[1, 0], abs=0.02)
    assert actual["lightness: sorted 5"] == pytest.approx(lab[:, 0].max(), abs=0.02)
    assert actual["color steps: step 1"] == pytest.approx(np.linalg.norm(lab[1] - lab[0]), abs=0.05)


@settings(max_examples=15)
@given(st.lists(THEMES, min_size=1, max_size=3))
def test_features_are_finite_and_batch_independent(themes):
    batched = compute_theme_features(themes)
    assert np.isfinite(batched).all()
    np.testing.assert_allclose(batched[-1], compute_theme_features(themes[-1:])[0], atol=1e-6)


@pytest.mark.parametrize("text", ["", "#12345g", "#fff," * 65])
def test_invalid_theme_is_rejected(text):
    with pytest.raises(HarmonizeError):
        parse_theme(text)
