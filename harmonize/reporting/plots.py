"""Plots for pages."""

import io
from collections.abc import Callable

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from harmonize.reporting.pages import encode_data_uri


def render_plot(draw: Callable[[Axes], object], width: float = 6.4, height: float = 4.0) -> str:
    """Call `draw` on axes of `width` x `height` inches, and return an SVG data URI."""
    # A label such as "$ spent $" is not math text. A fixed salt makes the SVG deterministic.
    with matplotlib.rc_context({"text.parse_math": False, "svg.hashsalt": "harmonize"}):
        figure = Figure((width, height), layout="constrained")
        axes = figure.subplots()
        axes.spines[["top", "right"]].set_visible(False)
        draw(axes)
        figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
    return encode_data_uri(svg.getvalue(), "image/svg+xml")
