import pytest

from harmonize import HarmonizeError
from harmonize.harmony.mode import load_mode


@pytest.mark.parametrize(
    ("name", "sectors"),
    [
        ("monochromatic", [(0, 30)]),
        ("analogous", [(0, 90)]),
        ("Complementary", [(0, 30), (180, 30)]),
        ("split_complementary", [(0, 30), (150, 30), (210, 30)]),
        ("triadic", [(0, 30), (120, 30), (240, 30)]),
        ("square", [(0, 30), (90, 30), (180, 30), (270, 30)]),
        # Cohen-Or et al. give Matsuda's widths as 5%, 22%, 26% and 50% of the wheel.
        ("matsuda-small-i", [(0, 18)]),
        ("matsuda-V", [(0, 93.6)]),
        ("matsuda-L", [(0, 18), (90, 79.2)]),
        ("matsuda-I", [(0, 18), (180, 18)]),
        ("matsuda-T", [(0, 180)]),
        ("matsuda-Y", [(0, 93.6), (180, 18)]),
        ("matsuda-X", [(0, 93.6), (180, 93.6)]),
    ],
)
def test_named_modes_have_their_published_sectors(name, sectors):
    assert list(load_mode(name).sectors) == sectors


@pytest.mark.parametrize(
    "text",
    [
        b"sectors:\n  - {center: 0, width: 40}\n  - {center: 170, width: 20}\n",
        b"\xef\xbb\xbf# Ours\r\n\r\nsectors: [[0, 40], [170, '20']]\r\n",
        b"Sectors:\n- Center: 0\n  Width: 40\n- {center: 170, width: 20}\n",
    ],
)
def test_loads_a_custom_mode_file(tmp_path, text):
    (tmp_path / "brand.YAML").write_bytes(text)
    mode = load_mode(tmp_path / "brand.YAML")
    assert (mode.name, mode.sectors) == ("brand", ((0, 40), (170, 20)))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "sectors: []",
        "sectors: 3",
        "sectors: ['12']",
        "sectors: [{center: 0}]",
        "sectors: [[0, -5]]",
        "sectors: [[.nan, 5]]",
        "sectors: [[0, 30",
        "sectors: !!python/object/apply:os.getcwd []",
    ],
)
def test_invalid_file_raises_a_one_line_error_with_its_path(tmp_path, text):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(HarmonizeError, match=r"^\S*bad\.yaml: [^\n]*$"):
        load_mode(tmp_path / "bad.yaml")
