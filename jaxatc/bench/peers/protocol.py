"""How a peer's script talks to `jaxatc bench`. These scripts run without jaxatc or JAX."""

import json
import os
import sys
import time
from collections.abc import Callable


def serve(make_work: Callable[..., Callable[[], int]]) -> None:
    """For each number of seconds on stdin, work that long and answer with the units a second."""
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # peers print freely
    work = make_work(**json.loads(sys.argv[2]))
    for line in sys.stdin:
        started, units = time.perf_counter(), 0
        while time.perf_counter() - started < float(line):
            units += work()
        print(units / (time.perf_counter() - started), file=answers, flush=True)
