"""XNNPACK in float, run in ExecuTorch's runtime."""

from importlib import import_module
from typing import Any

from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner

from backend_checks.vendors.portable import InRuntime


class Xnnpack(InRuntime):
    package = "xnnpack"
    cpu_operators = frozenset({"aten.detach_copy", "aten.upsample_nearest2d"})

    @classmethod
    def warm_up(cls) -> None:
        # Its passes export the patterns that they look for, which takes longer than most cells.
        for name in ("bilinear_2d", "sdpa"):
            import_module(f"executorch.backends.xnnpack.partition.graphs.{name}").get_graphs()

    def partitioners(self) -> list[Any]:
        return [XnnpackPartitioner()]
