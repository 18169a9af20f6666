"""Writing a file whole or not at all."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A file to write, with the same suffix, which takes the place of `path` if all goes well."""
    target = Path(os.path.realpath(path))  # a link stays a link
    draft = target.with_name(f".{target.name[:50]}.{os.getpid()}.draft{path.suffix}")
    try:
        yield draft
        flush_to_disk(draft)
        if target.is_file():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def write_whole(path: Path, content: bytes) -> None:
    """Readers see the old file or the new one, never a part."""
    with draft_of(path) as draft:
        draft.write_bytes(content)


def flush_to_disk(path: Path) -> None:
    """So that a file is there after a power cut, if what names it is."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())
