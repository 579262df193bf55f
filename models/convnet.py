"""What our two networks share: their layers, their optimiser and their export."""

import math
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from edge.messages import Array  # before ONNX Runtime, whose telemetry `edge` turns off

# isort: split
from onnxruntime.quantization import CalibrationDataReader, QuantType, quant_pre_process, quantize_static


def convolution(given: int, made: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(given, made, size, stride, (size - stride + 1) // 2, bias=False), nn.BatchNorm2d(made)
    )


class Halving(nn.Module):
    def __init__(self, given: int, made: int) -> None:
        super().__init__()
        self.down, self.refine = convolution(given, made, stride=2), convolution(made, made)

    def forward(self, x: Tensor) -> Tensor:
        x = self.down(x).relu_()
        return (x + self.refine(x)).relu_()


def standardise(image: Tensor, window: Tensor) -> Tensor:
    """Zero mean and unit contrast inside `window`, fading to nothing outside it."""
    weight = window / window.sum()
    centred = image - (image * weight).sum((2, 3), keepdim=True)
    contrast = ((centred * centred * weight).sum((2, 3), keepdim=True) + 1).sqrt()
    return centred * window / contrast


class _Samples(CalibrationDataReader):
    def __init__(self, views: Array) -> None:
        self._inputs = ({"view": view.astype(np.float32)[None, None]} for view in views)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._inputs, None)


def export(network: nn.Module, views: Array, path: Path) -> None:
    """As ONNX, with the costly layers in 8-bit integers whose ranges come from `views`."""
    with tempfile.TemporaryDirectory() as scratch:
        whole, example = Path(scratch, "net.onnx"), (torch.zeros(1, 1, *views.shape[1:]),)
        torch.onnx.export(
            network.eval(), example, whole, input_names=["view"], external_data=False, verbose=False
        )
        quant_pre_process(whole, whole, skip_symbolic_shape=True)
        nodes = onnx.load(whole).graph.node
        weighted = [at for at, node in enumerate(nodes) if node.op_type in ("Conv", "MatMul", "Gemm")]
        quantize_static(
            whole,
            path,
            _Samples(views),
            per_channel=True,
            reduce_range=True,  # full 8-bit weights overflow on x86 without VNNI
            activation_type=QuantType.QUInt8,
            nodes_to_quantize=[node.name for node in nodes[weighted[1] : weighted[-1] + 1]],
        )


def _orthogonal(update: Tensor) -> Tensor:
    """The Newton-Schulz iteration of the Muon optimiser, which needs far fewer epochs than Adam."""
    x = update.reshape(len(update), -1)
    x = x / (x.norm() + 1e-7)
    for _ in range(4):
        gram = x @ x.T
        x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
    return x.reshape(update.shape)


def fit(network: nn.Module, loss_of_batch: Callable[[], Tensor], steps: int, rate: float) -> None:
    """Train `network.layers` by Muon and the rest by Adam, with a rate that falls to zero."""
    matrices = [weight for weight in network.layers.parameters() if weight.ndim > 1]
    others = [weight for weight in network.parameters() if not any(weight is m for m in matrices)]
    momenta = [torch.zeros_like(weight) for weight in matrices]
    adam = torch.optim.AdamW(others, weight_decay=0.0)
    # Twice as fast where the processor has it, and far slower elsewhere.
    half = torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())
    network.train()
    losses = []
    for step in range(steps):
        now = rate * min((step + 1) / 30, 1 - step / steps)
        adam.param_groups[0]["lr"] = now / 5
        with half:
            loss = loss_of_batch()
        network.zero_grad()
        loss.backward()
        adam.step()
        with torch.no_grad(), half:
            for weight, momentum in zip(matrices, momenta, strict=True):
                momentum.mul_(0.9).add_(weight.grad)
                weight.sub_(_orthogonal(weight.grad + 0.9 * momentum), alpha=now)
                # Batch norm ignores a weight's length, so fix it and let the rate alone set the pace.
                weight.mul_(math.sqrt(len(weight)) / weight.norm())
        losses.append(loss.item())
        if (step + 1) % 200 == 0:
            print(f"step {step + 1} of {steps}: loss {np.mean(losses[-200:]):.3f}", flush=True)
    network.eval()
