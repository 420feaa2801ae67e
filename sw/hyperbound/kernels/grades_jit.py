"""The compiled forms of `grades`."""

import numpy as np

from .compiler import compiled
from .dispatch import NOTHING


@compiled()
def graded_leads(
    scores: np.ndarray,
    winner: np.ndarray,
    grades: np.ndarray,
    slack: np.ndarray,
    gain: np.ndarray,
    cap: int,
) -> np.ndarray:
    out = np.empty(scores.shape, dtype=np.int64)
    for row in range(len(scores)):
        score, own, products = scores[row], grades[winner[row]], out[row]
        best = score[winner[row]]
        for k in range(len(score)):
            product = max(min(best - score[k], cap) - slack[own[k]], 0) * gain[own[k]]
            products[k] = product if product >= 0 else NOTHING
    return out


@compiled()
def pulls_past_room(
    points: np.ndarray,
    winner: np.ndarray,
    rivals: np.ndarray,
    codes: np.ndarray,
    prices: np.ndarray,
    top: int,
    shift: int,
    fraction: int,
    squares: bool,
) -> np.ndarray:
    out = np.empty(rivals.shape, dtype=np.int64)
    rooms, sides = np.empty(codes.shape[1], np.int16), np.empty(codes.shape[1], np.int16)
    up, down = max(-shift, 0) & 7, max(shift, 0) & 15  # masks, so that the lanes can stay narrow
    for row in range(len(codes)):
        code, own = codes[row], points[winner[row]]
        for i in range(len(code)):
            below, above = np.int32(code[i]), np.int32(top - code[i])
            rooms[i] = -(np.int32(-min(below, above) << up) >> down)
            sides[i] = 1 if below > above else -1
        for n in range(rivals.shape[1]):
            point, price, total = points[rivals[row, n]], prices[row, n], np.int32(0)
            for i in range(len(code)):
                pull = np.int16((np.int16(point[i]) - np.int16(own[i])) * sides[i])
                past = np.int16(pull - 1 + (np.int16(-rooms[i] * price) >> (fraction & 7)))
                past = max(past, np.int16(0))
                total = np.int32(total + (past * past if squares else past))
            out[row, n] = total
    return out
