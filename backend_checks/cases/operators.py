"""One small case for each operator.

Operands differ in scale and sign, and no two dimensions are equal where that would hide a transposition.
"""

import torch
from torch import nn
from torch.nn import functional

from backend_checks.cases import Example, case


def _image(scale: float = 1.0) -> torch.Tensor:
    """Each channel has its own level, which survives pooling."""
    return scale * (torch.randn(1, 8, 6, 10) + torch.randn(1, 8, 1, 1))


def _pair() -> tuple[torch.Tensor, torch.Tensor]:
    return _image(), _image(0.6) + 0.5


@case("smoke")
def add() -> Example:
    return Example(torch.add, _pair())


@case()
def sub() -> Example:
    return Example(torch.sub, _pair())


@case()
def mul() -> Example:
    return Example(torch.mul, _pair())


@case()
def mul_fractions() -> Example:
    """Operands within a half of zero, which is all that NXP's quantizer keeps."""
    return Example(torch.mul, (torch.rand(1, 8, 6, 10) - 0.5, torch.rand(1, 8, 6, 10) - 0.5))


@case()
def maximum() -> Example:
    return Example(torch.maximum, _pair())


@case()
def absolute() -> Example:
    return Example(torch.abs, (_image(),))


@case()
def linear() -> Example:
    return Example(nn.Linear(32, 16), (torch.randn(4, 32),))


@case()
def bmm() -> Example:
    return Example(torch.bmm, (torch.randn(2, 24, 16), torch.randn(2, 16, 8)))


@case("smoke")
def conv2d() -> Example:
    return Example(nn.Conv2d(8, 16, 3, stride=2, padding=1), (_image(),))


@case()
def conv_relu() -> Example:
    return Example(nn.Sequential(nn.Conv2d(8, 16, 3, padding=1), nn.ReLU()), (_image(),))


@case()
def depthwise_conv() -> Example:
    return Example(nn.Conv2d(8, 8, 3, padding=1, groups=8), (_image(),))


@case()
def conv1d() -> Example:
    # Cortex-M takes it only with explicit layouts, which are not its default.
    return Example(nn.Conv1d(8, 16, 3), (torch.randn(1, 8, 20),), on_cpu={"cortex-m": ["aten.convolution"]})


@case()
def relu() -> Example:
    return Example(nn.ReLU(), (_image(),))


@case()
def relu6() -> Example:
    return Example(nn.ReLU6(), (_image(4),))


@case()
def sigmoid() -> Example:
    return Example(torch.sigmoid, (_image(2),))


@case()
def tanh() -> Example:
    return Example(torch.tanh, (_image(),))


@case()
def hardswish() -> Example:
    return Example(nn.Hardswish(), (_image(2),))


@case()
def softmax() -> Example:
    return Example(nn.Softmax(dim=-1), (torch.randn(4, 16),))


@case()
def avg_pool2d() -> Example:
    return Example(nn.AvgPool2d(2), (_image(),))


@case()
def max_pool2d() -> Example:
    return Example(nn.MaxPool2d(2), (_image(),))


@case()
def mean() -> Example:
    return Example(lambda x: x.mean(dim=(2, 3), keepdim=True), (_image(),))


@case()
def cat() -> Example:
    return Example(lambda x, y: torch.cat((x, y), dim=1), _pair())


@case()
def upsample_nearest() -> Example:
    return Example(nn.Upsample(scale_factor=2), (_image(),))


# Partitioners drop a partition that only moves data, so each of these comes with an addition.


@case()
def detach_copy() -> Example:
    return Example(lambda x, y: torch.detach_copy(x) + y, _pair())


@case()
def view_copy() -> Example:
    return Example(lambda x, y: torch.view_copy(x, (8, 24)) + y, (torch.randn(4, 48), torch.randn(8, 24)))


@case()
def permute_copy() -> Example:
    return Example(lambda x, y: x.permute(0, 2, 1) + y, (torch.randn(2, 8, 16), torch.randn(2, 16, 8)))


@case()
def slice_copy() -> Example:
    return Example(lambda x, y: x[:, 8:24] + y, (torch.randn(8, 32), torch.randn(8, 16)))


@case()
def pad() -> Example:
    return Example(lambda x, y: functional.pad(x, (1, 2, 2, 0)) + y, (_image(), torch.randn(1, 8, 8, 13)))
