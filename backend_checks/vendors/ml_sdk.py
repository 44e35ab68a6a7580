"""Runs a VGF with the ML SDK's scenario runner, over its emulation of Arm's Vulkan extensions."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy

from backend_checks.lowering import CheckFailed


def run(vgf: bytes, inputs: Sequence[Any]) -> list[Any]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "graph.vgf").write_bytes(vgf)
        scenario = json.loads(_call(folder, "vgf_dump", "--input", "graph.vgf", "--scenario-template"))
        tensors = [resource["tensor"] for resource in scenario["resources"] if "tensor" in resource]
        for tensor, array in zip((tensor for tensor in tensors if "src" in tensor), inputs, strict=True):
            tensor["src"] += ".npy"
            numpy.save(folder / tensor["src"], numpy.ascontiguousarray(array).reshape(tensor["dims"]))
        outputs = [tensor for tensor in tensors if "dst" in tensor]
        for tensor in outputs:
            tensor["dst"] += ".npy"
        (folder / "scenario.json").write_text(json.dumps(scenario), encoding="utf-8")
        print(_call(folder, "scenario_runner", "--scenario", str(folder / "scenario.json")))
        return [numpy.load(folder / tensor["dst"]) for tensor in outputs]


def _call(folder: Path, *command: str) -> str:
    done = subprocess.run(
        command, cwd=folder, env=_environment(), capture_output=True, text=True, errors="replace"
    )
    print(done.stderr, file=sys.stderr)
    if done.returncode:
        print(done.stdout)
        last_words = (done.stderr.strip() or done.stdout.strip()).rpartition("\n")[2]
        raise CheckFailed(f"{command[0]} exited with code {done.returncode}: {last_words}")
    return done.stdout


def _environment() -> dict[str, str]:
    deploy = Path(str(files("emulation_layer"))) / "deploy"
    layers = ("Graph", "Tensor")  # The order matters.
    manifests = (deploy / f"share/vulkan/explicit_layer.d/VkLayer_{layer}.json" for layer in layers)
    libraries = [str(deploy / "lib"), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    return {
        **os.environ,
        "LD_LIBRARY_PATH": os.pathsep.join(libraries),
        "VK_LAYER_PATH": os.pathsep.join(map(str, manifests)),
        "VK_INSTANCE_LAYERS": os.pathsep.join(f"VK_LAYER_ML_{layer}_Emulation" for layer in layers),
    }
