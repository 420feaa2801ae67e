"""The passes of the graded and the in-range certifier: over the rivals, and over the features."""

import numpy as np

from .dispatch import NOTHING, loops, read_only, tuned

_SECONDS_PER_ENTRY = 5e-9


def graded_leads(
    scores: np.ndarray,
    winner: np.ndarray,
    grades: np.ndarray,
    slack: np.ndarray,
    gain: np.ndarray,
    cap: int,
) -> np.ndarray:
    """[row, k]: max(min(gap, cap) - slack[g], 0) * gain[g], with g = grades[winner, k].

    A negative gain is infinite: it gives 0 for a lead of 0, and otherwise NOTHING. `grades` are
    uint16, and the two tables int64.
    """
    if tuned(scores.size * _SECONDS_PER_ENTRY):
        return loops("grades").graded_leads(scores, winner, grades, slack, gain, cap)
    own = grades[winner].astype(np.intp)
    lead = (scores[np.arange(len(scores)), winner][:, None] - scores).astype(np.int64, copy=False)
    np.minimum(lead, cap, out=lead)
    lead -= slack[own]
    np.maximum(lead, 0, out=lead)
    lead *= gain[own]
    lead[lead < 0] = NOTHING
    return lead


def pulls_past_room(
    points: np.ndarray,
    winner: np.ndarray,
    rivals: np.ndarray,
    codes: np.ndarray,
    top: int,
    shift: int,
    prices: np.ndarray,
    fraction: int,
    squares: bool,
) -> np.ndarray:
    """[row, n]: the sum over the features of max(pull - 1 - cost, 0), or of its `squares`.

    The pull is how far the point of rivals[row, n] lies beyond the winner's, toward the end of 0 to
    `top` that the code is nearer to. The room is the code's distance to that end over 2^shift, and
    the cost is room * prices[row, n] / 2^fraction; both are rounded up. `points` are uint8 below
    64, and a room times a price is below 2^15.
    """
    prices = prices.astype(np.int16)
    if tuned(rivals.size * codes.shape[1] * _SECONDS_PER_ENTRY):
        arrays = map(read_only, (points, winner, rivals, codes, prices))
        return loops("grades").pulls_past_room(*arrays, top, shift, fraction, squares)
    codes, points = codes.astype(np.int32), points.view(np.int8)
    room = np.minimum(codes, top - codes)
    room = (-(-room >> shift) if shift > 0 else room << -shift).astype(np.int16)[:, None]
    side = (2 * codes > top).view(np.int8) * 2 - 1
    pull = (points[rivals] - points[winner][:, None]) * side[:, None]
    past = np.maximum(pull - 1 + (room * -prices[..., None] >> fraction), 0)
    return (past * past if squares else past).sum(axis=2, dtype=np.int64)
