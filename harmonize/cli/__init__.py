"""The command line. Commands defer their imports, so `--help` is fast."""

from harmonize.cli.app import main

__all__ = ["main"]
