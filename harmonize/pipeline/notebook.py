"""The before-and-after HTML of a `Result` in a notebook."""

from collections.abc import Sequence
from typing import Any

from harmonize.pipeline.adapters import adapt_input
from harmonize.pipeline.preview import embed_preview
from harmonize.reporting import pages

MAX_ROWS, PREVIEW_SIZE = 8, 640


def render_before_after(inputs: Sequence[Any], outputs: Sequence[Any], captions: list[str]) -> str:
    previews = (map(_embed_image, images) for images in (inputs, outputs))
    rows = zip(*previews, captions[:MAX_ROWS], strict=False)
    return pages.render_template("pipeline/notebook.html", rows=rows, more=len(captions) - MAX_ROWS)


def _embed_image(image: Any) -> str:
    return embed_preview(adapt_input(image)[0][0], PREVIEW_SIZE)
