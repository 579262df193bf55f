"""The `net` network, and its tasks: expressions, blendshapes, and one answer for every view of a face."""

import numpy as np
import torch
from convnet import Halving, convolution, fit, standardise
from faces.teacher import BLENDSHAPES
from torch import Tensor, nn
from torch.nn import functional

from edge.messages import VIEW_SIZE, Array
from edge.settings import EXPRESSIONS
from expression.batches import BATCH, PAIRS, Batches

EMBEDDING = 160
_RATE = 0.025
_BLENDSHAPE_WEIGHT, _SAME_ANSWER_WEIGHT = 1.5, 0.25
_HAPPINESS = EXPRESSIONS.index("happiness")


class Network(nn.Module):
    """From a registered view to its embedding. `tasks` is used only in training."""

    def __init__(self) -> None:
        super().__init__()
        across = torch.linspace(-1, 1, VIEW_SIZE)
        radius = (across[None].abs() ** 2.6 + across[:, None].abs() ** 2.6) ** (1 / 2.6)
        # The face's edge shows hair and background, and differs between registrations.
        self.register_buffer("oval", ((0.98 - radius) / 0.15).clamp(0, 1)[None, None])
        self.layers = nn.Sequential(
            *convolution(1, 24, size=5, stride=3),
            nn.ReLU(inplace=True),
            Halving(24, 48),
            Halving(48, 80),
            Halving(80, 128),
            nn.Flatten(),
            nn.Dropout(0.15),
            nn.Linear(128 * 4 * 4, EMBEDDING, bias=False),
            nn.BatchNorm1d(EMBEDDING),
            nn.ReLU(),
        )
        self.tasks = nn.Linear(EMBEDDING, len(EXPRESSIONS) + len(BLENDSHAPES))
        self.to(memory_format=torch.channels_last)

    def forward(self, view: Tensor) -> Tensor:
        return self.layers(standardise(view, self.oval))

    @torch.no_grad()
    def embed(self, views: Array) -> Array:
        return torch.cat(
            [self(part[:, None].float()) for part in torch.from_numpy(views).split(BATCH)]
        ).numpy()


def train(batches: Batches, steps: int) -> Network:
    torch.manual_seed(0)
    network = Network()
    centre, spread = (torch.from_numpy(of(batches.blendshapes, axis=0)) for of in (np.nanmean, np.nanstd))

    def loss_of_batch() -> Tensor:
        views, votes, blendshapes = map(torch.from_numpy, batches())
        embedding = network(views[:, None])
        logits, read = network.tasks(embedding).float().split([len(EXPRESSIONS), len(BLENDSHAPES)], 1)
        logs = logits.log_softmax(1)
        not_smiling = torch.log1p(-logs[:, _HAPPINESS].exp().clamp(max=0.9999))
        expression = -torch.where(votes.any(1), (votes * logs).sum(1), not_smiling).mean()
        taught = ~blendshapes.isnan()
        actions = functional.huber_loss(read[taught], ((blendshapes - centre) / spread)[taught], delta=2.0)
        answers = torch.cat([logits - logits.mean(1, keepdim=True), read], 1)
        same = functional.huber_loss(answers[:PAIRS], answers[-PAIRS:])
        return expression + _BLENDSHAPE_WEIGHT * actions + _SAME_ANSWER_WEIGHT * same

    fit(network, loss_of_batch, steps, _RATE)
    return network
