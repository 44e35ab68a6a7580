"""The tools that the built-in targets need, found without importing them."""

import os
import shutil
import sysconfig
from importlib.util import find_spec
from pathlib import Path

from backend_checks.spec import Tool

INSTALL_EXTRA = "run `pip install '.[backends]'` in a checkout of Lamplighter"


def search_path() -> str:
    """PATH with this environment's programs first, as they are when it is activated."""
    return os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])


def program(name: str) -> str | None:
    return shutil.which(name, path=search_path())


def _from_extra(name: str, module: str) -> Tool:
    return Tool(name, lambda: find_spec(module) is not None, INSTALL_EXTRA)


def _has_vulkan_driver() -> bool:
    if chosen := os.environ.get("VK_DRIVER_FILES") or os.environ.get("VK_ICD_FILENAMES"):
        return any(Path(file).exists() for file in chosen.split(os.pathsep))
    folders = ("/usr/share", "/usr/local/share", "/etc")
    return any(any(Path(folder, "vulkan/icd.d").glob("*.json")) for folder in folders)


def fvp_runner(target: str) -> Path | None:
    """The `arm_executor_runner` that was built for `target`, such as `arm-ethos-u55`."""
    given = os.environ.get(_runner_variable(target))
    return Path(given) if given and Path(given).is_file() else None


def _runner_variable(target: str) -> str:
    return f"LAMPLIGHTER_{target.upper().replace('-', '_')}_RUNNER"


def fvp(target: str, name: str) -> Tool:
    return Tool(
        name,
        lambda: bool(program(name) and fvp_runner(target)),
        f"run ExecuTorch's examples/arm/setup.sh, put {name} on PATH, and set {_runner_variable(target)} "
        "to an arm_executor_runner built with semihosting",
        stage="device",
    )


EXECUTORCH = _from_extra("ExecuTorch", "executorch")
TOSA = _from_extra("The TOSA reference model", "tosa_reference_model")
VELA = _from_extra("Vela", "ethosu")
LITERT = _from_extra("LiteRT", "ai_edge_litert")
MODEL_CONVERTER = Tool("The ML SDK model converter", lambda: bool(program("model-converter")), INSTALL_EXTRA)
ML_SDK_RUNTIME = Tool(
    "The ML SDK runtime",
    lambda: bool(program("scenario_runner") and program("vgf_dump") and find_spec("emulation_layer")),
    INSTALL_EXTRA,
    stage="compare",
)
VULKAN = Tool(
    "A Vulkan driver", _has_vulkan_driver, "run `apt-get install mesa-vulkan-drivers libvulkan1`", "compare"
)
NEUTRON_SDK = Tool(
    "NXP's eIQ Neutron SDK",
    lambda: find_spec("eiq_neutron_sdk") is not None,
    "run ExecuTorch's examples/nxp/setup.sh, which takes it from NXP's own package index",
    stage="compile",
)
