"""Users' Python files that register architectures. No stored file or experiment can name one."""

import runpy
from collections.abc import Sequence
from pathlib import Path

from jaxatc.core.errors import InputError
from jaxatc.core.workers import prefer_side_by_side


def load_plugins(paths: Sequence[Path]) -> None:
    """An error in the user's own code keeps its traceback."""
    prefer_side_by_side()  # a plugin that makes an array would start JAX without it
    for path in paths:
        if not path.is_file() or path.suffix != ".py":
            raise InputError(f"--plugin {path} is not a Python file. Check the path.")
        runpy.run_path(str(path), run_name=path.stem)
