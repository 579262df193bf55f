"""The quality network, and its loss."""

import torch
from convnet import Halving, convolution, fit, standardise
from torch import Tensor, nn
from torch.nn import functional

from edge.tracking.quality import SIDE
from quality.batches import Batches

_RATE = 0.03
# Some web pictures do have a hand over the face. Once the network has an opinion, the share of them that it
# doubts most is left out, or it would learn that only drawn hands count.
_DOUBTED, _OPINION_AFTER = 0.12, 0.08


class Network(nn.Module):
    """From an upright face to the probabilities of clear, covered and no face."""

    def __init__(self) -> None:
        super().__init__()
        ramp = (torch.linspace(-1, 1, SIDE).abs() * -4 + 4.2).clamp(0, 1)
        self.register_buffer("window", (ramp[None] * ramp[:, None])[None, None])
        self.layers = nn.Sequential(
            *convolution(1, 16, size=4, stride=2),
            nn.ReLU(inplace=True),
            *convolution(16, 32, stride=2),
            nn.ReLU(inplace=True),
            Halving(32, 48),
            Halving(48, 64),
            nn.Flatten(),
            nn.Linear(64 * 4 * 4, 64, bias=False),
            nn.BatchNorm1d(64),
            nn.ReLU(),
        )
        self.classify = nn.Linear(64, 3)
        self.to(memory_format=torch.channels_last)

    def logits(self, view: Tensor) -> Tensor:
        return self.classify(self.layers(standardise(view, self.window)))

    def forward(self, view: Tensor) -> Tensor:
        return self.logits(view).softmax(1)


def train(batches: Batches, steps: int) -> Network:
    torch.manual_seed(0)
    network, progress = Network(), iter(range(steps))

    def loss_of_batch() -> Tensor:
        views, classes, unchecked = map(torch.from_numpy, batches())
        logits = network.logits(views[:, None]).float()
        losses = functional.cross_entropy(logits, classes, reduction="none", label_smoothing=0.01)
        if next(progress) > _OPINION_AFTER * steps and unchecked.any():
            losses = losses * ~(unchecked & (losses > losses[unchecked].quantile(1 - _DOUBTED)))
        return losses.mean()

    fit(network, loss_of_batch, steps, _RATE)
    return network
