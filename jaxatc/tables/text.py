"""The text of a file, whatever its encoding and whether or not it is gzipped."""

import gzip
import io
import json
import zlib
from collections.abc import Iterator
from pathlib import Path

from bs4 import UnicodeDammit

from jaxatc.core.errors import InputError

MAX_BYTES = 500_000_000  # after unzipping
MAX_LINES = 5_000_000
MAX_LINE_CHARACTERS = 100_000
START_BYTES = 1 << 16
GZIP_MAGIC = b"\x1f\x8b"


class OtherContent(InputError):
    """The file is sound, but holds something else."""


def read_text(path: Path) -> str:
    return _decoded(_whole(path), path)


def read_start(path: Path) -> str:
    """Enough to tell what the file holds."""
    return _decoded(_bytes(path, START_BYTES), path)


def read_lines(path: Path) -> Iterator[str]:
    # As UTF-8, since a StringIO would take four bytes for each character.
    stream = io.TextIOWrapper(io.BytesIO(read_text(path).encode()), "utf-8")
    while line := stream.readline(MAX_LINE_CHARACTERS):
        if len(line) == MAX_LINE_CHARACTERS:
            raise _not_text(path)
        yield line


def check_size(path: Path, size_bytes: int, lines: int) -> None:
    if size_bytes > MAX_BYTES or lines > MAX_LINES:
        raise InputError(
            f"{path}: too large. The limit is {MAX_BYTES / 1e6:g} MB unzipped and "
            f"{MAX_LINES:,} lines. Split it."
        )


def _whole(path: Path) -> bytes:
    content = _bytes(path, MAX_BYTES + 1)
    check_size(path, len(content), max(content.count(b"\n"), content.count(b"\r")))
    return content


def _bytes(path: Path, most: int) -> bytes:
    try:
        if path.exists() and not path.is_file():  # a pipe cannot be read twice
            kind = "a directory" if path.is_dir() else "a pipe or device"
            raise InputError(f"{path}: is {kind}. Give a file.")
        with path.open("rb") as file:
            return (gzip.open(file) if file.peek().startswith(GZIP_MAGIC) else file).read(most)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file. Check the path.") from None
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise InputError(f"{path}: the gzip is cut short or damaged. Fetch it again.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give a file that you can read.") from None


def _decoded(content: bytes, path: Path) -> str:
    # The first that fits, since statistical detectors take tables of digits for Chinese.
    encodings = [json.detect_encoding(content), "cp1252", "latin-1"]
    text = UnicodeDammit(content or b"\n", user_encodings=encodings).unicode_markup or ""
    if "\0" in text[:16]:
        raise _not_text(path)
    return text.replace("\0", "")  # fixed-width exports pad with it


def _not_text(path: Path) -> InputError:
    return OtherContent(f"{path}: not lines of text. Save it as plain or gzipped text.")
