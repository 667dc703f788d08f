"""What follows from scores, which have one column for two classes and otherwise one for each."""

from collections.abc import Callable

import numpy as np

from multiweights._core.arrays import Floats, Ints
from multiweights.boosting.engine.types import Array


def per_class(scores: Floats) -> Floats:
    """A column for each class: two classes share one score, with opposite signs."""
    return scores * [-1.0, 1.0] if scores.shape[1] == 1 else scores


def winners(scores: Floats) -> Array:
    """The code of each row's best class."""
    codes: Array = (scores[:, 0] > 0).view(np.uint8) if scores.shape[1] == 1 else scores.argmax(1)
    return codes


def probabilities(scores: Floats, scale: float) -> Floats:
    """A softmax, in which no class is ruled out."""
    if scores.shape[1] == 1:  # Two long vectors are quicker than many rows of two.
        odds = np.exp(np.clip(2 * scale * scores[:, 0], -600.0, 600.0))
        first = 1 / (1 + odds)
        return np.column_stack([first, np.minimum(odds * first, 1.0)])
    logits = scores * scale
    logits -= logits.max(axis=1, keepdims=True)
    np.exp(np.maximum(logits, -600.0, out=logits), out=logits)
    logits /= np.einsum("ij->i", logits)[:, None]
    return logits


def margins(
    scores: Floats, codes: Ints, whole: float, rival: Callable[..., Floats] = np.nanmax
) -> Floats:
    """The lead of each row's own class over the ``rival`` of the others, as a share of ``whole``.

    An unknown label, whose code is -1, has a margin of -1.
    """
    if scores.shape[1] == 1:
        leads = scores[:, 0] * (4 * codes - 2)
    else:
        is_own = codes[:, None] == np.arange(scores.shape[1])
        others = rival(np.where(is_own, np.nan, scores), axis=1)
        leads = scores[np.arange(len(codes)), codes] - others
    return np.where(codes < 0, -1.0, np.clip(leads / (whole or 1.0), -1.0, 1.0))
