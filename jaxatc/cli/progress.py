"""Progress on stderr: bars in a terminal, and occasional lines in a log."""

import contextlib
import threading
import time
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress, TimeElapsedColumn

from jaxatc.runs.experiment import PlannedRun
from jaxatc.runs.sweeping import Report

LOG_EVERY_S = 20.0


@contextlib.contextmanager
def progress_bars(runs: Sequence[PlannedRun]) -> Iterator[Report]:
    """A bar for each run in progress, and one for the sweep, each with its time left."""
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), TimeElapsedColumn())
    bars = Progress(*columns, console=console, transient=True, speed_estimate_period=120)
    totals = [run.config.ppo.total_steps for run in runs]
    whole = bars.add_task("whole sweep", total=sum(totals))
    tasks = [
        bars.add_task(escape(_label(run)), total=total, visible=False, start=False)
        for run, total in zip(runs, totals, strict=True)
    ]
    done = [0] * len(runs)
    lock, logged_at = threading.Lock(), time.monotonic()

    def report(index: int, steps: int) -> None:
        nonlocal logged_at
        with lock:
            done[index] = steps
            bars.start_task(tasks[index])
            bars.update(tasks[index], completed=steps, visible=steps < totals[index])
            bars.update(whole, completed=sum(done))
            if not console.is_terminal and time.monotonic() - logged_at > LOG_EVERY_S:
                logged_at, sweep = time.monotonic(), bars.tasks[0]
                left = f", about {sweep.time_remaining:.0f} s left" if sweep.time_remaining else ""
                console.print(f"{sweep.percentage:.0f}% done{left}")

    console.print(f"Runs in this sweep: {len(runs)}. Each architecture compiles first.")
    with bars if console.is_terminal else contextlib.nullcontext():
        yield report


def _label(run: PlannedRun) -> str:
    config = run.config
    return f"{config.source.name} {config.arch.name} seed {config.seed}"
