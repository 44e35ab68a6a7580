"""Cortex-M: operators become CMSIS-NN kernels, whose Python implementations are run."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import torch

from backend_checks import shims  # noqa: F401 (the backend needs them)
from backend_checks.lowering import KernelLibrary

# isort: split
from executorch.backends.cortex_m.passes.cortex_m_pass_manager import CortexMPassManager
from executorch.backends.cortex_m.quantizer.quantizer import CortexMQuantizer
from executorch.exir import EdgeCompileConfig, EdgeProgramManager, to_edge
from torch.export import ExportedProgram

_CONFIG = "executorch.backends.cortex_m.edge_compile_config"


def _edge_config() -> EdgeCompileConfig:
    if find_spec(_CONFIG):
        return import_module(_CONFIG).cortex_m_edge_compile_config()
    # Release 1.4 has it only in its tests.
    return import_module("executorch.backends.cortex_m.test.tester").CortexMToEdge().edge_compile_conf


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
        config = _edge_config()
        edge = to_edge(program, compile_config=config).exported_program()
        return EdgeProgramManager(CortexMPassManager(edge).transform(), compile_config=config)
