import shlex
import shutil
from pathlib import Path

import httpx
import pytest

from harmonize.reporting.server import serve_routes
from harmonize.studio.file_registry import FileRegistry
from harmonize.studio.site import StudioSite


@pytest.fixture
def input_directory(tmp_path, demo, monkeypatch):
    """A relative directory with one image, whose name contains shell metacharacters."""
    monkeypatch.chdir(tmp_path)
    (directory := Path("-photos")).mkdir()
    shutil.copy(demo / "astronaut.jpg", directory / "it's $HOME <b> & é.jpg")
    return directory


@pytest.fixture
def site(input_directory, harmonizer, tmp_path_factory):
    registry = FileRegistry(input_directory, Path("out"), tmp_path_factory.mktemp("uploads"))
    return StudioSite(registry, harmonizer.pipeline)


@pytest.fixture
def url(site):
    with serve_routes(site.build_routes(), "harmonize.studio") as url:
        yield url


@pytest.fixture
def client(url):
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture
def run_exported_command(run_cli):
    """A function that runs an exported command and returns the path of its output."""

    def run_command(command):
        program, *arguments = shlex.split(command)
        assert program == "harmonize"
        run_cli(*arguments)
        (result,) = filter(Path.is_file, Path("out").glob("[!.]*"))
        return result

    return run_command
