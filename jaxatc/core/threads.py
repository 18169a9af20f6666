"""XLA splits its work by the size of its pool of threads, and that changes rounding."""

import contextlib
import os
from collections.abc import Iterator

VARIABLE = "PJRT_NPROC"
_USERS_OWN = VARIABLE in os.environ


def fix_pool_size() -> None:
    """By default the size would follow the cores that the process is allowed."""
    os.environ.setdefault(VARIABLE, str(os.cpu_count() or 1))


@contextlib.contextmanager
def without_our_pool_size() -> Iterator[None]:
    """For starting jobs on other machines, each of which should count its own cores."""
    if not _USERS_OWN:
        os.environ.pop(VARIABLE, None)
    try:
        yield
    finally:
        fix_pool_size()
