"""Peers: other people's software, in an environment of its own, one process on each core."""

import contextlib
import json
import logging
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from jaxatc.bench.timing import Rate
from jaxatc.core.errors import InputError
from jaxatc.core.folders import cache_folder
from jaxatc.core.workers import usable_cores

log = logging.getLogger(__name__)

SCRIPTS = Path(__file__).with_name("peers")
REQUIREMENTS = (
    "bluesky-gym==0.2.0",
    "bluesky-simulator==1.1.1",
    "numpy<2.4",
    "stable-baselines3==2.9.2",
    "torch==2.13.0",
    "torch-geometric==2.8.1",
)
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


class Peer(NamedTuple):
    name: str
    script: str
    arguments: Mapping[str, Any]
    caveat: str  # how its work differs from ours


def home() -> Path:
    return (cache_folder() / "peers").absolute()


def _python() -> Path:
    return home() / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def is_installed() -> bool:
    stamp = home() / "installed"
    return stamp.is_file() and stamp.read_text() == " ".join(REQUIREMENTS)


def install() -> None:
    commands: list[list[Any]] = [
        [sys.executable, "-m", "venv", home()],
        [_python(), "-m", "pip", "install", "--quiet", "--no-compile", *REQUIREMENTS],
        [_python(), SCRIPTS / "start_bluesky.py", home()],  # builds its caches, once
    ]
    log.warning("Installing the peers into %s. With PyTorch, that may take several GB.", home())
    for command in commands:
        if subprocess.run(command, stdout=sys.__stderr__, check=False).returncode:
            raise InputError(f"The peers could not be installed into {home()}; see above.")
    (home() / "installed").write_text(" ".join(REQUIREMENTS))


def measure_peer(peer: Peer, seconds: float, repeats: int) -> Rate:
    """The processes start each repeat together. `peers/protocol.py` is their side."""
    command: list[Any] = [_python(), SCRIPTS / peer.script, home(), json.dumps(peer.arguments)]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with contextlib.ExitStack() as running:
        processes: list[Any] = [
            running.enter_context(subprocess.Popen(command, env=os.environ | ONE_THREAD, **pipes))
            for _ in range(usable_cores())
        ]

        def total_rate(seconds: float) -> float:
            for process in processes:
                with contextlib.suppress(BrokenPipeError):
                    print(seconds, file=process.stdin, flush=True)
            answers = [process.stdout.readline() for process in processes]
            if not all(answers):
                raise InputError(f"{peer.name} failed; see above. Try --install-peers again.")
            return sum(map(float, answers))

        total_rate(0)  # waits until all are ready
        return Rate.of([total_rate(seconds) for _ in range(repeats)])
