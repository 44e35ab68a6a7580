"""Checks a `.pte` against the graph that it was made from. Most targets have no runtime here to read it."""

import math
from typing import Any

import torch
from executorch.exir import memory, schema
from executorch.exir._serialize._program import deserialize_pte_binary
from executorch.exir.delegate import executorch_call_delegate
from executorch.exir.tensor import get_scalar_type
from torch.export import ExportedProgram
from torch.fx import Node
from torch.utils._pytree import tree_leaves

from backend_checks.lowering import CheckFailed

# These are emitted or not as the memory plan allows, and compute nothing.
_BOOKKEEPING = "executorch_prim::"


def check_program(pte: bytes, exported: ExportedProgram) -> None:
    """The same calls in the same order, on the same constants, scalars and places in memory."""
    file = deserialize_pte_binary(pte)
    _Comparison(file.program, exported).run()


class _Comparison:
    def __init__(self, program: Any, exported: ExportedProgram) -> None:
        self.program, self.exported = program, exported
        self.plan = program.execution_plan[0]
        stored = {**exported.state_dict, **exported.constants}
        self.constants = {
            spec.arg.name: stored[spec.target]
            for spec in exported.graph_signature.input_specs
            if spec.target in stored
        }

    def run(self) -> None:
        steps = [step.instr_args for chain in self.plan.chains for step in chain.instructions]
        if any(isinstance(step, schema.JumpFalseCall) for step in steps):
            return  # Branches and loops are flattened, so their calls have no one order.
        calls = [(name, step) for step in steps if (name := self._called(step))]
        nodes = [(name, node) for node in self.exported.graph.nodes if (name := self._target(node))]
        if (found := [name for name, _ in calls]) != (wanted := [name for name, _ in nodes]):
            raise _differs(f"it calls {', '.join(found) or 'nothing'}, and not {', '.join(wanted)}")
        for (_, call), (_, node) in zip(calls, nodes, strict=True):
            if isinstance(call, schema.DelegateCall):
                self._delegate(call, node)
            else:
                self._kernel(call, node)
        mutated = len(self.exported.graph_signature.output_specs) - len(self.plan.outputs)
        outputs = tree_leaves(self.exported.graph.output_node().args)[mutated:]
        for place, (index, output) in enumerate(zip(self.plan.outputs, outputs, strict=True)):
            self._value(index, output, f"output {place}")

    def _called(self, step: Any) -> str | None:
        if isinstance(step, schema.DelegateCall):
            return str(self.plan.delegates[step.delegate_index].id)
        if isinstance(step, schema.KernelCall):
            kernel = self.plan.operators[step.op_index]
            return None if kernel.name.startswith(_BOOKKEEPING) else f"{kernel.name}.{kernel.overload or ''}"
        return None

    def _target(self, node: Node) -> str | None:
        if node.target is executorch_call_delegate:
            return str(self._partition(node).backend_id)
        signature = getattr(node.target, "_schema", None)
        if signature is None or signature.name.startswith(_BOOKKEEPING):
            return None
        return f"{signature.name}.{signature.overload_name}"

    def _partition(self, node: Node) -> Any:
        return getattr(self.exported.graph_module, node.args[0].target)

    def _delegate(self, call: Any, node: Node) -> None:
        stored = self.program.backend_delegate_data[self.plan.delegates[call.delegate_index].processed.index]
        if bytes(stored.data) != bytes(self._partition(node).processed_bytes):
            raise _differs(f"the partition of {node.name} is not what its backend compiled")
        for place, (index, given) in enumerate(zip(call.args, tree_leaves(node.args[1:]), strict=False)):
            self._value(index, given, f"input {place} of {node.name}")

    def _kernel(self, call: Any, node: Node) -> None:
        arguments = node.target._schema.arguments
        if len(call.args) < len(arguments):
            raise _differs(f"{node.name} lacks arguments")
        given = dict(zip((argument.name for argument in arguments), node.args, strict=False)) | node.kwargs
        for index, argument in zip(call.args, arguments, strict=False):
            wanted = given.get(argument.name, argument.default_value)
            self._value(index, wanted, f"{argument.name} of {node.name}")

    def _value(self, index: int, wanted: Any, what: str) -> None:
        value = self.plan.values[index].val
        if isinstance(wanted, Node):
            if isinstance(value, schema.Tensor):
                self._tensor(value, wanted, what)
        elif isinstance(value, schema.IntList | schema.TensorList | schema.OptionalTensorList):
            if len(value.items) != len(wanted):
                raise _differs(f"{what} has {len(value.items)} items, and not {len(wanted)}")
            for item, part in zip(value.items, wanted, strict=True):
                if part is not None:
                    self._value(item, part, what)
        elif isinstance(wanted, bool | int | float | str | list | tuple):
            [found] = vars(value).values() or [None]
            if not _same_scalars(found, wanted):
                raise _differs(f"{what} is {found}, and not {wanted}")

    def _tensor(self, tensor: Any, node: Node, what: str) -> None:
        [spec, *_] = tree_leaves(node.meta["spec"])
        if (list(tensor.sizes), get_scalar_type(tensor.scalar_type)) != (list(spec.shape), spec.dtype):
            raise _differs(f"{what} has another shape or type")
        origin = node
        while origin.target is memory.view:
            origin = origin.args[0]
        place = tensor.allocation_info
        if place and spec.mem_offset is not None:
            if (place.memory_id, place.memory_offset) != (spec.mem_id, spec.mem_offset):
                raise _differs(f"{what} is not where the memory plan put it")
        elif origin.name in self.constants and (origin is node or tensor.data_buffer_idx):
            wanted = self.constants[origin.name].detach().reshape(tensor.sizes)
            laid_out = wanted.permute(list(tensor.dim_order)).contiguous().reshape(-1).view(torch.uint8)
            stored = self.program.constant_buffer[tensor.data_buffer_idx].storage if laid_out.numel() else b""
            if not bytes(stored).startswith(laid_out.numpy().tobytes()):
                raise _differs(f"the constant {origin.name}, which is {what}, has other values")


def _same_scalars(found: Any, wanted: Any) -> bool:
    """Infinity is stored as text, and `flatc` rounds what it reads back."""
    if isinstance(wanted, list | tuple):
        return (
            isinstance(found, list) and len(found) == len(wanted) and all(map(_same_scalars, found, wanted))
        )
    if isinstance(wanted, float) and isinstance(found, int | float | str):
        return math.isnan(wanted) or math.isclose(float(found), wanted, rel_tol=1e-9, abs_tol=1e-11)
    return bool(found == wanted)


def _differs(how: str) -> CheckFailed:
    return CheckFailed(f"the .pte differs from the graph: {how}")
