"""How a case is written. The built-in ones in this package are written as a user's are."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from backend_checks.spec import Suite


@dataclass(frozen=True)
class Example:
    module: Callable[..., Any]
    """A `torch.nn.Module`, or a plain function of tensors."""
    inputs: tuple[Any, ...]
    on_cpu: Mapping[str, Collection[str]] = field(default_factory=dict)
    """By target or vendor: further operators that may stay off the accelerator, such as `aten.gelu`."""
    float_tolerance: float = 1e-4
    quantized_tolerance: float = 0.02
    """About two and a half steps of int8. Both are shares of the reference's largest magnitude."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Settings that a vendor reads, such as Cadence's `memory_sizes`."""
    noise_limit: float = 0.25
    """The quantized module is the reference, so a quantizer that ruins it would otherwise go unnoticed."""


Builder = Callable[[], Example]


def case(*suites: Suite, only: Collection[str] = ()) -> Callable[[Builder], Builder]:
    """Marks a function as a case of `suites` (by default, `operators`), `only` for some targets or vendors.

    The mark is read from the file's text, so that cases can be listed without torch. Its arguments must
    therefore be literals. Torch's generator is seeded before the function is called.
    """
    return lambda build: build
