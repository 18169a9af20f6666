"""The `jaxatc` command: arguments in, tables out. Each command is a module with a `run`."""

import gc
import importlib
import logging
import os
import signal
import sys
from collections.abc import Sequence

from jaxatc.cli.parser import parse
from jaxatc.core.errors import InputError

BAD_INPUT, INTERRUPTED = 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    logging.basicConfig(format="jaxatc: %(message)s", level=logging.ERROR)
    logging.getLogger("jaxatc").setLevel(logging.WARNING)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a scheduler's Ctrl-C
    # Importing and tracing make millions of lasting objects. Collecting seldom saves 2 s.
    gc.set_threshold(100_000, 50, 100)
    advice = ""
    try:
        args = parse(argv)
        advice = " The same command goes on from here." * (args.command == "sweep")
        if args.plugin:
            importlib.import_module("jaxatc.runs.plugins").load_plugins(args.plugin)
        command = importlib.import_module(f"jaxatc.cli.{args.command}")
        return importlib.import_module("jaxatc.core.precision").in_float32(command.run)(args)
    except BrokenPipeError:  # as after `| head`; keep the flush at exit from failing too
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (InputError, OSError) as error:
        print(f"jaxatc: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print(f"jaxatc: Stopped.{advice}", file=sys.stderr)
        return INTERRUPTED
