"""Cases made from torch's OpInfo samples, for the operators that a backend's own registry claims.

`op.clamp.3` is sample 3 of the OpInfo `clamp`, so every sample has a name, in the suite or not.
"""

import json
import math
import re
import warnings
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

from backend_checks import numerics, source
from backend_checks.cases import Example
from backend_checks.jobs import LISTING_FILE
from backend_checks.lowering import CheckFailed

SAMPLES_IN_THE_SUITE = 2
_SAMPLES_CONSIDERED = 40
_LARGEST_TENSOR = 20_000
# Backends approximate functions like `asin` to about a thousandth.
_TOLERANCES: dict[str, Any] = {"float_tolerance": 2e-3, "quantized_tolerance": 0.05}
_TYPES = (torch.float32, torch.int32)
# Where an operator's name does not lead to its OpInfo.
_OTHER_NAMES = {
    "convolution": ("conv1d", "conv2d", "conv_transpose2d"),
    "max_pool2d_with_indices": ("max_pool2d",),
    "upsample_nearest2d": ("interpolate.nearest",),
    "upsample_bilinear2d": ("interpolate.bilinear",),
    "native_group_norm": ("group_norm",),
    "native_batch_norm_legit_no_training": ("batch_norm",),
    "div": ("div.no_rounding_mode", "div.floor_rounding"),
    "max": ("max.reduction_with_dim",),
    "min": ("min.reduction_with_dim",),
    "pad": ("pad.constant", "pad.reflect"),
}


def list_cases(backend: str) -> None:
    """Writes each case's name and operator into the current folder."""
    operators = dict.fromkeys(sorted(map(_name_of, source.load_backend(backend).claimed_operators())))
    cases = {
        f"op.{name}.{index}": f"aten.{operator}"
        for operator in operators
        for name in _opinfos_for(operator)
        for index in _chosen_samples(name)
    }
    Path(LISTING_FILE).write_text(json.dumps(cases), encoding="utf-8")


def build(case: str) -> Example:
    name, _, index = case.removeprefix("op.").rpartition(".")
    if name not in _opinfos():
        raise CheckFailed(f"torch has no OpInfo named {name}")
    for sample in islice(_samples(name), int(index), None):
        return _example(_opinfos()[name], sample)
    raise CheckFailed(f"the OpInfo {name} has no sample {index}")


@cache
def _opinfos() -> dict[str, Any]:
    names = (".".join(filter(None, [info.name, info.variant_test_name])) for info in op_db)
    return {name.removeprefix("nn.functional."): info for name, info in zip(names, op_db, strict=True)}


def _name_of(operator: Any) -> str:
    signature = getattr(operator, "_schema", None)
    match = re.match(r"(?:aten::)?(\w+)(\.|$)", signature.name if signature else str(operator))
    return match[1] if match else ""


def _opinfos_for(operator: str) -> list[str]:
    plain = operator.strip("_")
    for names in (_OTHER_NAMES.get(plain, ()), [plain.removesuffix("_copy")], [plain]):
        if found := [name for name in names if name in _opinfos()]:
            return found
    return []


def _samples(name: str) -> Iterator[Any]:
    info = _opinfos()[name]
    torch.manual_seed(0)
    for dtype in [dtype for dtype in _TYPES if dtype in info.supported_dtypes("cpu")][:1]:
        yield from info.sample_inputs("cpu", dtype)


def _chosen_samples(name: str) -> list[int]:
    """The first samples are the plain ones, and the last are the odd ones."""
    samples = enumerate(islice(_samples(name), _SAMPLES_CONSIDERED))
    for_inference = ((index, sample) for index, sample in samples if not sample.kwargs.get("training"))
    usable = [index for index, sample in for_inference if _can_tell(_example(_opinfos()[name], sample))]
    return sorted({*usable[:1], *usable[1 - SAMPLES_IN_THE_SUITE :]})


def _can_tell(example: Example) -> bool:
    """Whether a wrong result would show, and whether a backend could be expected to take it at all."""
    inputs = example.inputs
    if not inputs or not inputs[0].dim() or not all(0 < x.numel() <= _LARGEST_TENSOR for x in inputs):
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            outputs, again, blank = (
                tree_leaves(example.module(*given))
                for given in (inputs, inputs, [torch.zeros_like(x) for x in inputs])
            )
        repeats = numerics.largest_error(again, outputs) == 0
        return repeats and numerics.largest_error([x.nan_to_num() for x in blank], outputs) > 0.1
    except (CheckFailed, RuntimeError, IndexError, ValueError, AttributeError):
        return False


class _Call(torch.nn.Module):  # type: ignore[misc]
    """Takes the sample's tensors as inputs, but for weights and statistics, which a backend needs fixed."""

    def __init__(self, info: Any, sample: Any) -> None:
        super().__init__()
        self.function = info.op
        self.leaves, self.shape = tree_flatten(((sample.input, *sample.args), sample.kwargs))
        tensors = [place for place, leaf in enumerate(self.leaves) if isinstance(leaf, torch.Tensor)]
        has_weights = re.search(r"conv|linear$|_norm|prelu", info.name)
        self.given, self.fixed = (tensors[:1], tensors[1:]) if has_weights else (tensors, [])
        self.inputs = tuple(self.leaves[place].detach().contiguous().clone() for place in self.given)
        for place in self.fixed:
            self.register_buffer(f"fixed_{place}", self.leaves[place].detach().contiguous())
        self.leaves = [None if place in tensors else leaf for place, leaf in enumerate(self.leaves)]

    def forward(self, *inputs: torch.Tensor) -> Any:
        given = dict(zip(self.given, inputs, strict=True))
        given |= {place: getattr(self, f"fixed_{place}") for place in self.fixed}
        leaves = [given.get(place, leaf) for place, leaf in enumerate(self.leaves)]
        arguments, keywords = tree_unflatten(leaves, self.shape)
        return tuple(tree_leaves(self.function(*arguments, **keywords)))


def _example(info: Any, sample: Any) -> Example:
    call = _Call(info, sample)
    # These samples are not scaled for int8, so quantizing may add any amount of noise.
    return Example(call, call.inputs, noise_limit=math.inf, **_TOLERANCES)
