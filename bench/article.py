"""The article's model at its full size in PyTorch, written from its description.

    python article.py DATA_DIR [--threads 2]

Trains for some seconds, and prints the images per second as JSON.
"""

import argparse
import json
import math
import time
from itertools import pairwise
from pathlib import Path

import torch
import torch.nn.functional as F
from prototype import load
from torch import Tensor, nn

PIXELS, HIDDEN, CLUSTERS, LATENT, BATCH, SECONDS = 784, 768, 100, 100, 128, 15


def stack(widths: list[int]) -> nn.Module:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers[:-1])


class Gmvae(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = stack([PIXELS] + [HIDDEN] * 4)
        self.decoder = stack([LATENT, 512, HIDDEN, HIDDEN, PIXELS])
        self.logits = nn.Linear(HIDDEN, CLUSTERS)
        self.heads = nn.Linear(HIDDEN, CLUSTERS * 2 * LATENT)
        self.prior_mean = nn.Parameter(0.05 * torch.randn(CLUSTERS, LATENT))
        self.prior_logvar = nn.Parameter(torch.zeros(CLUSTERS, LATENT))

    def forward(self, images: Tensor) -> Tensor:
        hidden = self.encoder(images)
        log_posterior = self.logits(hidden).log_softmax(1)
        mean, logvar = self.heads(hidden).view(-1, CLUSTERS, 2 * LATENT).chunk(2, 2)
        decoded = self.decoder(mean + (logvar / 2).exp() * torch.randn_like(mean))
        targets = images[:, None].expand_as(decoded)
        error = F.binary_cross_entropy_with_logits(decoded, targets, reduction="none").sum(2)
        spread = (logvar.exp() + (mean - self.prior_mean) ** 2) / self.prior_logvar.exp()
        divergence = 0.5 * (spread - 1 + self.prior_logvar - logvar).sum(2)
        cost = error + divergence + log_posterior + math.log(CLUSTERS)
        return (log_posterior.exp() * cost).sum(1).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    torch.set_flush_denormal(True)
    images = load(args.data)[0]
    model = Gmvae()
    adam = torch.optim.Adam(model.parameters(), 1e-3, fused=True)
    ends: list[float] = []
    while len(ends) < 2 or ends[-1] - ends[0] < SECONDS:
        adam.zero_grad()
        model(images[torch.randint(len(images), (BATCH,))].flatten(1) / 255).backward()
        adam.step()
        ends.append(time.perf_counter())
    print(json.dumps({"images_per_second": BATCH * (len(ends) - 1) / (ends[-1] - ends[0])}))


if __name__ == "__main__":
    main()
