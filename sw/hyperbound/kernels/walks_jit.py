"""The compiled form of `walks`, which visits only the features that cross."""

import numpy as np

from .compiler import compiled


@compiled()
def heights(
    codes: np.ndarray,
    signs: np.ndarray,
    spares: np.ndarray,
    reached: np.ndarray,
    rises: np.ndarray,
    starts: np.ndarray,
    edges: np.ndarray,
    rungs: np.ndarray,
    first: np.ndarray,
    count: int,
    out: np.ndarray,
) -> None:
    dim = signs.shape[1]
    turned, total = np.empty((count, dim), dtype=np.int32), np.empty(dim, dtype=np.int32)
    for row in range(len(codes)):
        top, sign, spare, height = reached[row], signs[row], spares[row], out[row]
        turned[:top] = total[:] = 0
        for feature, code in enumerate(codes[row]):
            if first[code] >= top:
                continue
            for run, rung in enumerate(rungs[code]):
                if rung < top:
                    side = np.int8(1 if code >= edges[run] else -1)
                    for j in range(np.uint64(starts[run]), np.uint64(starts[run + 1])):
                        turned[rung, j] += np.int8(rises[feature, j] * side) == sign[j]
        for rung in range(top):
            for j in range(dim):
                total[j] += turned[rung, j]
                height[j] += total[j] <= spare[j]
