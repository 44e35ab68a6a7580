"""What a vendor fills in. `pipeline` calls these steps in order, once, in a process of their own."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import torch
from executorch.exir import EdgeCompileConfig, EdgeProgramManager, to_edge_transform_and_lower
from executorch.exir.delegate import executorch_call_delegate
from executorch.exir.lowered_backend_module import LoweredBackendModule, get_lowered_submodules
from torch.export import ExportedProgram
from torch.utils._pytree import tree_leaves
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

from backend_checks.cases import Example
from backend_checks.results import OperatorCost

Tensors = Sequence[torch.Tensor]


class CheckFailed(Exception):
    """The backend ran, and what it produced is wrong."""


class CompilerFailed(Exception):
    """The vendor's compiler refused a partition. This fails `compile`, even when raised while lowering."""


class Backend:
    package: ClassVar[str | None] = None
    """The folder under ExecuTorch's `backends/` that a checkout under test must supply."""
    quantized: ClassVar[bool] = True
    has_device: ClassVar[bool] = False
    cpu_operators: ClassVar[frozenset[str]] = frozenset()
    """Operators that this target is known not to accelerate."""

    def __init__(self, example: Example, folder: Path) -> None:
        self.example = example
        self.inputs = example.inputs
        self.folder = folder
        """Files written here are kept as the cell's artifacts."""
        self.estimates: dict[str, int] = {}
        """Any of `cycles`, `sram_bytes` and `flash_bytes`."""
        self.operator_costs: list[OperatorCost] = []
        self.compiled: Any = None
        """What `to_executorch` returned. The `.pte` is checked against its graph."""

    @classmethod
    def warm_up(cls) -> None:
        """Fills the backend's own caches in the fork server, so that not every cell has to."""

    @classmethod
    def claimed_operators(cls) -> Iterable[Any]:
        """What the backend's own registry says that it takes: operators, or names like `aten::add`."""
        return ()

    def quantizer(self) -> Any:
        raise NotImplementedError

    def partitioners(self) -> list[Any]:
        return []

    def run_partition(self, partition: LoweredBackendModule, inputs: Tensors) -> Tensors:
        raise NotImplementedError

    def export(self, module: torch.nn.Module) -> ExportedProgram:
        # Some quantizers find operators by source information that only a strict export records.
        return torch.export.export(module, self.inputs, strict=True)

    def quantize(self, program: ExportedProgram) -> torch.nn.Module:
        """The fake-quantized module, which is also the reference."""
        prepared = prepare_pt2e(program.module(check_guards=False), self.quantizer())
        prepared(*self.inputs)
        return convert_pt2e(prepared)

    def lower(self, program: ExportedProgram) -> EdgeProgramManager:
        config = EdgeCompileConfig(_check_ir_validity=False)
        return to_edge_transform_and_lower(program, partitioner=self.partitioners(), compile_config=config)

    def placement(self, program: ExportedProgram) -> tuple[Counter[str], Counter[str]]:
        """The operators on the accelerator, and those left to the CPU."""
        inside = (operators(partition.original_module) for partition in partitions(program))
        return sum(inside, Counter()), operators(program)

    def check_delegated(self, operators: Counter[str]) -> None:
        """Raises `CheckFailed` if a written case needs an operator that is not among these."""

    def may_stay_on_cpu(self, operator: str) -> bool:
        return operator in self.cpu_operators

    def compile(self, lowered: EdgeProgramManager) -> bytes:
        """The `.pte` file's content."""
        self.compiled = lowered.to_executorch()
        return bytes(self.compiled.buffer)

    def run(self, module: torch.fx.GraphModule) -> Tensors:
        """The outputs of the lowered `module`, with each partition given to `run_partition`."""
        backend = self

        class Interpreter(torch.fx.Interpreter):  # type: ignore[misc]
            def call_function(self, target: Any, args: Any, kwargs: Any) -> Any:
                if target is executorch_call_delegate:
                    return backend.run_partition(args[0], args[1:])
                return super().call_function(target, args, kwargs)

        outputs: Tensors = tree_leaves(Interpreter(module).run(*self.inputs))
        return outputs

    def run_on_device(self) -> Tensors:
        """The outputs of the `.pte` on a device or its simulator, if `has_device`."""
        raise NotImplementedError


class KernelLibrary(Backend):
    """A backend with no delegate, which replaces operators by kernels of its own."""

    namespace: ClassVar[str]
    replaces: ClassVar[frozenset[str]]
    """Operators that must not survive lowering."""

    def placement(self, program: ExportedProgram) -> tuple[Counter[str], Counter[str]]:
        used = operators(program)
        own = Counter({name: times for name, times in used.items() if name.startswith(f"{self.namespace}.")})
        return own, used - own

    def may_stay_on_cpu(self, operator: str) -> bool:
        return operator not in self.replaces


def partitions(program: ExportedProgram) -> list[LoweredBackendModule]:
    return [partition for _, partition, _ in get_lowered_submodules(program.graph_module)]


def operators(program: ExportedProgram) -> Counter[str]:
    """Named like `aten.add`. Conversions to and from int8 are left out: they surround every partition."""
    schemas = (getattr(node.target, "_schema", None) for node in program.graph.nodes)
    names = (schema.name.replace("::", ".") for schema in schemas if schema)
    return Counter(name for name in names if "quantize_per_" not in name)
