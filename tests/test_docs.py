"""The examples in the docs, run page by page in a directory that has a copy of `demo`.

A `python` or `yaml` block that starts with a file's name in a comment is that file. Other `python`
blocks and all `sh` blocks are run. A `text` block needs a GPU, a cluster or data of one's own, so
its commands are only parsed.
"""

import inspect
import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
from itertools import chain
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
parametrize_pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def list_code_blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def parse_commands(block):
    lines = block.replace("\\\n", " ").splitlines()
    return filter(None, (shlex.split(line, comments=True) for line in lines))


def request_page(url, show):
    """Request the page once, instead of waiting for Ctrl-C."""
    assert b"<html" in build_opener(ProxyHandler({})).open(url).read()


@pytest.fixture
def run_shell(run_cli, demo, tmp_path, monkeypatch):
    shutil.copytree(demo, tmp_path / "demo")
    monkeypatch.setattr(sys, "path", sys.path.copy())
    for name in ("studio", "study"):
        monkeypatch.setattr(f"harmonize.cli.{name}.announce_url", request_page)

    def run_command(program, *arguments):
        if program == "make":  # `make test` is what runs this
            recipe = ["make", "--dry-run", "--silent", *arguments]
            for line in parse_commands(subprocess.check_output(recipe, cwd=ROOT, text=True)):
                if line[0] == ".venv/bin/harmonize":
                    run_cli(*line[1:])
        else:
            assert program == "harmonize"
            expanded = (Path().glob(x) if "*" in x else [x] for x in arguments)
            run_cli(*chain.from_iterable(expanded))

    return run_command


@parametrize_pages
def test_examples_run(page, run_shell, run_cli):
    names = {}
    for language, block in list_code_blocks(page):
        if file := re.match(r"# (\S+\.(py|yaml))\n", block):
            Path(file[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(file[1]).write_text(block)
        elif language == "python":
            exec(block, names)
        elif language == "sh":
            for arguments in parse_commands(block):
                run_shell(*arguments)
        else:
            assert language == "text"
            for arguments in (
                arguments for arguments in parse_commands(block) if "harmonize" in arguments
            ):
                arguments = arguments[arguments.index("harmonize") + 1 :]
                run_cli(
                    *arguments,
                    *(["--cfg", "job"] if arguments[0].startswith("train") else ["--help"]),
                )


@parametrize_pages
def test_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", x).replace(" ", "-") for x in headings]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


def test_the_api_reference_names_what_exists():
    entries = re.findall(r"`(harmonize\.[\w.]+)(?:\((.*?)\))?`", (ROOT / "docs/api.md").read_text())
    assert len(entries) > 25
    for name, arguments in entries:
        target = pkgutil.resolve_name(name)
        if listed := re.findall(r"\w+", arguments):
            parameters = [x for x in inspect.signature(target).parameters if x != "self"]
            assert parameters[: len(listed)] == listed, name
