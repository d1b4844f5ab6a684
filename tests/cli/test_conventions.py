"""Conventions that all commands follow."""

import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
from typer.main import get_command

from harmonize.cli.app import app


def collect_leaf_commands(command, *path):
    if not hasattr(command, "commands"):
        return {path: command}
    groups = (collect_leaf_commands(child, *path, name) for name, child in command.commands.items())
    return {key: leaf for group in groups for key, leaf in group.items()}


COMMANDS = collect_leaf_commands(get_command(app))


@pytest.mark.parametrize("path", COMMANDS, ids=" ".join)
def test_help_has_an_example_that_parses(run_cli, path):
    example = re.search(r"Example: harmonize (.*?)\n\n", run_cli(*path, "--help").stdout, re.DOTALL)
    arguments = shlex.split(re.sub(r"-\n *", "-", example[1]))
    assert tuple(arguments[: len(path)]) == path
    run_cli(*arguments, "--help")


def test_an_option_has_one_short_name_and_every_result_can_be_json():
    aliases = defaultdict(set)
    for path, command in COMMANDS.items():
        options = [tuple(sorted(x.opts)) for x in command.params if x.opts[0].startswith("-")]
        assert ("--json",) in options or path == ("studio",), path
        for names in options:
            for name in names:
                aliases[name].add(names)
    assert [names for names in aliases.values() if len(names) > 1] == []


@pytest.mark.parametrize(
    "command_line",
    [
        "apply gone.jpg -o out",
        "look gone.jpg -o look.cube",
        "studio gone.jpg",
        "evaluate gone.jpg gone.jpg",
        "compare gone.csv -o out",
        "study --report gone.csv",
        "score gone.jpg",
        "ratings fit gone.csv",
        "ratings factors gone.csv",
        "palette extract gone.jpg",
        "palette mine gone.csv -o out.palettes",
        "palette show gone.palettes",
        "palette index gone.csv -o out.index",
        "palette rank gone.csv -l gone.palettes",
    ],
)
def test_a_missing_file_is_named_in_one_line_and_nothing_is_written(
    run_cli, tmp_path, command_line
):
    # Status 1 is for a failed file in a batch, and 2 for a command that cannot start.
    is_batch_command = command_line.startswith(("apply", "look", "score", "palette extract"))
    stderr = run_cli(*command_line.split(), status=1 if is_batch_command else 2).stderr
    assert len(re.findall(r"^error: \S*gone\.\w+: ", stderr, re.MULTILINE)) == 1, stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("command_line", "extra"),
    [("studio", "web"), ("ratings fit a.csv", "analysis"), ("apply a.mp4 -o out", "video")],
)
def test_a_missing_extra_gives_its_install_command(tmp_path, command_line, extra):
    (tmp_path / "a.mp4").write_bytes(b"a clip")
    script = (
        "import sys; from harmonize.errors import EXTRAS; from harmonize.cli import main;"
        "sys.modules.update(dict.fromkeys(sum(EXTRAS.values(), ()))); main()"
    )
    arguments = [sys.executable, "-c", script, *command_line.split()]
    process = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode
    assert f"pip install '.[{extra}]'" in process.stderr
    assert "Traceback" not in process.stderr


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [
        ("harmonize pal", "palette"),
        ("harmonize apply --tog", "--together"),
        ("harmonize look --mode tri", "triadic"),
    ],
)
def test_the_shell_completes_commands_options_and_modes(prefix, expected):
    completion_variables = {"COMP_WORDS": prefix, "COMP_CWORD": str(prefix.count(" "))}
    environment = {**os.environ, **completion_variables, "_HARMONIZE_COMPLETE": "complete_bash"}
    program = Path(sys.executable).with_name("harmonize")
    assert subprocess.check_output(program, env=environment, text=True).split() == [expected]
