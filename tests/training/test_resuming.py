"""Stopping and resuming runs."""

import json
import math
import signal
import sys
from pathlib import Path

import pytest
import torch
import yaml
from safetensors.torch import load_file

from harmonize.training.checkpoints import SafeCheckpointIO
from harmonize.training.module import HarmonizerModule

TRAIN_ARGUMENTS = ("train", "data.root=images", "trainer=cpu", "data.batch_size=1", "data.side=32")
TINY_RUN = (
    *TRAIN_ARGUMENTS,
    "model.widths=[2,2]",
    "+trainer.limit_val_batches=0",
    "data.workers=0",
    "--json",
)
FORMAT_1_CHECKPOINT = Path(__file__).parents[1] / "formats/checkpoint-1.ckpt"  # at step 2 of 4
LOSS_SOURCE = """
import torch

class Loss(torch.nn.Module):
    def forward(self, change):
        return change.after{}
"""

pytestmark = pytest.mark.usefixtures("image_directory")


@pytest.fixture
def user_loss(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def write_loss(reduction):
        (tmp_path / "user_loss.py").write_text(LOSS_SOURCE.format(reduction))
        sys.modules.pop("user_loss", None)
        return "+loss.terms.mine._target_=user_loss.Loss", "+loss.weights.mine=1"

    return write_loss


def get_weights_path(result):
    return Path(json.loads(result.stdout)["weights"])


def record_learning_rates(monkeypatch, recipe):
    rates = []

    def record_rate(self, optimizer):
        rates.append(optimizer.param_groups[0]["lr"])

    monkeypatch.setattr(recipe, "on_before_optimizer_step", record_rate)
    return rates


def test_external_checkpoint_uses_the_new_learning_rate_and_length(run_cli, monkeypatch):
    rates = record_learning_rates(monkeypatch, HarmonizerModule)
    result = run_cli(
        *TINY_RUN, "trainer.max_steps=6", "learning_rate=0.01", "--resume", FORMAT_1_CHECKPOINT
    )
    assert rates == pytest.approx([0.005 * (1 + math.cos(math.pi * n / 6)) for n in range(2, 6)])
    last = SafeCheckpointIO().load_checkpoint(get_weights_path(result).with_name("last.ckpt"))
    assert last["global_step"] == 6
    assert "Epoch" not in result.stderr


def test_attention_checkpoint_uses_the_new_learning_rate_and_length(run_cli, monkeypatch):
    from harmonize.training.attention.module import AttentionModule

    masks = "data.sources.own.images=.", "data.sources.own.saliency=.", "network.pretrained=false"
    arguments = "train-attention", *TRAIN_ARGUMENTS[1:4], *masks, "data.workers=0", "--json"
    monkeypatch.setattr(AttentionModule, "export_weights", lambda self, path: path.touch())
    checkpoint = get_weights_path(run_cli(*arguments, "trainer.max_steps=1")).with_name("last.ckpt")
    rates = record_learning_rates(monkeypatch, AttentionModule)
    run_cli(*arguments, "trainer.max_steps=2", "learning_rate=0.01", "--resume", checkpoint)
    assert rates == pytest.approx([0.005])


@pytest.mark.parametrize("limit", ["max_steps=3", "max_steps=-1 trainer.max_epochs=2"])
def test_run_stopped_by_max_time_resumes_to_the_same_weights(run_cli, monkeypatch, limit):
    arguments = (*TINY_RUN, *f"trainer.{limit}".split())
    uninterrupted = load_file(get_weights_path(run_cli(*arguments)))
    rates = record_learning_rates(monkeypatch, HarmonizerModule)
    # The clock advances 1 s per step, so each command trains one step.
    monkeypatch.setattr("pytorch_lightning.callbacks.timer.time", StepClock(rates))
    arguments += ("+trainer.max_time={seconds:1}",)
    for _ in range(2 if "epochs" not in limit else 3):
        assert "time limit. The same command resumes" in run_cli(*arguments, status=1).stderr
    weights = get_weights_path(run_cli(*arguments))
    torch.testing.assert_close(load_file(weights), uninterrupted, rtol=0, atol=0)

    weights.unlink()  # as if killed between the last checkpoint and the export
    torch.testing.assert_close(
        load_file(get_weights_path(run_cli(*arguments))), uninterrupted, rtol=0, atol=0
    )


class StepClock:
    def __init__(self, steps):
        self.monotonic = lambda: len(steps)


@pytest.mark.parametrize(("signal_number", "status"), [(signal.SIGTERM, 143), (signal.SIGINT, 130)])
def test_signal_sets_the_exit_status(run_cli, monkeypatch, tmp_path, signal_number, status):
    monkeypatch.setattr(
        HarmonizerModule, "on_before_backward", lambda *_: signal.raise_signal(signal_number)
    )
    # Background jobs ignore SIGINT.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    result = run_cli(*TINY_RUN, status=status)
    signal.signal(signal.SIGINT, previous_handler)
    assert result.stderr.endswith("Stopped. The same command resumes.\n")
    assert not any(tmp_path.glob("outputs/*/weights.safetensors"))


def test_changed_code_or_images_start_a_new_run(run_cli, user_loss, tmp_path):
    arguments = (*TINY_RUN, "trainer.max_steps=1", *user_loss(".mean()"))

    def create_unfinished_run():
        (weights := get_weights_path(run_cli(*arguments))).unlink()
        return weights.parent

    first = create_unfinished_run()
    user_loss(".square().mean()")
    second = create_unfinished_run()
    (tmp_path / "images/poster.png").unlink()
    assert len({first, second, create_unfinished_run()}) == 3
    (first / "sources.sha256").unlink()
    assert create_unfinished_run() == first


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (
            ["trainer.max_steps=2", "--resume", FORMAT_1_CHECKPOINT],
            "at step 2, which leaves this run nothing",
        ),
        (["--resume", "nope.ckpt"], "nope.ckpt: there is no such file"),
        (["--resume", FORMAT_1_CHECKPOINT, "images/coffee.png"], "coffee.png: one file too many"),
        (["seed=-1"], "seed=-1: expected an integer"),
        (["data.batch_size=0"], "data.batch_size=0: expected an integer"),
        (["loss.terms.hue._target_=nowhere.Loss"], "No module named 'nowhere'"),
        (["+loss.terms.hue.typo=1"], "loss.terms.hue: "),
    ],
)
def test_invalid_arguments_report_the_cause(run_cli, arguments, cause):
    assert cause in run_cli(*TINY_RUN, *arguments, status=2).stderr.splitlines()[-1]


def test_non_scalar_loss_term_is_named_in_the_error(run_cli, user_loss):
    assert (
        "the term mine gave shape (1, 3, 32, 32)"
        in run_cli(*TINY_RUN, *user_loss(""), status=2).stderr
    )


@pytest.fixture
def unfinished_run(run_cli):
    """The directory of a run at step 1 of 1, not yet exported, under another settings hash."""
    (weights := get_weights_path(run_cli(*TINY_RUN, "trainer.max_steps=1"))).unlink()
    return weights.parent.rename(weights.parent.with_name("train-00000000"))


def edit_config(directory, **data_settings):
    config = yaml.safe_load((directory / "config.yaml").read_text())
    config["data"] |= data_settings
    (directory / "config.yaml").write_text(yaml.safe_dump(config))


def test_run_with_a_renamed_class_is_resumed(run_cli, unfinished_run, caplog):
    edit_config(unfinished_run, _target_="harmonize.training.data.PictureData", workers=3)
    assert get_weights_path(run_cli(*TINY_RUN, "trainer.max_steps=1")).parent == unfinished_run
    assert "Resuming" in caplog.text


@pytest.mark.parametrize(
    ("key", "value"),
    [("_target_", "harmonize.training.recipe.Recipe"), ("_target_", "user.Data"), ("removed", 1)],
)
def test_run_with_other_settings_is_reported(run_cli, unfinished_run, caplog, key, value):
    edit_config(unfinished_run, **{key: value})
    assert get_weights_path(run_cli(*TINY_RUN, "trainer.max_steps=1")).parent != unfinished_run
    assert f"differs in data.{key}." in caplog.text
    assert f"--resume {unfinished_run / 'last.ckpt'}" in caplog.text


@pytest.mark.parametrize("is_count_changed", [False, True])
def test_moments_that_no_longer_fit_restart(run_cli, unfinished_run, is_count_changed):
    checkpoint = SafeCheckpointIO().load_checkpoint(path := unfinished_run / "last.ckpt")
    optimizer_state = checkpoint["optimizer_states"][0]
    optimizer_state["state"][0] |= {"exp_avg": torch.ones(1, 99), "exp_avg_sq": torch.ones(1, 99)}
    optimizer_state["param_groups"][0]["params"] += [999] * is_count_changed
    torch.save(checkpoint, path)

    weights = get_weights_path(run_cli(*TINY_RUN, "trainer.max_steps=2", "--resume", path))
    checkpoint = SafeCheckpointIO().load_checkpoint(weights.with_name("last.ckpt"))
    moments = checkpoint["optimizer_states"][0]["state"]
    assert (moments[0]["step"], moments[1]["step"]) == (1, 1 if is_count_changed else 2)
