"""Arm: TOSA in the reference model, Ethos-U through Vela, VGF on the ML SDK runtime."""

from collections.abc import Iterable
from typing import Any, ClassVar

from executorch.backends.arm import quantizer
from executorch.backends.arm.ethosu import EthosUBackend, EthosUCompileSpec, EthosUPartitioner
from executorch.backends.arm.operator_support import tosa_profile_supported_op_lists as op_lists
from executorch.backends.arm.operator_support.tosa_supported_operators import (
    get_registered_tosa_support_checks,
)
from executorch.backends.arm.test import runner_utils
from executorch.backends.arm.tosa.compile_spec import TosaCompileSpec
from executorch.backends.arm.tosa.partitioner import TOSAPartitioner
from executorch.backends.arm.vgf import VgfCompileSpec, VgfPartitioner
from executorch.exir import EdgeProgramManager
from executorch.exir.lowered_backend_module import LoweredBackendModule
from torch.export import ExportedProgram

from backend_checks import tools
from backend_checks.lowering import Backend, Tensors, partitions
from backend_checks.vendors import ml_sdk, vela


class _Arm(Backend):
    package = "arm"
    profile: ClassVar[str]
    spec_class: ClassVar[Any] = TosaCompileSpec
    quantizer_class: ClassVar[Any] = quantizer.TOSAQuantizer
    partitioner_class: ClassVar[Any] = TOSAPartitioner

    @classmethod
    def claimed_operators(cls) -> Iterable[Any]:
        listed = op_lists.TOSA_PRO_INT_SupportList if cls.quantized else op_lists.TOSA_PRO_FP_SupportList
        checks = get_registered_tosa_support_checks(cls.spec_class(cls.profile).tosa_spec)
        return [*listed, *(operator for check in checks for operator in check.targets)]

    def compile_spec(self) -> Any:
        return self.spec_class(self.profile)

    def quantizer(self) -> Any:
        chosen = self.quantizer_class(self.compile_spec())
        chosen.set_global(quantizer.get_symmetric_quantization_config())
        return chosen

    def partitioners(self) -> list[Any]:
        return [self.partitioner_class(self.compile_spec())]

    def run_tosa(self, tosa: bytes, partition: LoweredBackendModule, inputs: Tensors) -> Tensors:
        output = partition.original_module.graph.output_node()
        outputs: Tensors = runner_utils.run_tosa_graph(tosa, self.compile_spec().tosa_spec, inputs, output)
        return outputs


class TosaInteger(_Arm):
    profile = "TOSA-1.0+INT"

    def run_partition(self, partition: LoweredBackendModule, inputs: Tensors) -> Tensors:
        return self.run_tosa(partition.processed_bytes, partition, inputs)


class TosaFloat(TosaInteger):
    profile = "TOSA-1.0+FP"
    quantized = False


class _EthosU(_Arm):
    """`compare` runs the TOSA that Vela was given. Only the FVP can run what Vela made of it."""

    has_device = True
    quantizer_class = quantizer.EthosUQuantizer
    partitioner_class = EthosUPartitioner
    target: ClassVar[str]
    board: ClassVar[str]

    def compile_spec(self) -> Any:
        return EthosUCompileSpec(self.profile, extra_flags=list(vela.FLAGS))

    def lower(self, program: ExportedProgram) -> EdgeProgramManager:
        with vela.recording(EthosUBackend, self.folder / "vela") as self.runs:
            lowered = super().lower(program)
        used = [self.runs[partition.processed_bytes] for partition in partitions(lowered.exported_program())]
        self.estimates, self.operator_costs = vela.read_estimates(used)
        return lowered

    def run_partition(self, partition: LoweredBackendModule, inputs: Tensors) -> Tensors:
        return self.run_tosa(self.runs[partition.processed_bytes].tosa, partition, inputs)

    def run_on_device(self) -> Tensors:
        outputs: Tensors = runner_utils.run_corstone(
            self.compiled, self.inputs, self.folder / "fvp", self.board, tools.fvp_runner(self.target), 3600
        )
        return outputs


class EthosU55(_EthosU):
    target, profile, board = "arm-ethos-u55", "ethos-u55-128", "corstone-300"
    cpu_operators = frozenset({"aten.upsample_bilinear2d"})  # The backend resizes only by nearest neighbour.


class EthosU85(_EthosU):
    target, profile, board = "arm-ethos-u85", "ethos-u85-128", "corstone-320"


class VgfInteger(_Arm):
    profile = "TOSA-1.0+INT"
    spec_class = VgfCompileSpec
    quantizer_class = quantizer.VgfQuantizer
    partitioner_class = VgfPartitioner

    def run_partition(self, partition: LoweredBackendModule, inputs: Tensors) -> Tensors:
        arrays = ml_sdk.run(partition.processed_bytes, list(map(runner_utils.torch_tensor_to_numpy, inputs)))
        nodes = partition.original_module.graph.output_node().args[0]
        return [runner_utils.numpy_to_torch_tensor(*pair) for pair in zip(arrays, nodes, strict=True)]


class VgfFloat(VgfInteger):
    profile = "TOSA-1.0+FP"
    quantized = False
