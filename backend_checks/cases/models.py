"""Whole models from `transformers`, with seeded random weights, so that nothing is downloaded."""

import torch
from torch import nn
from transformers import (
    MobileNetV2Config,
    MobileNetV2ForImageClassification,
    MobileNetV2ForSemanticSegmentation,
    Wav2Vec2ConformerConfig,
)
from transformers.models.wav2vec2_conformer.modeling_wav2vec2_conformer import Wav2Vec2ConformerEncoder

from backend_checks.cases import Example, case


class _FirstOutput(nn.Module):  # type: ignore[misc]
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.model(x, return_dict=False)[0]


def _pictures(count: int, size: int) -> torch.Tensor:
    """Patches of colour. Pure noise would look the same everywhere to the deeper layers."""
    patches = nn.functional.interpolate(torch.randn(count, 3, 4, 4), size=size, mode="bilinear")
    return patches + torch.randn(count, 3, 1, 1) + 0.1 * torch.randn(count, 3, size, size)


def _condition(model: nn.Module) -> None:
    """As initialised, these models amplify every rounding error, which a trained one does not.

    So keep most units active, let depthwise filters favour their centre, and weaken the residual branches.
    """
    for name, layer in model.named_modules():
        if isinstance(layer, nn.BatchNorm2d):
            nn.init.constant_(layer.weight, 0.5)
            nn.init.constant_(layer.bias, 0.0 if "reduce_1x1" in name or "conv_1x1" in name else 0.5)
        elif isinstance(layer, nn.Conv2d) and layer.groups > 1:
            layer.weight.data[:, :, 1, 1] += 0.1
    for block in model.modules():
        if getattr(block, "use_residual", False):
            block.reduce_1x1.normalization.weight.data *= 0.3


def _vision(model: nn.Module, size: int, on_cpu: dict[str, list[str]]) -> Example:
    module = _FirstOutput(model).eval()
    _condition(module)
    # Without statistics from real activations, every input fades to zero.
    for layer in module.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1.0
            layer.train()
    pictures = _pictures(8, size)
    with torch.no_grad():
        module(pictures)
    return Example(module, (pictures[:1].clone(),), on_cpu, float_tolerance=1e-3, quantized_tolerance=0.1)


@case("models")
def mv2() -> Example:
    """MobileNetV2 at 224 by 224."""
    return _vision(
        MobileNetV2ForImageClassification(MobileNetV2Config(num_labels=1000, tf_padding=False)), 224, {}
    )


@case("models")
def dl3() -> Example:
    """DeepLabV3 on MobileNetV2 at 128 by 128, with 21 classes."""
    config = MobileNetV2Config(num_labels=21, output_stride=16, tf_padding=False)
    # Neutron declines to enlarge the pooled branch, which is a single pixel.
    return _vision(MobileNetV2ForSemanticSegmentation(config), 128, {"nxp": ["aten.upsample_bilinear2d"]})


@case("models")
def conformer() -> Example:
    """A Conformer encoder of one block, on 48 frames."""
    config = Wav2Vec2ConformerConfig(
        hidden_size=64,
        num_hidden_layers=1,
        num_attention_heads=4,
        intermediate_size=128,
        conv_depthwise_kernel_size=15,
        num_conv_pos_embedding_groups=4,
        position_embeddings_type=None,
    )
    module = _FirstOutput(Wav2Vec2ConformerEncoder(config))
    on_cpu = {"xnnpack": ["aten.expand_copy", "aten.native_layer_norm"]}  # It has no kernels for these.
    return Example(module, (torch.randn(1, 48, 64),), on_cpu, float_tolerance=1e-3, quantized_tolerance=0.1)
