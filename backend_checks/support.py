"""What a run says about each aten operator on each target."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from backend_checks.results import CellResult

State = Literal["failed", "known_failure", "delegated", "mixed", "not_delegated", "not_tested"]

_KERNEL = re.compile(r"(?:cadence|cortex_m)\.(quantized_)?(\w+?)(?:_(?:nchw|nhwc|ncl|nlc))?")
_ATEN_NAMES = {
    **dict.fromkeys(("conv1d", "conv2d", "depthwise_conv1d", "depthwise_conv2d"), "convolution"),
    **dict.fromkeys(("transpose_conv2d", "transposed_convolution"), "convolution"),
    **dict.fromkeys(("matmul", "batch_matmul"), "bmm"),
    "fully_connected": "linear",
    "max_pool2d": "max_pool2d_with_indices",
    "pad": "constant_pad_nd",
    "softmax": "_softmax",
    "transpose": "permute_copy",
}


@dataclass
class Support:
    delegated: int = 0
    on_cpu: int = 0
    """Both count only the cases that work."""
    cells: list[CellResult] = field(default_factory=list)

    @property
    def telling(self) -> CellResult | None:
        """The cell with the worst news."""
        return max(self.cells, key=lambda cell: (cell.status == "failed", not cell.works), default=None)

    @property
    def state(self) -> State:
        if self.telling is None:
            return "not_tested"
        if not self.telling.works:
            return "failed" if self.telling.status == "failed" else "known_failure"
        return "not_delegated" if not self.delegated else "mixed" if self.on_cpu else "delegated"


def operator_support(cells: Sequence[CellResult]) -> dict[str, dict[str, Support]]:
    """By operator, then target. Every target that ran cases is in every row."""
    cells = [cell for cell in cells if "tests" not in cell.suites]
    usual = _usual_operators(cells)
    alone = {name for names in usual.values() if len(names) == 1 for name in names}
    targets = dict.fromkeys(cell.target for cell in cells)
    rows: defaultdict[str, dict[str, Support]] = defaultdict(lambda: {name: Support() for name in targets})
    for cell in cells:
        delegated = Counter[str]()
        for name, times in _as_aten(cell, usual.get(cell.case, frozenset())):
            delegated[name] += times
        if cell.works:
            for name in {*delegated, *cell.undelegated}:
                support = rows[name][cell.target]
                support.delegated += delegated[name]
                support.on_cpu += cell.undelegated.get(name, 0)
                support.cells.append(cell)
        elif cell.failed_stage and "models" not in cell.suites:  # A model's failure points at no operator.
            held = usual.get(cell.case) or {*delegated, *cell.undelegated} or _named_by(cell.case)
            # An operator that has a case to itself is judged by that, and not by the company it keeps.
            for name in (held - alone) or held:
                rows[name][cell.target].cells.append(cell)
    return dict(sorted(rows.items()))


def _usual_operators(cells: Sequence[CellResult]) -> Mapping[str, frozenset[str]]:
    """Of each case, as most targets see it. A cell that fails early has none of its own."""
    votes: defaultdict[str, Counter[frozenset[str]]] = defaultdict(Counter)
    for cell in cells:
        names = frozenset([*cell.delegated, *cell.undelegated])
        if names and not any(map(_KERNEL.fullmatch, names)):
            votes[cell.case][names] += 1
    return {case: counted.most_common(1)[0][0] for case, counted in votes.items()}


def _as_aten(cell: CellResult, usual: frozenset[str]) -> Iterator[tuple[str, int]]:
    """A vendor's own kernel stands for the operator that it replaces."""
    for name, times in cell.delegated.items():
        kernel = _KERNEL.fullmatch(name)
        aten = f"aten.{_ATEN_NAMES.get(kernel[2], kernel[2])}" if kernel else name
        if not kernel or aten in usual or kernel[2] in _ATEN_NAMES:
            yield aten, times
        elif len(replaced := usual - cell.undelegated.keys()) == 1:  # Such as one table for any activation.
            yield min(replaced), times
        elif kernel[1] and kernel[2] != "activation":
            yield aten, times


def _named_by(case: str) -> set[str]:
    return {f"aten.{case.split('.')[1]}"} if case.startswith("op.") else set()
