"""The `t1moco` command. Each command is a module whose `add_parser` sets `run`, which may return an exit status."""

import argparse
import atexit
import gc
import io
import sys
from collections.abc import Sequence

from t1moco import InputError, __version__
from t1moco.cli import batch, compare, ecv, listing, measure, options, ranges, run, send, study

COMMANDS = (study, listing, run, measure, ecv, compare, send, batch, ranges)
FAILED, INTERRUPTED = 1, 130


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="t1moco", description="Motion-corrected cardiac T1 mapping. Slices and frames count from 1."
    )
    parser.add_argument("--version", action="version", version=f"t1moco {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        command.add_parser(subparsers)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a pipe on Windows has no − or ▲
    # At its usual pace, the collector spends half a second on the objects that the big imports create.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        return arguments.run(arguments) or 0
    except (InputError, OSError) as error:
        print(f"t1moco: {options.explained(error)}", file=sys.stderr)
        return FAILED
    except KeyboardInterrupt:
        print("t1moco: interrupted", file=sys.stderr)
        return INTERRUPTED
