"""Writing whole files, and telling whether stored data is intact and readable."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxatc.errors import InputError
from jaxatc.types import PyTree

FORMAT_VERSION = 1  # of run directories, checkpoints and policies


def write_whole(path: Path, content: bytes) -> None:
    """Readers see the old file or the new one, never a part."""
    draft = path.with_name(f".{path.name}.draft")
    draft.write_bytes(content)
    draft.replace(path)


def write_json(path: Path, document: Mapping[str, Any]) -> None:
    write_whole(path, (json.dumps(document, indent=2) + "\n").encode())


def read_json(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes())
    except ValueError:
        document = None
    check_format(document, path)
    return document


def check_format(document: Any, path: Path) -> None:
    version = document.get("format_version") if isinstance(document, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{path} is damaged, or was not written by jaxatc.")
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, which needs a newer jaxatc. Upgrade it.")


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
