"""Takes one cell through export, quantize, lower, compile and compare."""

import sys
import traceback
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from backend_checks import numerics, source, speedups
from backend_checks.cases import Example
from backend_checks.jobs import GENERATOR, PTE_FILE, UNFINISHED, Job, describe_error, one_line
from backend_checks.lowering import Backend, CheckFailed, CompilerFailed, Tensors, partitions
from backend_checks.program_check import check_program
from backend_checks.results import OPERATOR_LIMIT, CellResult, Metrics, StageStatus, status_of
from backend_checks.spec import BadInput, Stage

SEED = 0
QUANTIZATION_NOISE_LIMIT = Example.noise_limit

speedups.scan_operators_only_when_new()


class _Function(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: Any) -> Any:
        return self.function(*inputs)


class Pipeline:
    backend: Backend

    def __init__(self, job: Job) -> None:
        self.job = job
        self.is_generated = "generated" in job.suites
        self.stages: dict[Stage, StageStatus] = dict.fromkeys(
            ("export", "quantize", "lower", "compile", "compare"), "skipped"
        )
        self.reasons: dict[Stage, str] = {}
        self.metrics: dict[str, Any] = {}
        self.delegated: Counter[str] = Counter()
        self.undelegated: Counter[str] = Counter()

    def run(self) -> None:
        if not self._attempt("export", self._export):
            return
        steps: dict[Stage, Callable[[], None]] = {
            "quantize": self._quantize,
            "lower": self._lower,
            "compile": self._compile,
            "compare": lambda: self._check(self.backend.run(self.runnable)),
            "device": lambda: self._check(self.backend.run_on_device()),
        }
        applies = {"quantize": self.backend.quantized, "device": self.backend.has_device}
        for stage, step in steps.items():
            if applies.get(stage, True) and not self._attempt(stage, step):
                return

    def _attempt(self, stage: Stage, step: Callable[[], None]) -> bool:
        """Whether later stages can still run."""
        print(f"== {stage}", file=sys.stderr)
        if stage in self.job.unavailable:
            self._record(stage, "unavailable", self.job.unavailable[stage])
            return stage not in ("quantize", "lower")
        self._record(stage, "failed", UNFINISHED)  # What stays on disk if this stage crashes or hangs.
        try:
            step()
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            self._record(stage, "skipped")
            self._record("compile" if isinstance(error, CompilerFailed) else stage, "failed", _cause(error))
            return False
        self._record(stage, "passed")
        return True

    def _export(self) -> None:
        backend = source.load_backend(self.job.backend)
        source.require_from_checkout(backend.package, self.job.source)
        if self.is_generated:
            build = partial(source.load(f"{GENERATOR}:build"), self.job.case)
        else:
            build = getattr(source.load_cases(self.job.case_file), self.job.case)
        torch.manual_seed(SEED)
        example = build()
        if not isinstance(example, Example) or not isinstance(example.inputs, tuple):
            raise CheckFailed("a case must return Example(module, inputs), where inputs is a tuple")
        self.backend = backend(example, self.job.folder)
        module = example.module if isinstance(example.module, torch.nn.Module) else _Function(example.module)
        self.tolerance = example.quantized_tolerance if backend.quantized else example.float_tolerance
        self.reference = _outputs(module.eval(), self.backend.inputs)
        self._require_telling_inputs(module)
        self.program = self.backend.export(_traced(module, example.inputs) if self.is_generated else module)

    def _require_telling_inputs(self, module: torch.nn.Module) -> None:
        if not self.reference or not all(output.isfinite().all() for output in self.reference):
            raise CheckFailed("the case must give finite outputs in eager mode")
        blank = _outputs(module, [torch.zeros_like(tensor) for tensor in self.backend.inputs])
        if (
            numerics.largest_error([output.nan_to_num() for output in blank], self.reference)
            <= self.tolerance
        ):
            raise CheckFailed("the case cannot expose a wrong result: inputs of zero would pass as well")

    def _quantize(self) -> None:
        module = self.backend.quantize(self.program)
        eager, self.reference = self.reference, _outputs(module, self.backend.inputs)
        noise = numerics.noise(self.reference, eager)
        print(f"quantization noise: {noise:.3g}", file=sys.stderr)
        if noise > (limit := self.backend.example.noise_limit):
            raise CheckFailed(f"quantizing adds noise of {noise:.3g}; the limit is {limit}")
        self.program = torch.export.export(module, self.backend.inputs)

    def _lower(self) -> None:
        self.lowered = self.backend.lower(self.program)
        program = self.lowered.exported_program()
        self.runnable = program.module(check_guards=False)  # A copy: compiling rewrites the graph in place.
        self.delegated, self.undelegated = self.backend.placement(program)
        self.metrics["delegates"] = len(partitions(program))
        if self.is_generated:
            return  # A registry names operators, and a backend may still decline a shape or an argument.
        self.backend.check_delegated(self.delegated)
        on_cpu = self.backend.example.on_cpu
        allowed = {*on_cpu.get(self.job.target, ()), *on_cpu.get(self.job.vendor, ())}
        stray = [op for op in self.undelegated if op not in allowed and not self.backend.may_stay_on_cpu(op)]
        if stray:
            raise CheckFailed(f"not delegated: {', '.join(sorted(stray))}")
        if not (self.delegated or self.undelegated):
            raise CheckFailed("nothing was delegated: no operator is left after lowering")

    def _compile(self) -> None:
        pte = self.backend.compile(self.lowered)
        self.metrics["pte_bytes"] = (self.job.folder / PTE_FILE).write_bytes(pte)
        if self.backend.compiled:
            check_program(pte, self.backend.compiled.exported_program())

    def _check(self, outputs: Tensors) -> None:
        outputs = [output.detach() for output in outputs]
        error = numerics.largest_error(outputs, self.reference)
        self.metrics |= {"error": max(error, self.metrics.get("error", 0)), "tolerance": self.tolerance}
        if error > self.tolerance:
            against = "fake-quantized" if self.backend.quantized else "eager"
            raise CheckFailed(
                f"the output differs from the {against} output: error {error:.3g}, "
                f"tolerance {self.tolerance:g}, cosine {numerics.similarity(outputs, self.reference):.2f}"
            )

    def _record(self, stage: Stage, status: StageStatus, reason: str | None = None) -> None:
        self.stages[stage] = status
        self.reasons.pop(stage, None)
        if reason:
            self.reasons[stage] = one_line(reason)
        backend = getattr(self, "backend", None)
        costs = sorted(backend.operator_costs if backend else [], key=lambda cost: -cost.cycles)
        result = CellResult(
            target=self.job.target,
            case=self.job.case,
            suites=self.job.suites,
            status=status_of(self.stages),
            stages=self.stages,
            reasons=self.reasons,
            delegated=dict(sorted(self.delegated.items())),
            undelegated=dict(sorted(self.undelegated.items())),
            metrics=Metrics(**self.metrics, **(backend.estimates if backend else {})),
            operator_costs=tuple(costs[:OPERATOR_LIMIT]),
        )
        self.job.save(result)


def _traced(module: torch.nn.Module, inputs: Tensors) -> torch.nn.Module:
    """Only tracing can see through a sample's arguments, so the backend is given the plain graph."""
    graph = torch.export.export(module, inputs).module(check_guards=False)
    del graph.train, graph.eval  # Torch replaces them by ones that raise, and Cadence calls `eval`.
    return graph


def _outputs(module: torch.nn.Module, inputs: Tensors) -> Tensors:
    with torch.no_grad():
        outputs: Tensors = tree_leaves(module(*(tensor.clone() for tensor in inputs)))
    return outputs


def _cause(error: BaseException) -> str:
    return str(error) if isinstance(error, CheckFailed | CompilerFailed | BadInput) else describe_error(error)
