"""Cadence: operators become its own kernels, memory is planned, and its reference operators are run."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from executorch.exir import EdgeProgramManager, ExecutorchBackendConfig
from executorch.exir.passes import ToOutVarPass
from executorch.exir.passes.sym_shape_eval_pass import ConstraintBasedSymShapeEvalPass
from torch.export import ExportedProgram

from backend_checks import shims  # noqa: F401 (the backend needs them)
from backend_checks.lowering import CheckFailed, KernelLibrary
from backend_checks.vendors import cadence_memory

# isort: split
from executorch.backends.cadence.aot import compiler, pass_utils, ref_implementations  # noqa: F401 (registers them)
from executorch.backends.cadence.aot.memory_planning import CadenceMemoryPlanning
from executorch.backends.cadence.aot.passes import apply_exir_ops_passes
from executorch.backends.cadence.aot.quantizer.quantizer import CadenceWakeWordQuantizer
from executorch.backends.cadence.aot.utils import MemoryConfig

# Release 1.4 has numbered levels.
_MODE = pass_utils.CompileMode.DEFAULT if hasattr(pass_utils, "CompileMode") else 1

MEMORY_SIZES = (128 * 1024, 128 * 1024, 256 * 1024 * 1024)
"""Fastest first: two local memories, then system memory."""

_QUANTIZED_KERNELS = {
    "aten.add.Tensor": "cadence.quantized_add",
    "aten.conv1d.default": "cadence.quantized_conv1d",
    "aten.conv2d.default": "cadence.quantized_conv2d",
}


class Cadence(KernelLibrary):
    package = namespace = "cadence"
    replaces = frozenset(
        f"aten.{name}" for name in ("convolution", "linear", "addmm", "mm", "bmm", "relu", "max_pool2d")
    )

    @classmethod
    def claimed_operators(cls) -> Iterable[Any]:
        """What its quantizer fuses, and what it has HiFi kernels for."""
        patterns = (part.pattern for part in CadenceWakeWordQuantizer().quantizers)
        kernels = Path(compiler.__file__).with_name("functions_hifi.yaml").read_text(encoding="utf-8")
        fused = (operator for pattern in patterns for operator in pattern.partition_types())
        return [*fused, *re.findall(r"^- op: (\S+)", kernels, re.MULTILINE)]

    def quantizer(self) -> Any:
        return CadenceWakeWordQuantizer()  # The default patterns, with add and cat.

    def export(self, module: torch.nn.Module) -> ExportedProgram:
        kept = self.quantizer().get_ops_to_preserve_from_decomposition()
        return compiler.trace(module, self.inputs, ops_to_keep=kept)

    def quantize(self, program: ExportedProgram) -> torch.nn.Module:
        self._kernels_due = {
            _QUANTIZED_KERNELS[str(node.target)]
            for node in program.graph.nodes
            if str(node.target) in _QUANTIZED_KERNELS and len(node.all_input_nodes) > 1
        }
        prepared = compiler.prepare_traced_pt2(program, self.quantizer())
        prepared(*self.inputs)
        return compiler.convert_pt2(prepared)

    def lower(self, program: ExportedProgram) -> EdgeProgramManager:
        fused = compiler.apply_pre_edge_transform_passes(program, self.quantizer())
        return apply_exir_ops_passes(_MODE, compiler._lower_ep_to_edge(fused))

    def check_delegated(self, operators: Counter[str]) -> None:
        # Float operators become Cadence's kernels too, so a quantizer that did nothing would otherwise pass.
        if lacking := [
            kernel for kernel in self._kernels_due if not any(op.startswith(kernel) for op in operators)
        ]:
            raise CheckFailed(f"not quantized: no {', '.join(sorted(lacking))} kernel is used")

    def compile(self, lowered: EdgeProgramManager) -> bytes:
        sizes = list(self.example.options.get("memory_sizes", MEMORY_SIZES))
        transfers = cadence_memory.transfers(lowered.exported_program().graph)
        planning = CadenceMemoryPlanning(
            MemoryConfig(sizes),
            _MODE,
            mem_algo=self.example.options.get("memory_planner", 0),
            additional_constraint_gen_passes=[cadence_memory.pin_transferred_buffers(len(sizes))],
        )
        config = ExecutorchBackendConfig(
            memory_planning_pass=planning,
            to_out_var_pass=ToOutVarPass(),
            sym_shape_eval_pass=ConstraintBasedSymShapeEvalPass(),
        )
        self.compiled = lowered.to_executorch(config)
        planned = self.compiled.exported_program().graph
        (self.folder / "memory-plan.txt").write_text(cadence_memory.describe(planned), encoding="utf-8")
        cadence_memory.check_placement(planned, sizes)
        cadence_memory.check_copies(planned, transfers)
        return bytes(self.compiled.buffer)
