"""Cortex-M: operators become CMSIS-NN kernels, whose Python implementations are run."""

import sys
from importlib.metadata import distribution
from typing import Any

import torch

# A checkout has no built bindings for CMSIS-NN. The backend then looks for them on the path.
sys.path.append(str(distribution("executorch").locate_file("executorch/backends/cortex_m/library/_cmsis_nn")))

from executorch.backends.cortex_m.edge_compile_config import cortex_m_edge_compile_config
from executorch.backends.cortex_m.passes.cortex_m_pass_manager import CortexMPassManager
from executorch.backends.cortex_m.quantizer.quantizer import CortexMQuantizer
from executorch.exir import EdgeProgramManager, to_edge
from torch.export import ExportedProgram

from backend_checks.lowering import KernelLibrary


class CortexM(KernelLibrary):
    package = namespace = "cortex_m"
    replaces = frozenset(
        f"aten.{name}"
        for name in ("add", "mul", "linear", "bmm", "convolution", "avg_pool2d", "max_pool2d", "_softmax")
    )

    def export(self, module: torch.nn.Module) -> ExportedProgram:
        # The kernels take images with channels last, and the backend leaves any other in float.
        self.inputs = tuple(
            x.to(memory_format=torch.channels_last) if x.dim() == 4 else x for x in self.inputs
        )
        return super().export(module)

    def quantizer(self) -> Any:
        return CortexMQuantizer()

    def lower(self, program: ExportedProgram) -> EdgeProgramManager:
        config = cortex_m_edge_compile_config()
        edge = to_edge(program, compile_config=config).exported_program()
        return EdgeProgramManager(CortexMPassManager(edge).transform(), compile_config=config)
