from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from harmonize.evaluation.study.rating_log import RatingLog
from harmonize.evaluation.study.site import StudySite
from harmonize.evaluation.study.trials import create_trials, find_results
from harmonize.reporting.server import serve_routes


@pytest.fixture
def directories(tmp_path, read_demo_image):
    """Six inputs, and two methods whose files differ in format and name the method in metadata."""
    for name in ("inputs", "faithful", "garish"):
        (tmp_path / name).mkdir()
    for index in range(6):
        crop = read_demo_image("coffee")[::4, ::4][5 * index :, 9 * index :][:48, :64]
        Image.fromarray(crop).save(tmp_path / f"inputs/{index}.png")
        text = PngImagePlugin.PngInfo()
        text.add_text("Software", "faithful")
        Image.fromarray(crop).save(tmp_path / f"faithful/{index}.png", pnginfo=text)
        garish = Image.fromarray(np.roll(crop, 1, 2) // 64 * 64)
        garish.save(tmp_path / f"garish/{index}.jpg", comment="garish")
    return tmp_path / "inputs", {name: tmp_path / name for name in ("faithful", "garish")}


@pytest.fixture
def trials(directories):
    return list(create_trials(find_results(*directories)[0]))


@pytest.fixture
def table_path(tmp_path):
    return tmp_path / "study/ratings.csv"


@pytest.fixture
def start_server(trials, table_path):
    """Starts a new server, whose only state is the table on disk."""

    @contextmanager
    def serve_study():
        with RatingLog(table_path) as log:
            routes = StudySite(trials, log, 0).create_routes()
            with serve_routes(routes, "harmonize.evaluation.study") as url:
                yield url

    return serve_study
