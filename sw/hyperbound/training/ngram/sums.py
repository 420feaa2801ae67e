"""The sums of a text's windows, with a gradient for the symbols' vectors."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...kernels.compiler import compiled
from ...kernels.ternary import TernaryWindows


@compiled(fastmath=True)
def _add_slopes(
    signs: np.ndarray, texts: np.ndarray, lengths: np.ndarray, above: np.ndarray, slopes: np.ndarray
) -> None:
    """A factor's slope is that of the sum, times the factors before it and those after it."""
    n, _, dim = signs.shape
    after, before = np.empty((n, dim), np.float32), np.empty(dim, np.float32)
    for row, text in enumerate(texts):
        after[n - 1] = above[row]
        for start in range(lengths[row] - n + 1):
            for place in range(n - 1, 0, -1):
                factor, later, now = (
                    signs[place, text[start + place]],
                    after[place],
                    after[place - 1],
                )
                for j in range(dim):
                    now[j] = later[j] * factor[j]
            factor, slope, later = signs[0, text[start]], slopes[0, text[start]], after[0]
            for j in range(dim):
                slope[j] += later[j]
                before[j] = factor[j]
            for place in range(1, n):
                code, later = text[start + place], after[place]
                factor, slope = signs[place, code], slopes[place, code]
                for j in range(dim):
                    slope[j] += before[j] * later[j]
                    before[j] *= factor[j]


class _WindowSums(torch.autograd.Function):
    """Keeps nothing for each window, so a batch of long texts takes little memory."""

    @staticmethod
    def forward(saved: Any, signs: Tensor, texts: np.ndarray, lengths: np.ndarray) -> Tensor:
        values = signs.detach().cpu().contiguous().numpy()
        saved.arguments = values, np.ascontiguousarray(texts), lengths
        windows = TernaryWindows(values.astype(np.int8), np.zeros(values.shape[2]))
        return torch.from_numpy(windows.sums(texts, lengths)).to(signs)

    @staticmethod
    def backward(saved: Any, above: Tensor) -> tuple[Tensor, None, None]:  # type: ignore[override]
        slopes = np.zeros_like(saved.arguments[0])
        _add_slopes(*saved.arguments, above.cpu().contiguous().numpy(), slopes)
        return torch.from_numpy(slopes).to(above.device), None, None


def window_sums(signs: Tensor, texts: np.ndarray, lengths: np.ndarray | None = None) -> Tensor:
    """`signs` are as `NGram.signs`. With no `lengths`, every text fills its row."""
    if lengths is None:
        lengths = np.full(len(texts), texts.shape[1], dtype=np.int64)
    return _WindowSums.apply(signs, texts, lengths)
