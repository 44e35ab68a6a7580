"""The built-in targets, and those that installed packages add."""

import re
from collections.abc import Iterable
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from backend_checks import tools
from backend_checks.spec import NAME_PATTERN, BadInput, Target, Tool

ENTRY_POINT_GROUP = "lamplighter.backends"
# The other Arm targets start from the same TOSA.
_GENERATING = ("arm-tosa-fp", "arm-tosa-int", "nxp-imxrt700", "cadence")


def _target(name: str, vendor: str, backend: str, description: str, *needs: Tool) -> Target:
    module = f"backend_checks.vendors.{vendor.replace('-', '_')}"
    return Target(
        name, vendor, description, f"{module}:{backend}", (tools.EXECUTORCH, *needs), name in _GENERATING
    )


_VGF_TOOLS = (tools.TOSA, tools.MODEL_CONVERTER, tools.ML_SDK_RUNTIME, tools.VULKAN)
_U55_TOOLS = (tools.TOSA, tools.VELA, tools.fvp("arm-ethos-u55", "FVP_Corstone_SSE-300_Ethos-U55"))
_U85_TOOLS = (tools.TOSA, tools.VELA, tools.fvp("arm-ethos-u85", "FVP_Corstone_SSE-320"))

BUILT_IN = (
    _target("arm-tosa-fp", "arm", "TosaFloat", "TOSA in float, run in the reference model", tools.TOSA),
    _target("arm-tosa-int", "arm", "TosaInteger", "TOSA in int8, run in the reference model", tools.TOSA),
    _target("arm-ethos-u55", "arm", "EthosU55", "Ethos-U55, compiled by Vela", *_U55_TOOLS),
    _target("arm-ethos-u85", "arm", "EthosU85", "Ethos-U85, compiled by Vela", *_U85_TOOLS),
    _target("arm-vgf-fp", "arm", "VgfFloat", "VGF in float, run on the ML SDK runtime", *_VGF_TOOLS),
    _target("arm-vgf-int", "arm", "VgfInteger", "VGF in int8, run on the ML SDK runtime", *_VGF_TOOLS),
    _target("nxp-imxrt700", "nxp", "Neutron", "Neutron's IR, run in LiteRT", tools.LITERT, tools.NEUTRON_SDK),
    _target("cadence", "cadence", "Cadence", "Cadence DSPs: memory planned, run with reference operators"),
    _target("cortex-m", "cortex-m", "CortexM", "Cortex-M, run with its Python operators"),
    _target("xnnpack", "xnnpack", "Xnnpack", "XNNPACK in float, run in ExecuTorch's runtime"),
    _target("portable", "portable", "Portable", "No delegate, run in ExecuTorch's runtime"),
)


@cache
def all_targets() -> tuple[Target, ...]:
    found = list(BUILT_IN)
    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        for target in _load(entry):
            if any(target.name == other.name for other in found):
                raise BadInput(f"the entry point {entry.value} adds '{target.name}', which already exists")
            found.append(target)
    return tuple(found)


def vendors() -> tuple[str, ...]:
    return tuple(dict.fromkeys(target.vendor for target in all_targets()))


def runs_on(suite: str, target: str) -> bool:
    return suite != "generated" or any(one.name == target and one.generates for one in all_targets())


def select_targets(names: Iterable[str]) -> tuple[Target, ...]:
    """The targets with these names, in their usual order. A vendor's name means all of its targets."""
    wanted = set(names)
    known = dict.fromkeys([*(target.name for target in all_targets()), *vendors()])
    if unknown := sorted(wanted - known.keys()):
        raise BadInput(f"unknown target '{unknown[0]}'; choose from {', '.join(known)}")
    return tuple(target for target in all_targets() if wanted & {target.name, target.vendor})


def _load(entry: EntryPoint) -> list[Target]:
    try:
        targets = list(entry.load())
    except Exception as error:
        raise BadInput(f"the entry point {entry.value} did not load: {error!r}") from error
    for target in targets:
        if not isinstance(target, Target):
            raise BadInput(f"the entry point {entry.value} must be a list of Target, but holds {target!r}")
        if not all(re.fullmatch(NAME_PATTERN, name) for name in (target.name, target.vendor)):
            raise BadInput(f"the entry point {entry.value} has a name that does not match {NAME_PATTERN}")
    return targets
