"""The attack on the projection, also with a neural network in front of it."""

from functools import lru_cache

import numpy as np

from ..fronts.projection import Projection
from ..inputs.embedding import Embedding
from ..kernels import moves_jit
from ..model import Model
from .moves import Moves
from .search import nearest_inputs


def search(
    model: Model, rows: np.ndarray, effort: int, lengths: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    moves = NeuralMoves if isinstance(model.inputs, Embedding) else LinearMoves
    return nearest_inputs(moves(model, rows, lengths), effort)


@lru_cache(maxsize=2)
def _panels(front: Projection) -> np.ndarray:
    return moves_jit.panels(front.weights)


class LinearMoves(Moves):
    is_linear = True

    def pull(self, slopes: np.ndarray, points: np.ndarray, rows: np.ndarray) -> np.ndarray:
        assert isinstance(self.model.front, Projection)
        return moves_jit.pull(slopes, _panels(self.model.front))


class NeuralMoves(LinearMoves):
    """The network takes any real input; the search keeps to the edges of an 8-bit grid."""

    is_linear = False

    def codes(self, points: np.ndarray, rows: np.ndarray | None) -> np.ndarray:
        low, high = self.ranges.low, self.ranges.high
        if rows is None:
            x = low + points / self.ranges.top * (high - low)
        else:
            x = self.examples(points, rows)
        return self.model.inputs.encode(x).codes

    def pull(self, slopes: np.ndarray, points: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """In float64, whose rounding varies with the batch by too little to reach a float32."""
        import torch

        from ..neural.modules import differentiable

        stage = self.model.inputs
        assert isinstance(stage, Embedding)
        along = torch.tensor(super().pull(slopes, points, rows)[:, : stage.features]).double()
        with torch.enable_grad():
            x = torch.tensor(points / stage.top, requires_grad=True)
            output = differentiable(stage.layers, torch.tensor(stage.parameters).double(), x)
            (gradient,) = torch.autograd.grad(output, x, along)
        return gradient.numpy().astype(np.float32, order="C")
