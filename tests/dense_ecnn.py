"""ECNN's loss written straight from its formulas, for autograd to differentiate."""

import torch


def dense_loss(weights, x, y, strength):
    W, A, a, B, b = weights
    h = x @ W
    p = torch.sigmoid(torch.relu((h - h.mean(dim=0)) @ A + a) @ B + b)
    entropy = -(W + 0.1) * torch.log(W + 0.1) - (1.1 - W) * torch.log(1.1 - W)
    return torch.nn.functional.binary_cross_entropy(p, y) + strength * entropy.sum()
