"""How far one result is from another."""

import torch

from backend_checks.lowering import CheckFailed, Tensors


def largest_error(actual: Tensors, reference: Tensors) -> float:
    """The largest difference in any output, as a share of that output's largest magnitude."""
    return max(_share((got - want).abs().max(), want.abs().max()) for got, want in _pairs(actual, reference))


def noise(actual: Tensors, reference: Tensors) -> float:
    """Root mean square of the difference, as a share of the reference's. Clipped outliers weigh little."""
    return max(_share((got - want).norm(), want.norm()) for got, want in _pairs(actual, reference))


def similarity(actual: Tensors, reference: Tensors) -> float:
    """The lowest cosine of any output: near -1 for a wrong sign, near 1 for a wrong scale."""
    return min(float(torch.cosine_similarity(got, want, dim=0)) for got, want in _pairs(actual, reference))


def _share(part: torch.Tensor, whole: torch.Tensor) -> float:
    return min(float(part / whole.clamp(min=1e-30)), 1e30)


def _pairs(actual: Tensors, reference: Tensors) -> list[tuple[torch.Tensor, torch.Tensor]]:
    got, want = ([f"{t.dtype}{list(t.shape)}" for t in outputs] for outputs in (actual, reference))
    if got != want:
        raise CheckFailed(f"the outputs are {', '.join(got)}, but should be {', '.join(want)}")
    if not all(tensor.isfinite().all() for tensor in (*actual, *reference)):
        raise CheckFailed("an output holds NaN or infinity")
    return [(a.double().flatten(), b.double().flatten()) for a, b in zip(actual, reference, strict=True)]
