import pytest

from harmonize import media
from harmonize.pipeline.files import FileProcessor
from harmonize.settings import Settings


@pytest.fixture
def process_video(harmonizer, tmp_path):
    """Return a function that recolors a video losslessly, which excludes encoder error."""

    def process_source(source, mask=None, **settings):
        (job,) = media.plan_jobs([source], tmp_path / "out")
        processor = FileProcessor(
            harmonizer.pipeline, Settings.from_options(**settings), lambda _: mask, "overwrite", 100
        )
        result = processor(job)
        assert result.status == "done", result.messages
        return result

    return process_source
