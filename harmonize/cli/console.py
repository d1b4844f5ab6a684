"""Console output and interrupts. Results go to stdout; progress and errors go to stderr."""

import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from threading import Event
from typing import NoReturn

EXIT_FAILURE, EXIT_USAGE, EXIT_INTERRUPTED = 1, 2, 130


def print_message(message: str) -> None:
    print(message, file=sys.stderr)


def sanitize_text(text: str) -> str:
    """Replace undecodable bytes and terminal control codes, which a file name may contain."""
    return "".join(x if x.isprintable() else "\N{REPLACEMENT CHARACTER}" for x in text)


def exit_with_error(message: object, status: int = EXIT_USAGE) -> NoReturn:
    print_message(f"error: {message}")
    raise SystemExit(status)


def track_progress[T](
    items: Iterable[T], total: int, description: str, detail: Callable[[], str] = str
) -> Iterator[T]:
    """Yield `items`, with a progress bar below other messages if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, ProgressColumn, Task
    from rich.text import Text

    class DetailColumn(ProgressColumn):
        def render(self, task: Task) -> Text:
            return Text(detail())

    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        DetailColumn(),
        console=Console(stderr=True, soft_wrap=True),
        redirect_stdout=sys.stdout.isatty(),
        transient=True,
    ) as progress:
        yield from progress.track(items, total, description=description)


@contextmanager
def catch_interrupt() -> Iterator[Event]:
    """Yield an event that Ctrl-C sets, for a graceful stop. A second Ctrl-C kills the process."""
    stop = Event()

    def handle_interrupt(*_: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    previous_handler = signal.signal(signal.SIGINT, handle_interrupt)
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, previous_handler)
