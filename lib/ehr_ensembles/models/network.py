"""ECNN's network and its training: a sparse first layer by hand, the small rest under autograd."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from scipy.special import expit, logit

SMOOTHING = 0.1  # keeps the entropy's slope finite at 0 and 1
BATCHES_PER_EPOCH = 32
SMALLEST_BATCH = 16  # centring needs company
HEAD_RATE, HEAD_DECAY = 0.003, 0.01


class Snapshot(NamedTuple):
    W: np.ndarray
    A: np.ndarray
    a: np.ndarray
    B: np.ndarray
    b: np.ndarray

    def predict(self, x: sparse.csr_array, training_mean: np.ndarray) -> np.ndarray:
        h = (x @ self.W - training_mean @ self.W).astype(np.float64)
        return expit(np.maximum(h @ self.A + self.a, 0) @ self.B + self.b)


@dataclass(frozen=True)
class Schedule:
    """Cycles of falling learning rate, and a penalty that warms up over half of the first."""

    n_cycles: int
    epochs_per_cycle: int

    @property
    def cycle_length(self) -> int:
        return self.epochs_per_cycle * BATCHES_PER_EPOCH

    def rate(self, step: np.ndarray | int) -> np.ndarray:
        return (1 + np.cos(np.pi * (step % self.cycle_length) / self.cycle_length)) / 2

    def warmth(self, step: np.ndarray | int) -> np.ndarray:
        return np.minimum(1, step / (self.cycle_length / 2))


def initial_weights(sizes: tuple[int, int, int], prevalence: float, rng: np.random.Generator) -> list[torch.Tensor]:
    n_codes, first, second = sizes
    # W starts near 0: entropy holds a weight on the side where it starts, so only signal lifts it over.
    weights = (
        rng.uniform(0, 0.02, (n_codes, first)),
        rng.uniform(-1, 1, (first, second)) / np.sqrt(first),
        np.zeros(second),
        rng.uniform(-1, 1, second) / np.sqrt(second),
        np.array([logit(prevalence)]),
    )
    return [torch.tensor(array, dtype=torch.float32, requires_grad=n > 0) for n, array in enumerate(weights)]


def set_gradients(weights: list[torch.Tensor], x: sparse.csr_array, y: torch.Tensor, strength: float) -> None:
    """Fill in each `.grad` for one batch's mean cross-entropy plus `strength` times the entropy of W."""
    W, A, a, B, b = weights
    summed = torch.from_numpy(x @ W.numpy()).requires_grad_()
    logits = torch.relu((summed - summed.mean(dim=0)) @ A + a) @ B + b
    loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, y)
    upstream, A.grad, a.grad, B.grad, b.grad = torch.autograd.grad(loss, [summed, A, a, B, b])
    W.grad = torch.from_numpy(x.T @ upstream.numpy())
    if strength:
        # H'(w) = ln((1 - w + d) / (w + d)) = ln((1 + 2d) / (w + d) - 1), which needs one array only.
        W.grad.add_((W + SMOOTHING).reciprocal_().mul_(1 + 2 * SMOOTHING).sub_(1).log_(), alpha=strength)


def batches(n_rows: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Rows for each step, reshuffled whenever all have been used."""
    while True:
        yield from np.array_split(rng.permutation(n_rows), np.clip(n_rows // SMALLEST_BATCH, 1, BATCHES_PER_EPOCH))


def optimiser_for(weights: list[torch.Tensor], first_rate: float) -> torch.optim.Adam:
    W, A, a, B, b = weights
    groups = [
        {"params": [W], "lr": first_rate},
        {"params": [A, B], "weight_decay": HEAD_DECAY},
        {"params": [a, b]},
    ]
    return torch.optim.Adam(groups, lr=HEAD_RATE, fused=True)


def train(
    x: sparse.csr_array,
    y: np.ndarray,
    hidden: tuple[int, int],
    penalty: float,
    first_rate: float,
    schedule: Schedule,
    rng: np.random.Generator,
) -> list[Snapshot]:
    """A snapshot of the weights at the end of each cycle."""
    weights = initial_weights((x.shape[1], *hidden), y.mean(), rng)
    optimiser, targets = optimiser_for(weights, first_rate), torch.tensor(y, dtype=torch.float32)
    full_rates = [group["lr"] for group in optimiser.param_groups]
    snapshots, threads = [], torch.get_num_threads()
    torch.set_num_threads(1)  # sums, and so results, would depend on the machine's cores
    try:
        for step, rows in zip(range(schedule.n_cycles * schedule.cycle_length), batches(len(y), rng), strict=False):
            for group, full_rate in zip(optimiser.param_groups, full_rates, strict=True):
                group["lr"] = full_rate * float(schedule.rate(step))
            set_gradients(weights, x[rows], targets[rows], float(penalty / np.sqrt(len(y)) * schedule.warmth(step)))
            optimiser.step()
            weights[0].clamp_(0, 1)
            if (step + 1) % schedule.cycle_length == 0:
                snapshots.append(Snapshot(*(tensor.detach().numpy().copy() for tensor in weights)))
    finally:
        torch.set_num_threads(threads)
    return snapshots
