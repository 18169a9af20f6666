"""What a compiled GPU program would do, counted from its text. These are not measurements."""

import dataclasses
import functools
import math
import re
from typing import NamedTuple

NO_KERNEL = ("parameter", "constant", "tuple", "get-tuple-element", "bitcast", "opt-barrier")
IN_PLACE, PARTIAL_READS = {"dynamic-update-slice", "scatter"}, {"dynamic-slice", "gather", "slice"}

_COMPUTATION = re.compile(r"^(ENTRY )?%(\S+) [^\n]*\{\n(.*?)^\}", re.MULTILINE | re.DOTALL)
_OPERATION = re.compile(r"%(\S+) = (.+?) ([a-z][a-z-]*)\(([^)]*)\)(.*)")
_ARRAY = re.compile(r"\b(?:pred|[a-z]+(\d+))\[([\d,]*)\]")


@dataclasses.dataclass(frozen=True)
class Counts:
    host_waits: int = 0
    launches: int = 0
    bytes_moved: int = 0

    def plus(self, other: "Counts", times: int = 1) -> "Counts":
        pairs = zip(dataclasses.astuple(self), dataclasses.astuple(other), strict=True)
        return Counts(*(own + times * more for own, more in pairs))


class _Operation(NamedTuple):
    kind: str
    result_bytes: list[int]
    operands: list[str]
    attributes: str

    def called(self, role: str) -> list[str]:
        found = re.search(rf"\b{role}=(\{{[^}}]*\}}|\S+)", self.attributes)
        return _names(found[1]) if found else []


def count(hlo: str) -> Counts:
    """A branch is one wait and its heavier side. A loop on data is two waits and one round."""
    found = _COMPUTATION.findall(hlo)
    computations = {name: _operations(body) for _, name, body in found}

    @functools.cache
    def of_computation(name: str) -> Counts:
        parts = (of_operation(each, computations[name]) for each in computations[name].values())
        return functools.reduce(Counts.plus, parts, Counts())

    def of_operation(operation: _Operation, siblings: dict[str, _Operation]) -> Counts:
        if operation.kind in NO_KERNEL or operation.kind.endswith("-done"):
            return Counts()
        if operation.kind == "while":
            body = of_computation(*operation.called("body"))
            rounds = re.search(r'known_trip_count":\{"n":"(\d+)', operation.attributes)
            return Counts().plus(body, int(rounds[1])) if rounds else body.plus(Counts(2))
        if operation.kind == "conditional":
            roles = "branch_computations", "true_computation", "false_computation"
            sides = (of_computation(name) for role in roles for name in operation.called(role))
            return max(sides, key=lambda side: side.launches).plus(Counts(1))
        if operation.kind == "call":
            return of_computation(*operation.called("to_apply"))
        fused = {
            op.kind for name in operation.called("calls") for op in computations[name].values()
        }
        read = [sum(siblings[name].result_bytes) for name in operation.operands]
        return Counts(0, 1, _bytes_moved(fused, read, operation.result_bytes))

    return of_computation(next(name for is_entry, name, _ in found if is_entry))


def _bytes_moved(fused: set[str], read: list[int], written: list[int]) -> int:
    if fused & IN_PLACE:  # the array that is updated stays where it is
        return 2 * sum(size for size in read if size not in written)
    most = sum(written) if fused & PARTIAL_READS else math.inf
    return sum(written) + sum(int(min(size, most)) for size in read)


def _operations(body: str) -> dict[str, _Operation]:
    return {
        name: _Operation(kind, _sizes(shape), _names(operands), attributes)
        for name, shape, kind, operands, attributes in _OPERATION.findall(body)
    }


def _names(text: str) -> list[str]:
    return re.findall(r"%([\w.-]+)", text)


def _sizes(shape: str) -> list[int]:
    return [
        math.ceil(int(bits or 8) / 8) * math.prod(map(int, filter(None, axes.split(","))))
        for bits, axes in _ARRAY.findall(shape)
    ]
