"""Importing this lets NXP's backend be imported without NXP's SDK. With the SDK, it does nothing."""

import sys
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

from backend_checks.tools import NEUTRON_SDK

TARGET = "imxrt700"
# The one property of the hardware that the converters read. ExecuTorch 1.0 had this value in its code.
_MACS = 8


class _Absent:
    def __getattr__(self, name: str) -> NoReturn:
        raise (AttributeError if name.startswith("_") else RuntimeError)(NEUTRON_SDK.complaint)


def _stand_in() -> None:
    sdk = sys.modules["eiq_neutron_sdk"] = ModuleType("eiq_neutron_sdk")
    vars(sdk).update(neutron_converter=_Absent(), neutron_library_utils=_Absent())
    specs = import_module("executorch.backends.nxp.backend.neutron_target_spec")

    def describe(spec: Any, target: str) -> None:
        spec.neutron_target = SimpleNamespace(name=target, numMacs=_MACS)
        spec.neutron_target_info = specs.NeutronTargetNeutronC()

    specs.NeutronTargetSpec.__init__ = describe


if not NEUTRON_SDK.present():
    _stand_in()
