"""The `net` network, and how it is optimised."""

import math
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime.quantization import CalibrationDataReader, QuantType, quant_pre_process, quantize_static
from torch import Tensor, nn
from torch.nn import functional

from edge.messages import VIEW_SIZE, Array
from edge.settings import EXPRESSIONS

EMBEDDING = 128
BATCH = 128


def _convolution(given: int, made: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(given, made, size, stride, (size - stride + 1) // 2, bias=False), nn.BatchNorm2d(made)
    )


class _Halving(nn.Module):
    def __init__(self, given: int, made: int) -> None:
        super().__init__()
        self.down, self.refine = _convolution(given, made, stride=2), _convolution(made, made)

    def forward(self, x: Tensor) -> Tensor:
        x = self.down(x).relu_()
        return (x + self.refine(x)).relu_()


class Network(nn.Module):
    """From a registered view to its embedding. `classify` is used only in training."""

    def __init__(self) -> None:
        super().__init__()
        across = torch.linspace(-1, 1, VIEW_SIZE)
        radius = (across[None].abs() ** 2.6 + across[:, None].abs() ** 2.6) ** (1 / 2.6)
        # The face's edge shows hair and background, and differs between registrations.
        self.register_buffer("oval", ((0.98 - radius) / 0.15).clamp(0, 1)[None, None])
        self.layers = nn.Sequential(
            *_convolution(1, 24, size=5, stride=3),
            nn.ReLU(inplace=True),
            _Halving(24, 48),
            _Halving(48, 80),
            _Halving(80, 128),
            nn.Flatten(),
            nn.Dropout(0.2),
            nn.Linear(128 * 4 * 4, EMBEDDING, bias=False),
            nn.BatchNorm1d(EMBEDDING),
            nn.ReLU(),
        )
        self.classify = nn.Linear(EMBEDDING, len(EXPRESSIONS))
        self.to(memory_format=torch.channels_last)

    def forward(self, view: Tensor) -> Tensor:
        weight = self.oval / self.oval.sum()
        centred = view - (view * weight).sum((2, 3), keepdim=True)
        contrast = ((centred * centred * weight).sum((2, 3), keepdim=True) + 1).sqrt()
        return self.layers(centred * self.oval / contrast)

    @torch.no_grad()
    def embed(self, views: Array) -> Array:
        self.eval()
        return torch.cat(
            [self(part[:, None].float()) for part in torch.from_numpy(views).split(BATCH)]
        ).numpy()


class _Samples(CalibrationDataReader):
    def __init__(self, views: Array) -> None:
        self._inputs = ({"view": view.astype(np.float32)[None, None]} for view in views)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._inputs, None)


def export(network: Network, views: Array, path: Path) -> None:
    """As ONNX, with the costly layers in 8-bit integers whose ranges come from `views`."""
    with tempfile.TemporaryDirectory() as scratch:
        whole, example = Path(scratch, "net.onnx"), (torch.zeros(1, 1, VIEW_SIZE, VIEW_SIZE),)
        torch.onnx.export(
            network.eval(), example, whole, input_names=["view"], opset_version=17, dynamo=False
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


def fit(network: Network, batches: Callable[[], tuple[Array, Array]], steps: int, rate: float) -> None:
    """Train on `steps` batches of views and vote shares, the rate falling to zero."""
    matrices = [weight for weight in network.layers.parameters() if weight.ndim > 1]
    others = [weight for weight in network.parameters() if not any(weight is m for m in matrices)]
    momenta = [torch.zeros_like(weight) for weight in matrices]
    adam = torch.optim.AdamW(others, weight_decay=0.0)
    network.train()
    losses = []
    for step in range(steps):
        now = rate * min((step + 1) / 30, 1 - step / steps)
        adam.param_groups[0]["lr"] = now / 5
        views, targets = map(torch.from_numpy, batches())
        loss = functional.cross_entropy(network.classify(network(views[:, None])), targets)
        network.zero_grad()
        loss.backward()
        adam.step()
        with torch.no_grad():
            for weight, momentum in zip(matrices, momenta, strict=True):
                momentum.mul_(0.9).add_(weight.grad)
                weight.sub_(_orthogonal(weight.grad + 0.9 * momentum), alpha=now)
                # Batch norm ignores a weight's length, so fix it and let the rate alone set the pace.
                weight.mul_(math.sqrt(len(weight)) / weight.norm())
        losses.append(loss.item())
        if (step + 1) % 200 == 0:
            print(f"step {step + 1} of {steps}: loss {np.mean(losses[-200:]):.3f}", flush=True)
