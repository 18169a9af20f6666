"""Telling whether stored data is intact and readable."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxatc.core.errors import InputError
from jaxatc.core.types import PyTree
from jaxatc.core.writing import write_whole

FORMAT_VERSION = 2  # of run directories, checkpoints and policies
SEAL = "content_sha256"
MAX_JSON_BYTES = 500_000_000

Fingerprints = dict[str, dict[str, Any]]  # the size and digest of files, by name


class Damaged(InputError):
    """A stored file is not as it was written."""


def sealed(document: Mapping[str, Any]) -> dict[str, Any]:
    """With the format version, and a digest of the content that does not depend on its layout."""
    content = {"format_version": FORMAT_VERSION, **document}
    return content | {
        SEAL: hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
    }


def unsealed(text: str | bytes, path: Path) -> dict[str, Any]:
    try:
        document = json.loads(text)
        version = int(document["format_version"])
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        raise Damaged(f"{path} is damaged, or was not written by jaxatc.") from None
    intact = document.pop(SEAL, None) == sealed(document)[SEAL]
    if version > FORMAT_VERSION:
        newer = f"{path} has format {version}, which needs a newer jaxatc"
        raise InputError(f"{newer}. Upgrade it.") if intact else Damaged(f"{newer}, or is damaged.")
    if not intact:
        raise Damaged(f"{path} is damaged or was edited: it does not match its digest.")
    return document


def write_json(path: Path, document: Mapping[str, Any]) -> None:
    write_whole(path, (json.dumps(sealed(document), indent=2) + "\n").encode())


def read_json(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        return unsealed(file.read(MAX_JSON_BYTES), path)


def fingerprints(folder: Path, names: Iterable[str]) -> Fingerprints:
    return {name: _fingerprint(folder / name) for name in names}


def check_files(folder: Path, expected: Fingerprints, may_have_grown: bool = False) -> None:
    for name, was in expected.items():
        path = folder / name
        if (
            not path.is_file()
            or _fingerprint(path, was["bytes"] if may_have_grown else None) != was
        ):
            raise Damaged(f"{path} is damaged or missing: it does not match its digest.")


def _fingerprint(path: Path, first_bytes: int | None = None) -> dict[str, Any]:
    sha256, size = hashlib.sha256(), 0
    wanted = path.stat().st_size if first_bytes is None else first_bytes
    with path.open("rb") as file:
        while block := file.read(min(wanted - size, 1 << 20)):
            sha256.update(block)
            size += len(block)
    return {"bytes": size, "sha256": sha256.hexdigest()}


def without_keys(tree: PyTree) -> PyTree:
    """Random keys as plain integers, which can be stored and sent."""
    return jax.tree.map(lambda leaf: jax.random.key_data(leaf) if _is_key(leaf) else leaf, tree)


def with_keys_like(example: PyTree, tree: PyTree) -> PyTree:
    return jax.tree.map(
        lambda like, leaf: jax.random.wrap_key_data(leaf) if _is_key(like) else leaf, example, tree
    )


def _is_key(leaf: jax.Array) -> bool:
    return jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def digest(arrays: Mapping[str, np.ndarray]) -> str:
    """SHA-256 of names, types, shapes and values."""
    sha256 = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        sha256.update(f"{name}:{array.dtype}:{array.shape}".encode())
        sha256.update(array.tobytes())
    return sha256.hexdigest()
