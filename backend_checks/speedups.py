"""Work that torch would otherwise repeat in every cell. None of it changes a result."""

import functools

import torch
from executorch.exir import to_edge_transform_and_lower
from torch._export import utils


def scan_operators_only_when_new() -> None:
    """Lowering one operator looks up every composite operator some 200 times, in case one is new."""
    scan = utils._materialize_cpp_cia_ops
    scan_once_for = functools.cache(lambda _count: scan())
    registered = torch._C._dispatch_get_registrations_for_dispatch_key
    utils._materialize_cpp_cia_ops = lambda: scan_once_for(len(registered("CompositeImplicitAutograd")))


def warm_up() -> None:
    """Pays, before any fork, for what torch imports and builds on first use."""
    module = torch.nn.Sequential(torch.nn.Conv2d(1, 1, 1), torch.nn.ReLU()).eval()
    program = torch.export.export(module, (torch.ones(1, 1, 2, 2),), strict=True)
    to_edge_transform_and_lower(program).to_executorch()
