"""Ends every rank of a run with status 143 when any of them receives SIGTERM.

Nothing here uses a collective operation: the ranks receive the signal at different points, so
theirs would not match. A rank tells the others through a marker file in the run directory. Each
stops at its next batch, or after `TIMEOUT_SECONDS` if it is blocked; checkpoints are atomic.
"""

import os
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

EXIT_TERMINATED = 128 + signal.SIGTERM
POLL_SECONDS, TIMEOUT_SECONDS = 0.1, 5.0
STOP_MESSAGE = "Stopped. The same command resumes."


@dataclass
class _ProcessState:
    exit_status: int = 0  # of SIGTERM, or of a child rank that failed
    trainer: Any = None
    marker: Path | None = None  # only with several ranks
    children: list[subprocess.Popen[bytes]] = field(default_factory=list)


_state = _ProcessState()


@contextmanager
def exit_on_sigterm() -> Iterator[None]:
    """Handle SIGTERM inside the block. Until `attach_trainer`, the exit is immediate."""
    _state.exit_status, _state.trainer, _state.marker = 0, None, None
    # Python handlers wait while the main thread is in a collective; the wakeup socket does not.
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    previous_handler = signal.signal(signal.SIGTERM, _record_sigterm)
    previous_descriptor = signal.set_wakeup_fd(sender.fileno())
    watchdog = threading.Thread(target=_run_watchdog, args=[receiver], daemon=True)
    watchdog.start()
    has_failed = True
    try:
        yield
        has_failed = False
    finally:  # the exit replaces errors that the signal caused, such as a lost peer or worker
        signal.set_wakeup_fd(previous_descriptor)
        with sender:
            sender.shutdown(socket.SHUT_WR)  # forked loader workers hold copies of it
        watchdog.join()
        is_terminated = _poll_ranks() == EXIT_TERMINATED
        if is_terminated and _state.marker:
            _exit_process()  # the process group's destructor can hang or abort without its peers
        signal.signal(signal.SIGTERM, previous_handler)
        _state.trainer = None
        if has_failed:
            _stop_children(timeout=0)
        if is_terminated:
            os.write(2, f"{STOP_MESSAGE}\n".encode())
            raise SystemExit(EXIT_TERMINATED)


def attach_trainer(trainer: Any, run_directory: Path) -> None:
    # Lightning's own handler broadcasts, which deadlocks. It has no option to turn that off.
    trainer._signal_connector._sigterm_notifier_fn = _record_sigterm
    if trainer.world_size > 1:
        (marker := run_directory / ".sigterm").unlink(missing_ok=True)
        _state.marker = marker
    _state.trainer = trainer


def raise_if_terminated(*_: object) -> None:
    if _state.exit_status == EXIT_TERMINATED:
        raise SystemExit(EXIT_TERMINATED)


def _record_sigterm(*_: object) -> None:
    _state.exit_status = EXIT_TERMINATED


def _run_watchdog(receiver: socket.socket) -> None:
    """Poll until the other end of `receiver` closes, and force the exit if that is overdue."""
    receiver.settimeout(POLL_SECONDS)
    deadline = None
    with receiver:
        while True:
            with suppress(TimeoutError):
                if not (signal_numbers := receiver.recv(64)):
                    return
                if signal.SIGTERM in signal_numbers:
                    _record_sigterm()
            if _poll_ranks():
                deadline = deadline or time.monotonic() + TIMEOUT_SECONDS
                if _state.trainer is None or time.monotonic() > deadline:
                    _exit_process()


def _poll_ranks() -> int:
    """Exchange the termination state with the other ranks, and return the pending exit status."""
    # Lightning's observer would answer a child's status 143 with SIGKILL, so take its list over.
    launcher = _state.trainer.strategy.launcher if _state.trainer else None
    launched = getattr(launcher, "procs", [])
    while launched and isinstance(launched[0], subprocess.Popen):
        _state.children.append(launched.pop(0))
    for status in filter(None, [child.poll() for child in _state.children]):
        _state.exit_status = _state.exit_status or (status if status > 0 else 128 - status)
    if _state.marker:
        with suppress(OSError):
            if _state.exit_status == EXIT_TERMINATED:
                _state.marker.touch()
            elif _state.marker.exists():
                _record_sigterm()
    return _state.exit_status


def _stop_children(timeout: float) -> None:
    for child in _state.children if timeout else ():
        child.terminate()
    while _state.children:
        child = _state.children.pop()
        with suppress(subprocess.TimeoutExpired):
            child.wait(timeout)
        child.kill()


def _exit_process() -> NoReturn:
    _stop_children(timeout=2 * TIMEOUT_SECONDS)
    failure = f"error: another rank exited with status {_state.exit_status}."
    os.write(2, f"{STOP_MESSAGE if _state.exit_status == EXIT_TERMINATED else failure}\n".encode())
    os._exit(_state.exit_status)
