import json
import re

import httpx


def test_exported_command_includes_model_options(run_cli, demo, monkeypatch):
    commands = []

    def request_command(url, _):
        with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
            config = json.loads(re.search('id="config">(.*?)</script>', client.get("/").text)[1])
            path = f"/images/{config['images'][0]['key']}/command"
            commands.append(client.post(path, json={"options": {}, "strokes": []}).json())

    monkeypatch.setattr("harmonize.cli.studio.announce_url", request_command)
    run_cli("studio", demo / "poster.png", "--no-correct", "--device", "cpu")
    assert commands[0]["command"].endswith(" -o harmonized --device cpu --no-correct")


def test_invalid_path_is_rejected_before_serving(run_cli, tmp_path):
    (tmp_path / "notes.png").write_text("hello")
    assert "no such file or directory" in run_cli("studio", "absent", status=2).stderr
    assert "notes.png: the file is not an image" in run_cli("studio", "notes.png", status=2).stderr
