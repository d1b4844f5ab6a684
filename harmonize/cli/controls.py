"""The recoloring options that `apply` and `look` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from harmonize import settings as default
from harmonize.harmony.mode import load_named_modes

if TYPE_CHECKING:
    from harmonize.pipeline.core import Pipeline

Mode = Annotated[
    str,
    Option(
        help="auto, monochromatic, analogous, complementary, split-complementary, triadic, "
        "square, tetradic, dyad, analogous-complementary, one of matsuda-*, a YAML file, or "
        "centers and widths like 0:60,160:20.",
        autocompletion=lambda: [default.MODE, *load_named_modes()],
    ),
]
Anchor = Annotated[
    str, Option(help="The harmony's first hue: degrees of HSV hue, '#hex', dominant or auto.")
]
Strength = Annotated[
    float | None,
    Option(
        help="From 0 (no change) to 1.",
        show_default=f"{default.STRENGTH}; 1 with a palette, a map or a look",
    ),
]
Protect = Annotated[
    str,
    Option(
        help="What keeps its colors: skin,subject or skin or subject or none.",
        show_default=f"{','.join(default.PROTECT)}; none with a look",
    ),
]
Width = Annotated[
    str | None,
    Option(
        metavar="DEGREES",
        help="For all sectors, or one per sector: 40,20.",
        show_default="the mode's",
    ),
]
Neutral = Annotated[float, Option(help="From 0 to 1: how far low-chroma colors stay unchanged.")]
Saturation = Annotated[
    str | None,
    Option(metavar="FACTOR", help="From 0 to 2, for all sectors or one per sector: 1.2,0.8."),
]
Wheel = Annotated[
    str,
    Option(
        metavar="|".join(default.WHEELS),
        help="The hue scale of the mode: HSV, the painter's wheel, or CIECAM02.",
        autocompletion=lambda: default.WHEELS,
    ),
]
Palette = Annotated[
    str | None,
    Option(
        metavar="COLORS|FILE",
        help="Instead of a mode: CSS colors like '#0b5fff,orange', a palette file, an image, or a "
        "library from `palette mine`.",
    ),
]
Match = Annotated[
    str,
    Option(
        metavar="|".join(default.MATCHES),
        help="color changes lightness too, and holds contrast; hue keeps luminance and grays.",
        autocompletion=lambda: default.MATCHES,
    ),
]
Keep = Annotated[
    list[str] | None, Option(metavar="COLORS", help="Leave these colors unchanged: '#e30613'.")
]
Map = Annotated[
    list[str] | None,
    Option(metavar="OLD=NEW,...", help="Pin colors to results: '#e30613=#0b5fff'."),
]
Content = Annotated[
    str,
    Option(
        metavar="|".join(default.CONTENTS),
        help="Override the classifier of photos and graphics.",
        autocompletion=lambda: default.CONTENTS,
    ),
]

Weights = Annotated[Path | None, Option(help="Weights from `harmonize train`.")]
Correct = Annotated[bool, Option(help="Whether the network corrects the initial solution.")]
Attention = Annotated[str, Option(help="compact, paper, or a weights or YAML file of your own.")]
Basnet = Annotated[Path | None, Option(help="BASNet's weights, for --attention paper.")]
Bisenet = Annotated[Path | None, Option(help="BiSeNet V2's weights, likewise.")]


def load_pipeline(
    weights: Path | None,
    correct: bool,
    attention: str,
    basnet: Path | None,
    bisenet: Path | None,
    device: str,
) -> "Pipeline":
    from harmonize import Harmonizer
    from harmonize.attention.loading import load_attention

    paths = {name: path for name, path in (("basnet", basnet), ("bisenet", bisenet)) if path}
    return Harmonizer(weights, load_attention(attention, **paths), device, correct).pipeline
