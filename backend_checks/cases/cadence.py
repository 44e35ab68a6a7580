"""Cases for Cadence's memory planner and the passes that follow it."""

import torch

from backend_checks.cases import Example, case


def _load(tensor: torch.Tensor, task: int = 0, channel: int = 0) -> torch.Tensor:
    return torch.ops.cadence.idma_wait(torch.ops.cadence.idma_load(tensor, task, channel), task)


def _store(tensor: torch.Tensor, task: int = 0, channel: int = 0) -> torch.Tensor:
    return torch.ops.cadence.idma_wait(torch.ops.cadence.idma_store(tensor, task, channel), task)


@case(only=["cadence"])
def idma_round_trip() -> Example:
    """A load into local memory and a store out of it both become copies."""
    return Example(lambda x: _store(torch.tanh(_load(x))), (torch.randn(16, 32),))


@case(only=["cadence"])
def idma_tasks() -> Example:
    """A copy keeps the task and the channel of the load or store that it replaces."""
    return Example(lambda x: _store(torch.tanh(_load(x, 3, 1)), 4, 1), (torch.randn(16, 32),))


@case(only=["cadence"])
def idma_same_memory() -> Example:
    """A load of what is in local memory already is removed."""
    return Example(lambda x: torch.sigmoid(_load(torch.tanh(x))), (torch.randn(16, 32),))


def _branches(x: torch.Tensor) -> torch.Tensor:
    first, second = torch.tanh(x), torch.sigmoid(x)
    return torch.tanh(first * second) * first - second * x


@case(only=["cadence"])
def memory_spill() -> Example:
    """More is live at once than the local memories hold."""
    return Example(_branches, (torch.randn(16, 32),), options={"memory_sizes": (2048, 4096, 65536)})


@case(only=["cadence"])
def memory_spill_heuristic() -> Example:
    """The same with the second planner."""
    options = {"memory_sizes": (2048, 4096, 65536), "memory_planner": 1}
    return Example(_branches, (torch.randn(16, 32),), options=options)
