"""Checks Cadence's memory plan and iDMA copies. Lifetimes are worked out here, not taken from the planner."""

import operator
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from executorch.exir import memory
from executorch.exir.tensor import TensorSpec
from torch.fx import Graph, GraphModule, Node
from torch.utils._pytree import tree_leaves

from backend_checks.lowering import CheckFailed

_LOAD, _STORE, _COPY, _WAIT = (f"cadence::idma_{name}" for name in ("load", "store", "copy", "wait"))

Transfers = Counter[tuple[int, int]]
"""How many there are with each task and channel."""


@dataclass(frozen=True)
class _Tensor:
    name: str
    memory: int
    start: int
    end: int
    born: int
    last_used: int
    written: bool
    """False for another name of bytes that are there already, such as a view."""

    def __str__(self) -> str:
        return f"{self.name} (memory {self.memory}, bytes {self.start} to {self.end})"


def pin_transferred_buffers(system_memory: int) -> Callable[[Any], Callable[[GraphModule], None]]:
    """A constraint for the planner: inputs that iDMA loads, and all that it stores, are in system memory."""

    def with_constraints(constraints: Any) -> Callable[[GraphModule], None]:
        def pin(module: GraphModule) -> None:
            inputs = [
                load.args[0] for load in _calls(module.graph, _LOAD) if load.args[0].op == "placeholder"
            ]
            for node in (*inputs, *_calls(module.graph, _STORE)):
                constraints.add_absolute_placement_constraint(node, system_memory)

        return pin

    return with_constraints


def transfers(graph: Graph) -> Transfers:
    return Counter(map(_task_and_channel, _calls(graph, _LOAD, _STORE, _COPY)))


def describe(graph: Graph) -> str:
    return "".join(
        f"{tensor}: live in steps {tensor.born} to {tensor.last_used}\n" for tensor in _tensors(graph)
    )


def check_placement(graph: Graph, sizes: Sequence[int]) -> None:
    live: list[_Tensor] = []
    for tensor in _tensors(graph):
        if not 1 <= tensor.memory <= len(sizes) or tensor.end > sizes[tensor.memory - 1]:
            raise CheckFailed(f"{tensor} lies outside the memories, whose sizes are {list(sizes)}")
        live = [other for other in live if other.last_used >= tensor.born]
        for other in live if tensor.written else ():
            if other.memory == tensor.memory and max(other.start, tensor.start) < min(other.end, tensor.end):
                raise CheckFailed(f"live tensors overlap: {tensor} overwrites {other}")
        live.append(tensor)


def check_copies(graph: Graph, before: Transfers) -> None:
    if left := _calls(graph, _LOAD, _STORE):
        raise CheckFailed(f"iDMA loads and stores did not become copies: {', '.join(n.name for n in left)}")
    for copy in _calls(graph, _COPY):
        if (place := copy.meta["spec"].mem_id) == copy.args[0].meta["spec"].mem_id:
            raise CheckFailed(f"an iDMA copy within one memory was not removed: {copy.name}, memory {place}")
    if changed := transfers(graph) - before:
        raise CheckFailed(
            f"an iDMA copy has another task and channel than it was given: {min(changed)}, "
            f"not {min(before - transfers(graph), default='any')}"
        )
    for wait in _calls(graph, _WAIT):
        if _name(wait.args[0]) != _COPY:
            raise CheckFailed(f"{wait.name} waits for {wait.args[0].name}, which is not an iDMA copy")


def _tensors(graph: Graph) -> list[_Tensor]:
    steps = {node: step for step, node in enumerate(graph.nodes)}
    tensors = []
    for node, step in steps.items():
        if node.op == "output" or node.target is memory.alloc:
            continue
        renames = node.target in (memory.view, operator.getitem) or _name(node).endswith(("_nop", _WAIT))
        last_used = max((steps[user] for user in node.users), default=step)
        born = 0 if node.op == "placeholder" else step
        for spec in tree_leaves(node.meta.get("spec")):
            if isinstance(spec, TensorSpec) and spec.mem_offset is not None and not spec.const:
                if node.target is operator.getitem and node.args[0].target is memory.alloc:
                    continue
                start, end = spec.mem_offset, spec.mem_offset + spec.nbytes()
                tensors.append(_Tensor(node.name, spec.mem_id, start, end, born, last_used, not renames))
    return tensors


def _task_and_channel(node: Node) -> tuple[int, int]:
    given = dict(zip(("task_num", "channel"), node.args[1:], strict=False)) | dict(node.kwargs)
    return given.get("task_num", 0), given.get("channel", 0)


def _calls(graph: Graph, *names: str) -> list[Node]:
    return [node for node in graph.nodes if _name(node) in names]


def _name(node: Node) -> str:
    schema = getattr(node.target, "_schema", None)
    return str(schema.name) if schema else ""
