"""ECNN's penalty. Training needs only its slope."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor

SMOOTHING = 0.1  # keeps the entropy's slope finite at 0 and 1


def entropy_slope(W: "Tensor") -> "Tensor":
    """The slope of the smoothed binary entropy, ``ln((1 - w + d) / (w + d))`` with ``d = 0.1``.

    It is positive below one half and negative above, so descent pushes each weight to the nearer of 0 and 1.

    Parameters
    ----------
    W : torch.Tensor of shape (n_codes, n_units)
        The first layer's weights, between 0 and 1.

    Returns
    -------
    slope : torch.Tensor of shape (n_codes, n_units)
        The derivative of the penalty by each weight.
    """
    # Written as ln((1 + 2d) / (w + d) - 1), it needs one array only.
    slope = W + SMOOTHING
    slope.reciprocal_()
    slope.mul_(1 + 2 * SMOOTHING)
    slope.sub_(1)
    return slope.log_()
