"""No delegate: the `.pte` runs on ExecuTorch's portable kernels."""

import torch
from executorch.runtime import Runtime

from backend_checks.lowering import Backend, Tensors


class InRuntime(Backend):
    quantized = False

    def run(self, module: torch.fx.GraphModule) -> Tensors:
        program = Runtime.get().load_program(self.compiled.buffer)
        return [output.clone() for output in program.load_method("forward").execute(self.inputs)]


class Portable(InRuntime):
    def may_stay_on_cpu(self, operator: str) -> bool:
        return True
