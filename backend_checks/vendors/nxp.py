"""NXP: partitions are converted to Neutron's IR, which LiteRT runs. Only compiling it needs NXP's SDK."""

import copy
from collections.abc import Iterable
from typing import Any

import torch
from executorch.exir import EdgeCompileConfig, EdgeProgramManager, to_edge_transform_and_lower
from executorch.exir.backend.backend_details import BackendDetails, PreprocessResult
from executorch.exir.lowered_backend_module import LoweredBackendModule
from torch.export import ExportedProgram

from backend_checks.lowering import Backend, Tensors
from backend_checks.vendors.neutron_sdk import TARGET  # Stands in for a missing SDK, so it comes first.

# isort: split
from executorch.backends.nxp import nxp_backend
from executorch.backends.nxp.backend.data_format import DataFormat
from executorch.backends.nxp.backend.edge_program_converter import EdgeProgramToIRConverter
from executorch.backends.nxp.backend.neutron_target_spec import NeutronTargetSpec
from executorch.backends.nxp.edge_passes.neutron_edge_pass_manager import NeutronEdgePassManager
from executorch.backends.nxp.neutron_partitioner import NeutronPartitioner, supported_ops
from executorch.backends.nxp.quantizer.neutron_quantizer import NeutronQuantizer
from executorch.backends.nxp.quantizer.utils import calibrate_and_quantize

_UNDECOMPOSED = [torch.ops.aten.prelu.default, torch.ops.aten.pad.default, torch.ops.aten.hardswish.default]


class NeutronIr(BackendDetails):  # type: ignore[misc]
    """NXP's delegate up to the step that needs the SDK. No `.pte` is ever made from it."""

    @staticmethod
    def preprocess(edge_program: ExportedProgram, compile_specs: Any) -> PreprocessResult:
        converter = EdgeProgramToIRConverter()
        ir, formats, _ = converter.convert_program(
            edge_program, neutron_target_spec=NeutronTargetSpec(TARGET)
        )
        return PreprocessResult(processed_bytes=ir, _delegate_info_meta=formats)


class Neutron(Backend):
    package = "nxp"
    cpu_operators = frozenset({"aten.detach_copy"})

    @classmethod
    def claimed_operators(cls) -> Iterable[Any]:
        return list(supported_ops)

    def quantize(self, program: ExportedProgram) -> torch.nn.Module:
        quantizer = NeutronQuantizer(NeutronTargetSpec(TARGET))
        module = calibrate_and_quantize(program.module(check_guards=False), [self.inputs], quantizer)
        self.weights = module.state_dict()
        return module

    def lower(self, program: ExportedProgram) -> EdgeProgramManager:
        self.program = program
        return self._delegate_to(NeutronIr)

    def compile(self, lowered: EdgeProgramManager) -> bytes:
        return super().compile(self._delegate_to(nxp_backend.NeutronBackend))

    def _delegate_to(self, delegate: type) -> EdgeProgramManager:
        partitioner = NeutronPartitioner(
            nxp_backend.generate_neutron_compile_spec(TARGET),
            NeutronTargetSpec(TARGET),
            post_quantization_state_dict=self.weights,
            preserve_ops=_UNDECOMPOSED,
        )
        partitioner.delegation_spec = partitioner.delegation_spec._replace(backend_id=delegate.__name__)
        return to_edge_transform_and_lower(
            copy.deepcopy(self.program),
            transform_passes=NeutronEdgePassManager(),
            partitioner=[partitioner],
            compile_config=EdgeCompileConfig(_check_ir_validity=False),
        )

    def run_partition(self, partition: LoweredBackendModule, inputs: Tensors) -> Tensors:
        from ai_edge_litert.interpreter import Interpreter, OpResolverType

        formats = partition.meta["_delegate_info_meta"]
        interpreter = Interpreter(
            model_content=partition.processed_bytes,
            experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        )
        interpreter.allocate_tensors()
        slots = {slot["name"]: slot["index"] for slot in interpreter.get_input_details()}
        for (name, layout), tensor in zip(formats["inputs"].items(), inputs, strict=True):
            laid_out = tensor.movedim(1, -1) if layout == DataFormat.CHANNELS_LAST else tensor
            interpreter.set_tensor(slots[name], laid_out.contiguous().numpy())
        interpreter.invoke()
        outputs = []
        for slot in interpreter.get_output_details():
            tensor = torch.as_tensor(interpreter.get_tensor(slot["index"]))
            channels_last = formats["outputs"][slot["name"]] == DataFormat.CHANNELS_LAST
            outputs.append(tensor.movedim(-1, 1).contiguous() if channels_last else tensor)
        return outputs
