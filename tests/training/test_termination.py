"""SIGTERM to the ranks of a two-process run, connected over the loopback interface."""

import os
import signal
import socket
import subprocess
import time
from contextlib import suppress
from itertools import product

import pytest

from harmonize.training.checkpoints import SafeCheckpointIO

TIMEOUT_SECONDS = 300
ARGUMENTS = (
    "train data.root=images trainer=ddp trainer.accelerator=cpu trainer.devices=2 "
    "trainer.precision=32-true data.batch_size=1 data.side=32 data.workers=0 model.widths=[2,2] "
    "checkpoint_every=1 trainer.val_check_interval=2 "
    "+loss.terms.probe._target_=probe.Loss +loss.weights.probe=1"
)
# Writes each rank's process ID to PHASE-RANK when the rank first reaches that phase.
PROBE_SOURCE = """
import os, pathlib, torch

def record_phase(phase):
    rank = os.environ.get("LOCAL_RANK", "0")
    pathlib.Path(rank).write_text(str(os.getpid()))
    pathlib.Path(rank).replace(f"{phase}-{rank}")

class Loss(torch.nn.Module):
    def __init__(self):
        super().__init__()
        record_phase("startup")

    def forward(self, change):
        if any(pathlib.Path().glob("outputs/*/last.ckpt")):
            record_phase("training" if self.training else "validation")
        return change.after.mean()
"""
CASES = list(product(["training", "validation", "startup"], ["01", "0", "1"], [False, True]))


def wait_until(predicate):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not predicate():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture
def start_ranks(build_command, image_directory, tmp_path):
    """Starts the command once, or once per rank as a cluster launcher does."""
    processes = []

    def start_processes(has_launcher):
        (tmp_path / "probe.py").write_text(PROBE_SOURCE)
        with socket.create_server(("127.0.0.1", 0)) as server:
            port = str(server.getsockname()[1])
        interface = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
        loopback = {
            "MASTER_ADDR": "127.0.0.1",
            "MASTER_PORT": port,
            "GLOO_SOCKET_IFNAME": interface,
        }
        with (tmp_path / "stderr").open("a") as stderr:
            for rank in [{"LOCAL_RANK": "0"}, {"LOCAL_RANK": "1"}] if has_launcher else [{}]:
                options = {"env": os.environ | loopback | rank, "stderr": stderr, "cwd": tmp_path}
                processes.append(
                    subprocess.Popen(build_command(*ARGUMENTS.split()), process_group=0, **options)
                )
        return processes

    yield start_processes
    for process in processes:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def check_termination(start_ranks, directory, phase, signaled_ranks, has_launcher):
    processes = start_ranks(has_launcher)
    pid_files = {rank: directory / f"{phase}-{rank}" for rank in "01"}
    wait_until(
        lambda: (
            all(file.exists() for file in pid_files.values())
            or any(process.poll() is not None for process in processes)
        )
    )
    assert all(x.poll() is None for x in processes), (directory / "stderr").read_text()
    pids = {rank: int(file.read_text()) for rank, file in pid_files.items()}
    for rank in signaled_ranks:
        os.kill(pids[rank], signal.SIGTERM)

    statuses = {process.wait(TIMEOUT_SECONDS) for process in processes}
    stderr = (directory / "stderr").read_text()
    assert statuses == {143}, stderr
    assert "The same command resumes.\n" in stderr
    assert "Traceback" not in stderr
    with pytest.raises(ProcessLookupError):
        os.kill(pids["1"], 0)
    assert not any(directory.glob("outputs/*/weights.safetensors"))
    if phase != "startup":
        (checkpoint,) = directory.glob("outputs/*/last.ckpt")
        assert SafeCheckpointIO().load_checkpoint(checkpoint)["global_step"] > 0


def test_sigterm_to_one_rank_stops_both(start_ranks, tmp_path):
    check_termination(start_ranks, tmp_path, "validation", "1", has_launcher=False)


@pytest.mark.figures
@pytest.mark.parametrize("repetition", range(20))
def test_sigterm_exits_with_143_in_every_phase(start_ranks, tmp_path, repetition):
    phase, signaled_ranks, has_launcher = CASES[repetition % len(CASES)]
    if has_launcher and phase == "startup":
        signaled_ranks = "01"  # before the ranks connect, stopping the others is the launcher's job
    check_termination(start_ranks, tmp_path, phase, signaled_ranks, has_launcher)
