"""`harmonize train`, through the command line."""

import json
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from hydra import compose, initialize_config_dir
from PIL import Image
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from harmonize import HarmonizeError, Harmonizer
from harmonize.bundled import CONFIG_DIRECTORY
from harmonize.cli.overrides import instantiate_config
from harmonize.mapping.corrector import Corrector
from harmonize.training.checkpoints import SafeCheckpointIO

TRAIN_ARGUMENTS = ("train", "data.root=images", "trainer=cpu")
SMALL_BATCH = ("data.batch_size=2", "data.side=32")
NAN_LOSS_SOURCE = """
import torch

class Loss(torch.nn.Module):
    steps = 0

    def forward(self, change):
        self.steps += 1
        return change.after.mean() * (1 if self.steps < 4 else torch.nan)
"""


def test_run_skips_corrupt_files_logs_metrics_and_exports_weights(
    spawn_cli, run_cli, image_directory, demo, tmp_path
):
    (image_directory / "cut.jpg").write_bytes((demo / "rocket.jpg").read_bytes()[:3000])
    result = spawn_cli(*TRAIN_ARGUMENTS, *SMALL_BATCH, "trainer.max_steps=10")
    assert "Warning" not in result.stderr
    assert "cut.jpg" in result.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"images", "outputs"}
    (weights,) = tmp_path.glob("outputs/*/weights.safetensors")
    assert str(weights.relative_to(tmp_path)) in result.stdout

    tags = EventAccumulator(str(weights.parent)).Reload().Tags()
    terms = yaml.safe_load((CONFIG_DIRECTORY / "loss/default.yaml").read_text())["terms"]
    assert {"val/pchi", *(f"train/loss/{loss_overrides}" for loss_overrides in terms)} <= set(
        tags["scalars"]
    )
    assert tags["images"] == ["before_after"]

    run_cli("apply", "images/poster.png", "-o", "out", "--weights", weights, "--mode", "triadic")
    trained = np.asarray(Image.open(tmp_path / "out/poster.png"))
    assert (
        trained != Harmonizer(correct=False)(image_directory / "poster.png", "triadic").image
    ).any()


@pytest.mark.parametrize(
    "case",
    [
        "checkpoint_every=7 trainer.max_steps=-1 trainer.max_epochs=14 data.workers=1",
        "checkpoint_every=6 trainer.max_steps=40 trainer.val_check_interval=4",
    ],
    ids=["within an epoch", "at an epoch's end"],
)
def test_killed_run_resumes_to_the_same_weights(
    run_cli, caplog, build_command, demo, tmp_path, case
):
    # Five images in batches of 2 make epochs of 3 steps.
    shutil.copytree(demo, tmp_path / "images", ignore=shutil.ignore_patterns("*.md"))
    settings = (*TRAIN_ARGUMENTS, *SMALL_BATCH, "model.widths=[4,4]", *case.split())
    process = subprocess.Popen(build_command(*settings), cwd=tmp_path, stdout=subprocess.DEVNULL)
    while process.poll() is None and not any(tmp_path.glob("outputs/*/last.ckpt")):
        time.sleep(0.005)
    process.kill()
    process.wait()
    assert not any(tmp_path.glob("outputs/*/weights.safetensors"))

    for _ in ("resumed", "uninterrupted"):
        run_cli(*settings)
        assert caplog.text.count("Resuming") == 1
    resumed, uninterrupted = map(load_file, tmp_path.glob("outputs/*/weights.safetensors"))
    torch.testing.assert_close(resumed, uninterrupted, rtol=0, atol=0)


def test_sweep_creates_one_run_per_job(run_cli, image_directory, tmp_path):
    run_cli(
        *TRAIN_ARGUMENTS,
        *SMALL_BATCH,
        "trainer.max_steps=2",
        "--multirun",
        "mode=triadic,matsuda-y",
    )
    first, second = map(load_file, tmp_path.glob("outputs/*/weights.safetensors"))
    assert not torch.equal(first["network.last.weight"], second["network.last.weight"])


def test_two_ranks_train_one_model_in_a_single_slurm_task(
    spawn_cli, image_directory, tmp_path, monkeypatch
):
    for name, value in {"NTASKS": 1, "PROCID": 0, "LOCALID": 0, "NODEID": 0}.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
    ddp_overrides = ("trainer=ddp", "trainer.accelerator=cpu", "trainer.devices=2")
    result = spawn_cli(
        *TRAIN_ARGUMENTS[:2],
        *ddp_overrides,
        *SMALL_BATCH,
        "model.widths=[2,2]",
        "trainer.max_steps=3",
    )
    assert result.stderr.count("Training in") == 2
    (weights,) = tmp_path.glob("outputs/*/weights.safetensors")
    last = load_file(weights)["network.last.weight"]
    assert last.any()
    assert last.isfinite().all()


def test_paper_model_trains_and_applies(run_cli, image_directory, tmp_path, read_demo_image):
    (tmp_path / "mine.yaml").write_text("sectors: [[0, 30], [170, 40]]")
    run_cli(
        *TRAIN_ARGUMENTS, *SMALL_BATCH, "experiment=paper", "trainer.max_epochs=2", "mode=mine.yaml"
    )
    (weights,) = tmp_path.glob("outputs/paper-*/weights.safetensors")
    paper, photo = Harmonizer(weights), read_demo_image("rocket")
    from_array = paper(photo, "complementary", "dominant").image
    tensor = (torch.tensor(photo).permute(2, 0, 1) / 255).requires_grad_()
    from_tensor = paper(tensor, "complementary", "dominant").image.detach().permute(1, 2, 0)
    assert np.abs(from_array.astype(int) - photo).mean() > 1
    np.testing.assert_allclose(from_tensor * 255, from_array, atol=1.1)


def test_nan_stops_the_run_before_the_checkpoint_is_replaced(
    run_cli, image_directory, tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "nan_loss.py").write_text(NAN_LOSS_SOURCE)
    loss_overrides = (
        "+loss.terms.mine._target_=nan_loss.Loss",
        "+loss.weights.mine=1",
        "checkpoint_every=2",
    )
    assert (
        "NaN by step 5" in run_cli(*TRAIN_ARGUMENTS, *SMALL_BATCH, *loss_overrides, status=2).stderr
    )
    (checkpoint,) = tmp_path.glob("outputs/*/last.ckpt")
    state = SafeCheckpointIO().load_checkpoint(checkpoint)["state_dict"]
    assert all(tensor.isfinite().all() for tensor in state.values())
    assert not any(tmp_path.glob("outputs/*/weights.safetensors"))


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ([], "data.root has no value"),
        (["data.root=."], "to train on"),
        (["data.root=été (1), a=b's"], "été (1), a=b's: no such"),
        (["photos"], "data.root=DIRECTORY"),
        (["data.root=.", "mode=gone.yaml"], "gone.yaml: cannot be read"),
        (["data.root=.", "trainer.max_step=3"], "max_step"),
        (["data.root=.", "mode=pentadic"], "pentadic"),
        (["data.root=.", "attention=paper"], "attention.basnet=FILE"),
    ],
)
def test_invalid_settings_report_the_cause_in_one_line(run_cli, overrides, cause):
    result = run_cli("train", *overrides, status=2)
    assert cause in result.stderr
    assert len(result.stderr.splitlines()) == 1


@pytest.mark.parametrize(
    ("variables", "overrides", "cause"),
    [
        ({"NTASKS": 4}, "devices=2", "SLURM_NTASKS=4 is set without SLURM_NTASKS_PER_NODE"),
        ({"NTASKS": 4, "NTASKS_PER_NODE": 4}, "devices=2", "=4 does not match trainer.devices=2"),
        ({"NTASKS": 4, "NTASKS_PER_NODE": 4}, "devices=1", "=4 does not match trainer.devices=1"),
        (
            {"NTASKS": 1},
            "num_nodes=2",
            "=1 does not match trainer.devices=1 and trainer.num_nodes=2",
        ),
        ({"NTASKS": 2, "NTASKS_PER_NODE": 1}, "devices=2", "--ntasks-per-node=1"),
    ],
)
def test_slurm_task_mismatch_is_an_error(
    run_cli, image_directory, monkeypatch, variables, overrides, cause
):
    for name, value in {"PROCID": 0, "LOCALID": 0, "NODEID": 0, **variables}.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    assert (
        cause in run_cli(*TRAIN_ARGUMENTS, f"trainer.{overrides}", status=2).stderr.splitlines()[-1]
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("subcommand", ["train", "train-attention", "compare . -o report"])
def test_cfg_option_prints_the_config_without_warnings(run_cli, subcommand):
    assert (
        yaml.safe_load(run_cli(*subcommand.split(), "--cfg", "job", "seed=7").stdout)["seed"] == 7
    )


@pytest.mark.filterwarnings("error")
def test_target_that_is_reexported_by_another_package_is_allowed():
    assert isinstance(instantiate_config({"_target_": "torch.nn.L1Loss"}), torch.nn.L1Loss)


def test_checkpoint_with_pickled_objects_is_refused(tmp_path):
    torch.save({"harmonize_version": 1, "model": Corrector()}, tmp_path / "last.ckpt")
    with pytest.raises(HarmonizeError, match="not a valid harmonize checkpoint"):
        SafeCheckpointIO().load_checkpoint(tmp_path / "last.ckpt")


@pytest.mark.parametrize(
    ("choice", "directories"),
    [("mix", ["photo", "illustration", "poster", "ui"]), ("fivek", ["tiff16_c"])],
)
def test_data_configs_find_their_directories(tmp_path, choice, directories):
    for name in directories:
        (tmp_path / name).mkdir()
        Image.new("RGB", (8, 8)).save(tmp_path / name / "a.tif")
    with initialize_config_dir(str(CONFIG_DIRECTORY)):
        data = compose("train", [f"data={choice}", f"data.root={tmp_path}"]).data
    image_paths = instantiate_config(data).image_paths
    assert image_paths == [[tmp_path / name / "a.tif"] for name in directories]


def test_format_1_checkpoint_resumes_from_its_step(run_cli, image_directory, tmp_path):
    checkpoint = Path(__file__).parents[1] / "formats/checkpoint-1.ckpt"  # at step 2 of 4
    arguments = (
        *TRAIN_ARGUMENTS,
        *SMALL_BATCH,
        "trainer.max_steps=3",
        "checkpoint_every=1",
        "--resume",
        checkpoint,
    )
    assert "another network" in run_cli(*arguments, status=2).stderr
    weights = Path(
        json.loads(run_cli(*arguments, "model.widths=[2,2]", "--json").stdout)["weights"]
    )
    old, new = map(SafeCheckpointIO().load_checkpoint, (checkpoint, weights.with_name("last.ckpt")))
    assert new["global_step"] == 3
    assert new["optimizer_states"][0]["state"][1]["step"] == 3  # a bias, whose shape is unchanged
    migrated = Corrector((2, 2))
    migrated.load_state_dict({k.removeprefix("model."): v for k, v in old["state_dict"].items()})
    expected = {f"model.{name}": value for name, value in migrated.state_dict().items()}
    torch.testing.assert_close(new["state_dict"], expected, rtol=0, atol=0.01)
