"""Importing this lets the backends work here as they do where their authors run them."""

import sys
import typing
from importlib.metadata import distribution

import typing_extensions
from torch.export import _unlift

# Cadence imports this from `typing`, which has it only from Python 3.12.
vars(typing).setdefault("override", typing_extensions.override)

# A checkout has no built bindings for CMSIS-NN. Cortex-M then looks for them on the path.
sys.path.append(str(distribution("executorch").locate_file("executorch/backends/cortex_m/library/_cmsis_nn")))

# ExecuTorch's passes cannot take torch's guard modules. Torch leaves them out if a caller's path holds the
# word "executorch", which the wheel's does and a checkout's need not.
_unlift._ok_to_generate_guards_fn = lambda: False
