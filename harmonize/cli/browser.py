"""Options and the wait loop of the commands that serve a web page."""

import sys
import webbrowser
from typing import Annotated

from typer import Option

from harmonize.cli.console import catch_interrupt, print_message

Port = Annotated[
    int, Option(min=0, max=65535, help="The port to listen on.", show_default="any free port")
]
OpenBrowser = Annotated[
    bool,
    Option("--open/--no-open", help="Whether to open the page, if run from a terminal."),
]
_POLL_INTERVAL_SECONDS = 0.5
"""On Windows, Ctrl-C does not interrupt a wait without a timeout."""


def announce_url(url: str, open_browser: bool) -> None:
    """Print `url`, optionally open it in a browser, and block until Ctrl-C."""
    with catch_interrupt() as stop:
        print_message(f"Open {url} in a browser. Ctrl-C stops the server.")
        if open_browser and sys.stderr.isatty():
            webbrowser.open(url)
        while not stop.wait(_POLL_INTERVAL_SECONDS):
            pass
