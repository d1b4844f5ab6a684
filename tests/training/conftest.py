import pytest
from PIL import Image


@pytest.fixture
def image_directory(read_demo_image, tmp_path):
    """`tmp_path / "images"`, with two small images."""
    (directory := tmp_path / "images").mkdir()
    for name in ("coffee", "poster"):
        Image.fromarray(read_demo_image(name)[::8, ::8]).save(directory / f"{name}.png")
    return directory
