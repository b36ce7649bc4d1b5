"""Train the general object network, from random weights.

    python -m training.objects.train DATA WORK

It sees the open collections' training parts and generated images, and nothing else.
WORK keeps a checkpoint, from which a stopped run goes on. Needs the ``training`` extra.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from sklearn_segclass.objects.learned._crops import Example
from training.objects.crops import random_crop, read_examples
from training.objects.network import ObjectNetwork

STEPS, RATE, DECAY = 48_000, 2e-3, 0.05
BATCHES = ((12, 128), (12, 128), (6, 192))  # crops and their side, in turn
_STEPS_PER_CHECKPOINT = 500


class Muon(torch.optim.Optimizer):
    """Momentum whose steps are made orthogonal (Jordan et al., 2024)."""

    def __init__(self, parameters: list[torch.Tensor]) -> None:
        super().__init__(parameters, {"lr": RATE})

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        for weights in group["params"]:
            state = self.state[weights]
            momentum = state.setdefault("momentum", torch.zeros_like(weights))
            momentum.lerp_(weights.grad, 0.05)
            step = weights.grad.lerp(momentum, 0.95).flatten(1).bfloat16()
            step /= step.norm() + 1e-7
            for _ in range(5):
                gram = step @ step.T
                step = 3.4445 * step + (2.0315 * gram @ gram - 4.775 * gram) @ step
            scale = 0.2 * max(step.shape) ** 0.5
            weights.mul_(1 - group["lr"] * DECAY)
            weights.sub_(step.view(weights.shape), alpha=group["lr"] * scale)


def losses_of(
    fields: torch.Tensor, size: torch.Tensor, targets: torch.Tensor
) -> torch.Tensor:
    """Return the losses of the foreground, the depth, the directions and the size."""
    found = functional.pixel_shuffle(fields.float().contiguous(), 2)
    inside, weights = targets[:, 0], targets[:, 5]
    errors = (found[:, 1:] - targets[:, 1:4]).square() * weights[:, None]
    size_errors = (size[:, 0].float() - targets[:, 4, 2::4, 2::4]).abs()
    return torch.stack(
        [
            functional.binary_cross_entropy_with_logits(found[:, 0], inside, weights),
            3 * errors[:, 0].mean(),
            4 * errors[:, 1:].mean(),
            0.4 * (size_errors * inside[:, 2::4, 2::4]).mean(),
        ]
    )


def batch_of(
    examples: list[Example], chances: np.ndarray, step: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return a step's (n, 3, h, w) images and (n, 6, h, w) targets."""
    rng = np.random.default_rng(step)
    n_crops, side = BATCHES[step % len(BATCHES)]
    chosen = rng.choice(len(examples), n_crops, p=chances)
    crops = [random_crop(examples[i], side, rng) for i in chosen]
    images, targets = (np.stack(part, dtype="f") for part in zip(*crops, strict=True))
    return torch.from_numpy(images).permute(0, 3, 1, 2), torch.from_numpy(targets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    options = parser.parse_args()
    examples, chances = read_examples(options.data)

    torch.set_num_threads(1)
    torch.manual_seed(0)
    network = ObjectNetwork().to(memory_format=torch.channels_last)
    kernels = [p for p in network.parameters() if p.ndim == 4 and p.shape[-1] > 1]
    others = [p for p in network.parameters() if p.ndim < 4 or p.shape[-1] == 1]
    optimizers = Muon(kernels), torch.optim.AdamW(others, weight_decay=0.01, fused=True)
    parts = (network, *optimizers)
    checkpoint, first_step = options.work / "objects.pt", 0
    if checkpoint.exists():
        first_step, *states = torch.load(checkpoint)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)

    history, start = [], time.perf_counter()
    for step in range(first_step, STEPS):
        # The last steps fit the weights to the statistics that prediction will use.
        network.train(step < 0.92 * STEPS)
        images, targets = batch_of(examples, chances, step)
        with torch.autocast("cpu", torch.bfloat16):
            outputs = network(images)
        losses = losses_of(*outputs, targets)
        network.zero_grad()
        losses.sum().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2)
        pace = min((step + 1) / 200, 1, (1 - step / STEPS) / 0.6)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = pace * RATE
            optimizer.step()
        history.append(losses.detach().numpy())
        if (step + 1) % _STEPS_PER_CHECKPOINT == 0:
            seconds, means = time.perf_counter() - start, np.mean(history, 0)
            print(f"step {step + 1}, {seconds:.0f} s: {means.round(4)}", flush=True)
            history.clear()
            state = step + 1, *(part.state_dict() for part in parts)
            torch.save(state, partial := checkpoint.with_suffix(".part"))
            partial.replace(checkpoint)


if __name__ == "__main__":
    main()
