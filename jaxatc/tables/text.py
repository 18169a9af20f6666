"""The lines of a text file, whatever its encoding and whether or not it is gzipped."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path

from jaxatc.core.errors import InputError

MAX_BYTES = 500_000_000  # after unzipping
MAX_LINES = 5_000_000
MAX_LINE_CHARACTERS = 100_000
BLOCK_BYTES = 1 << 20
GZIP_MAGIC = b"\x1f\x8b"


def read_lines(path: Path, max_line: int = MAX_LINE_CHARACTERS) -> Iterator[str]:
    """Stream the lines, so that memory does not grow with the file."""
    try:
        encoding = _find_encoding(path)
        with io.TextIOWrapper(_open(path), encoding, errors="replace") as stream:
            while line := stream.readline(max_line):
                if len(line) == max_line:
                    raise _not_text(path)
                yield line.replace("\0", "")  # fixed-width exports pad with it
    except FileNotFoundError:
        raise InputError(f"{path}: no such file. Check the path.") from None
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise InputError(f"{path}: the gzip is cut short or damaged. Fetch it again.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give a file that you can read.") from None


def _not_text(path: Path) -> InputError:
    return InputError(f"{path}: not lines of text. Save it as plain or gzipped text.")


def _open(path: Path) -> io.BufferedReader | gzip.GzipFile:
    # The file is read twice, which a pipe does not allow.
    if path.exists() and not path.is_file():
        kind = "a directory" if path.is_dir() else "a pipe or device"
        raise InputError(f"{path}: is {kind}. Give a file.")
    with path.open("rb") as stream:
        zipped = stream.read(len(GZIP_MAGIC)) == GZIP_MAGIC
    return gzip.GzipFile(path) if zipped else path.open("rb")


def _blocks(path: Path) -> Iterator[bytes]:
    size = lines = 0
    with _open(path) as stream:
        while block := stream.read(BLOCK_BYTES):
            size += len(block)
            lines += max(block.count(b"\n"), block.count(b"\r"))
            check_size(path, size, lines)
            yield block


def check_size(path: Path, size_bytes: int, lines: int) -> None:
    if size_bytes > MAX_BYTES or lines > MAX_LINES:
        raise InputError(
            f"{path}: too large. The limit is {MAX_BYTES / 1e6:g} MB unzipped and "
            f"{MAX_LINES:,} lines. Split it."
        )


def _find_encoding(path: Path) -> str:
    """Read the whole file, so that one too large or damaged fails before any parsing."""
    start, is_utf8 = b"", True
    decoder = codecs.getincrementaldecoder("utf-8")()
    for block in _blocks(path):
        start = start or block[:16]
        try:
            decoder.decode(block)
        except UnicodeDecodeError:
            is_utf8 = False
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if start[1:4:2] == b"\0\0":
        return "utf-16-le"
    if start[:4:2] == b"\0\0":
        return "utf-16-be"
    if b"\0" in start:
        raise _not_text(path)
    return "utf-8-sig" if is_utf8 or start.startswith(codecs.BOM_UTF8) else "cp1252"
