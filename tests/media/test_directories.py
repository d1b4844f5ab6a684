"""Finding images and planning their outputs."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harmonize.errors import HarmonizeError
from harmonize.media import Job, find_images, plan_jobs, read, scan_directories


def create_files(directory, *names):
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).touch()
    return [directory / name for name in names]


def map_sources_to_targets(jobs, root):
    return {
        job.source.relative_to(root).as_posix(): job.target.relative_to(root / "out").as_posix()
        for job in jobs
    }


def test_images_are_found_and_the_rest_is_skipped(tmp_path):
    images = create_files(tmp_path, "B.JPG", "a [1],x=é.png", "sub/deep/c.Tiff")
    create_files(
        tmp_path, "B.xmp", "B.JPG.json", "._B.JPG", ".cache/d.png", "Thumbs.db", "out/e.png"
    )
    assert find_images(tmp_path, exclude=tmp_path / "sub/../out") == sorted(images)


def test_videos_are_planned_but_are_not_found_as_images(tmp_path):
    image, *_ = create_files(tmp_path, "a.png", "a.MOV", "sub/b.mts", "code.ts")
    assert find_images(tmp_path) == [image]
    assert list(map_sources_to_targets(plan_jobs([tmp_path], tmp_path / "out"), tmp_path)) == [
        "a.MOV",
        "a.png",
        "sub/b.mts",
    ]


@pytest.mark.parametrize(
    ("format", "names"), [("jpg", ["a.mov", "a.jpg"]), ("mkv", ["a.mkv", "a.png"])]
)
def test_format_applies_only_to_its_media_type(tmp_path, format, names):
    create_files(tmp_path, "a.mov", "a.png")
    assert [job.target.name for job in plan_jobs([tmp_path], tmp_path / "out", format)] == names


@pytest.mark.parametrize(("name", "format"), [("a.mov", "png"), ("a.png", "mp4")])
def test_format_that_converts_nothing_is_refused(tmp_path, name, format):
    with pytest.raises(HarmonizeError, match=f"cannot be written as {format}"):
        plan_jobs(create_files(tmp_path, name), tmp_path / "out", format)


def test_skipped_suffixes_are_counted(tmp_path):
    create_files(tmp_path, ".harmonize-outputs")
    assert scan_directories([tmp_path]).describe_skipped() is None
    create_files(tmp_path, "out/old.psd")
    raw, *_ = create_files(tmp_path, "a.CR3", "sub/b.cr3", "c.psd")
    assert "2 .cr3, 1 .psd" in scan_directories([tmp_path], tmp_path / "out").describe_skipped()
    with pytest.raises(HarmonizeError, match=r"no images or videos found; skipped 2 \.cr3"):
        plan_jobs([tmp_path], tmp_path / "out")
    with pytest.raises(HarmonizeError, match="camera RAW"):
        read(raw)


def test_one_directory_is_mirrored(tmp_path):
    (source,) = create_files(tmp_path, "in/sub/a.PNG")
    expected = Job(source, tmp_path / "out/sub/a.PNG", Path("sub/a.PNG"))
    assert plan_jobs([tmp_path / "in"], tmp_path / "out") == [expected]


def test_several_directories_keep_their_names(tmp_path):
    create_files(tmp_path, "x/a.png", "y/a.png", "a.png")
    jobs = plan_jobs(
        [tmp_path / "x", tmp_path / "y", tmp_path / "a.png"], tmp_path / "out", ".WebP"
    )
    assert map_sources_to_targets(jobs, tmp_path) == {
        "x/a.png": "x/a.webp",
        "y/a.png": "y/a.webp",
        "a.png": "a.webp",
    }


def test_converted_file_gets_an_alternative_name(tmp_path):
    create_files(tmp_path, "a.bmp", "a.jpg", "a.png", "a-png.jpg")
    assert map_sources_to_targets(plan_jobs([tmp_path], tmp_path / "out", "jpg"), tmp_path) == {
        "a.jpg": "a.jpg",
        "a-png.jpg": "a-png.jpg",
        "a.bmp": "a-bmp.jpg",
        "a.png": "a-2.jpg",
    }


FILE_NAMES = st.builds(
    "{}/{}.{}".format,
    st.sampled_from(["x", "y"]),
    st.sampled_from(["a", "A", "a-2", "a-png", "\u00e9", "e\u0301"]),
    st.sampled_from(["jpg", "JPG", "png"]),
)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(FILE_NAMES, min_size=1, max_size=12, unique=True), st.sampled_from([None, "jpg"]))
def test_targets_never_collide_in_any_order(tmp_path_factory, names, format):
    root = tmp_path_factory.getbasetemp() / "planned"
    files = [root / name for name in names]
    targets = map_sources_to_targets(plan_jobs(files, root / "out", format), root)
    assert len({name.lower().replace("e\u0301", "\u00e9") for name in targets.values()}) == len(
        names
    )
    assert targets == map_sources_to_targets(plan_jobs(files[::-1], root / "out", format), root)


def test_file_given_twice_is_processed_once(tmp_path):
    (file,) = create_files(tmp_path, "in/a.png")
    (tmp_path / "link.png").symlink_to(file)
    inputs = [file, tmp_path / "in", tmp_path / "in/../in/a.png", tmp_path / "link.png"]
    assert [job.source for job in plan_jobs(inputs, tmp_path / "out")] == [file]


def test_output_directory_inside_the_input_is_not_read_again(tmp_path):
    create_files(tmp_path, "a.png", "out/a.png")
    assert map_sources_to_targets(plan_jobs([tmp_path], tmp_path / "out"), tmp_path) == {
        "a.png": "a.png"
    }


@pytest.mark.parametrize("output_name", ["in", "link"])
def test_input_is_never_a_target(tmp_path, output_name):
    create_files(tmp_path, "in/a.png")
    (tmp_path / "link").symlink_to(tmp_path / "in")
    with pytest.raises(HarmonizeError, match="would replace an input"):
        plan_jobs([tmp_path / "in"], tmp_path / output_name)


def test_missing_file_fails_alone(tmp_path):
    missing, _ = plan_jobs(
        [tmp_path / "gone.png", *create_files(tmp_path, "a.png")], tmp_path / "out"
    )
    with pytest.raises(HarmonizeError, match="no such file"):
        read(missing.source)


@pytest.mark.parametrize(("format", "cause"), [("psd", "unknown format"), (None, "no images")])
def test_unknown_format_and_empty_input_are_refused(tmp_path, format, cause):
    with pytest.raises(HarmonizeError, match=cause):
        plan_jobs([tmp_path], tmp_path / "out", format)
