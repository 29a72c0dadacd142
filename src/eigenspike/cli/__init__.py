"""The `eigenspike` command: arguments in, exit codes out."""

import os
import sys
from collections.abc import Sequence
from io import TextIOWrapper

from cyclopts import App

from eigenspike import __version__
from eigenspike.cli.denoise import denoise
from eigenspike.cli.pca import pca
from eigenspike.cli.predict import predict
from eigenspike.cli.reproduce import reproduce
from eigenspike.cli.simulate import simulate
from eigenspike.cli.terminal import print_error
from eigenspike.cli.thresholds import thresholds

_CLOSED_PIPE = 141  # what a shell reports of any program that SIGPIPE ends

app = App(
    name="eigenspike",
    help="Find the low-rank signal in a noisy matrix or table, and the price of every wrong assumption.",
    version=__version__,
)
for command in (denoise, pca, predict, thresholds, simulate, reproduce):
    app.command(command)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Bad input ends in its message and a non-zero exit, not a traceback."""
    if isinstance(sys.stdout, TextIOWrapper):  # A terminal that lacks a label's letters must not stop the output.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            app(arguments)
        finally:
            sys.stdout.flush()  # so that a closed pipe is met here, and not as the interpreter exits
    except BrokenPipeError:
        # The reader has all it wants. Python flushes once more on its way out, so that must go nowhere.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(_CLOSED_PIPE)
    except (ValueError, OSError, MemoryError) as error:
        print_error(error)
        sys.exit(1)
