"""mlx's own transformer and recipe, in PyTorch: python gpt.py TOKENS.npz

timing/parts.py writes the file, with the text already cut into byte pairs and the sizes
that mlx chose. So this peer is spared the tokeniser, the validation exams and the sample.
"""

import sys

import numpy as np
import torch
from nanogpt import loss_on
from torch import nn
from torch.nn import functional

HEAD, ALPHA, ADAM_SHARE, EMBEDDED = 32, 0.03, 0.6, 0.15
DECAY, HEAD_DECAY = 0.1, 0.05  # For a text that is read fewer than five times, with no dropout.


def normed(xs):
    return functional.rms_norm(xs, xs.shape[-1:], eps=1e-6)


class Layer(nn.Module):
    def __init__(self, width, context):
        super().__init__()
        sizes = [(width, width)] * 4 + [(width, 3 * width), (3 * width, width)]
        layers = [nn.Linear(*each, bias=False) for each in sizes]
        self.query, self.key, self.value, self.merge, self.widen, self.narrow = layers
        for layer in layers:
            speaks = layer not in (self.merge, self.narrow)
            nn.init.normal_(layer.weight, std=speaks * layer.in_features**-0.5)
        angles = torch.arange(context)[:, None] * 1000.0 ** -(torch.arange(0, HEAD, 2) / HEAD)
        self.cos, self.sin = angles.cos(), angles.sin()

    def turned(self, xs):
        across, up = xs.chunk(2, -1)
        return torch.cat([across * self.cos - up * self.sin, across * self.sin + up * self.cos], -1)

    def forward(self, xs):
        seen = normed(xs)
        queries, keys, values = (
            layer(seen).unflatten(2, (-1, HEAD)).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        blend = functional.scaled_dot_product_attention(
            self.turned(queries), self.turned(keys), values, is_causal=True
        )
        xs = xs + self.merge(blend.transpose(1, 2).flatten(2))
        return xs + self.narrow(self.widen(normed(xs)).relu().square())


class GPT(nn.Module):
    def __init__(self, counts, width, depth, context):
        super().__init__()
        self.tokens, self.head = nn.Embedding(len(counts), width), nn.Linear(width, len(counts))
        self.layers = nn.Sequential(*(Layer(width, context) for _ in range(depth)))
        nn.init.normal_(self.tokens.weight, std=EMBEDDED)
        nn.init.zeros_(self.head.weight)
        self.head.bias.data = (counts / counts.sum()).log()

    def forward(self, windows):
        scores = self.head(normed(self.layers(normed(self.tokens(windows[:, :-1])))))
        following = windows[:, 1:].flatten()
        losses = functional.cross_entropy(scores.flatten(0, 1), following, reduction="none")
        return losses.view(len(windows), -1)


@torch.no_grad()
def muon(speeds, alpha):
    for weights, speed in speeds.items():
        step = weights.grad + 0.85 * speed.mul_(0.85).add_(weights.grad)
        outputs, inputs = step.shape
        wide = step.T if outputs > inputs else step
        wide = wide / (wide.norm() + 1e-7)
        for _ in range(3):
            square = wide @ wide.T
            mix = torch.addmm(square, square, square, beta=-4.775, alpha=2.0315)
            wide = torch.addmm(wide, mix, wide, beta=3.4445)
        step = wide.T * (outputs / inputs) ** 0.5 if outputs > inputs else wide
        weights.mul_(1 - alpha * DECAY).sub_(step, alpha=alpha)


def main():
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    given = np.load(sys.argv[1])
    train, validation, held = (
        torch.tensor(given[n]).long() for n in ("train", "validation", "held")
    )
    vocabulary, characters, width, depth, context, batch, revs = given["sizes"].tolist()
    network = GPT(torch.bincount(train, minlength=vocabulary) + 1, width, depth, context)
    speeds = {weights: torch.zeros_like(weights) for weights in network.layers.parameters()}
    groups = [
        {"params": [network.tokens.weight, network.head.bias], "weight_decay": 0},
        {"params": [network.head.weight], "weight_decay": HEAD_DECAY / ADAM_SHARE},
    ]
    adam = torch.optim.AdamW(groups, betas=(0.8, 0.95), fused=True)
    passes = [
        train[torch.randint(context, ()) :].unfold(0, context + 1, context)
        for _ in range(revs * batch * context // len(train) + 2)
    ]
    windows = torch.cat([each[torch.randperm(len(each))] for each in passes])[: revs * batch]
    for rev, some in enumerate(windows[torch.randperm(len(windows))].split(batch)):
        alpha = ALPHA * min(1, (rev + 1) / (0.02 * revs), (1 - rev / revs) / 0.6)
        network.zero_grad()
        network(some).mean().backward()
        for group in adam.param_groups:
            group["lr"] = ADAM_SHARE * alpha
        adam.step()
        muon(speeds, alpha)
    print(loss_on(network, validation, held, context, characters))


if __name__ == "__main__":
    main()
