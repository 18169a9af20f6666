"""A sweep as a Slurm job array, through submitit, which is an optional extra."""

import contextlib
import dataclasses
import os
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxatc.core.errors import InputError
from jaxatc.core.threads import without_our_pool_size
from jaxatc.core.workers import prefer_side_by_side, run_side_by_side
from jaxatc.runs import placement, sweeping
from jaxatc.runs.baselines import baseline_jobs
from jaxatc.runs.directory import RunDirectory
from jaxatc.runs.experiment import Experiment, PlannedRun
from jaxatc.runs.plugins import load_plugins
from jaxatc.runs.sweeping import Report, SweepResults
from jaxatc.runs.training import Result

DEFAULTS = {"name": "jaxatc", "timeout_min": 60, "cpus_per_task": 1}
MOST_TIMEOUTS = 100  # after which a job is not queued again
POLL_S, FILE_WAIT_S = 5.0, 60.0


@dataclasses.dataclass(frozen=True)
class _Task:
    """One program's runs. It plans them anew on its node, and resumes from their directories."""

    experiment: Experiment
    indices: list[int]

    def __call__(self) -> list[Result]:
        prefer_side_by_side()
        load_plugins(self.experiment.plugins)
        planned = self.experiment.plan()
        runs = [planned[index] for index in self.indices]
        return sweeping.sweep(runs, lambda *_: None, baselines=False).runs

    def checkpoint(self) -> Any:
        """submitit asks for this on pre-emption or at the time limit, and queues it again."""
        return _submitit().helpers.DelayedSubmission(self)


def _submitit() -> Any:
    # Left to itself, submitit replaces the logging set-up and writes to stdout.
    os.environ.setdefault("SUBMITIT_LOG_LEVEL", "NOCONFIG")
    try:
        import submitit
    except ImportError:
        raise InputError("--slurm needs submitit. Install it: pip install submitit.") from None
    return submitit


def check(experiment: Experiment, options: Mapping[str, Any]) -> None:
    if "%" in str(experiment.out.absolute()):  # submitit reads it as a placeholder
        raise InputError("With --slurm, the path of --out cannot hold a % sign.")
    with tempfile.TemporaryDirectory() as folder:
        _executor(Path(folder), options)


def _executor(folder: Path, options: Mapping[str, Any]) -> Any:
    """`options` are submitit's parameters, and `cluster=local` for a trial without Slurm."""
    options = DEFAULTS | dict(options)
    cluster = options.pop("cluster", "slurm")
    if cluster not in ("slurm", "local"):
        raise InputError(f"--slurm cluster={cluster} should be slurm or local.")
    if cluster == "slurm" and not shutil.which("sbatch"):
        raise InputError("--slurm needs sbatch, which is not on the PATH. Use a Slurm login node.")
    executor = _submitit().AutoExecutor(
        folder,
        cluster,
        slurm_max_num_timeout=MOST_TIMEOUTS,
        local_max_num_timeout=MOST_TIMEOUTS,
    )
    try:
        executor.update_parameters(**options)
    except (NameError, ValueError, AssertionError, TypeError) as error:
        reason = " ".join(str(error).split("Valid")[0].split())
        raise InputError(
            f"--slurm: {reason[:200]} Use submitit's names, as in timeout_min=60 slurm_partition=a."
        ) from None
    return executor


def sweep_on_slurm(
    experiment: Experiment, options: Mapping[str, Any], runs: Sequence[PlannedRun], report: Report
) -> SweepResults:
    """Queue what is unfinished and wait for it. The baselines are scored here."""
    finished = [RunDirectory(run.directory).result_of(run.config) for run in runs]
    groups = placement.seed_groups([run.config for run in runs])
    queued = [group for group in groups if not all(finished[index] for index in group)]
    executor = _executor(experiment.out / "slurm", options)
    try:
        with without_our_pool_size():
            jobs = executor.submit_array([_Task(experiment, group) for group in queued])
    except _submitit().core.utils.FailedJobError as error:
        raise InputError(f"Slurm refused the jobs: {' '.join(str(error).split())[:300]}") from None
    results = {i: sweeping.describe(run, finished[i]) for i, run in enumerate(runs) if finished[i]}
    try:
        baselines = run_side_by_side(baseline_jobs(runs), 1, threading.Event())
        for group, job in zip(queued, jobs, strict=True):
            results |= zip(group, _outcomes(job, [runs[index] for index in group]), strict=True)
            for index in group:
                report(index, runs[index].config.ppo.total_steps)
    except BaseException:
        for job in jobs:
            job.cancel(check=False)
        raise
    return SweepResults([results[index] for index in range(len(runs))], baselines)


def _is_alive(job: Any) -> bool:
    """By the queue. submitit needs accounting to know, and takes a suspended job for finished."""
    if not isinstance(job, _submitit().SlurmJob):
        return not job.done()
    asked = subprocess.run(["squeue", "-h", "-j", job.job_id], capture_output=True, check=False)
    return b"Invalid job id" not in asked.stderr if asked.returncode else bool(asked.stdout.strip())


def _shows_up(path: Path) -> bool:
    """NFS remembers for up to a minute that a file was missing, unless its folder is touched."""
    deadline = time.monotonic() + FILE_WAIT_S
    while not path.exists() and time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            path.parent.touch()
        time.sleep(min(POLL_S, 1.0))
    return path.exists()


def _outcomes(job: Any, runs: Sequence[PlannedRun]) -> list[Result]:
    while not job.paths.result_pickle.exists() and _is_alive(job):
        time.sleep(POLL_S)
    if _shows_up(job.paths.result_pickle) and job.exception() is None:
        return job.result()
    cause = f"its job ended early; see {job.paths.stderr}"
    return [sweeping.describe(run, {"status": "failed", "cause": cause}) for run in runs]
