"""The measurements that a report shows."""

from dataclasses import dataclass, replace

import numpy as np

from .. import faults
from ..attacks import Attacks, attack
from ..bounds import BOUNDS
from ..columns.dataset import Rows, over_recordings
from ..model import Certificates, Model

WEAKEST = 10
ERROR_RATES = (0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.3, 0.4, 0.5)
ERROR_TRIALS = 10


@dataclass(frozen=True, eq=False)
class Findings:
    model: Model
    x: np.ndarray
    y: np.ndarray | None
    chip: Certificates  # of every row
    sample: np.ndarray  # the rows that `radii` are for
    radii: dict[str, np.ndarray]  # by bound, and for the attack
    weakest: np.ndarray  # the right answers with the least radii
    weakest_attacks: Attacks
    damaged: dict[float, np.ndarray]  # by bit-error rate, each trial's accuracy on the sample

    @property
    def correct(self) -> np.ndarray:
        """For each row. Without labels, no answer is known to be wrong."""
        prediction = self.chip.prediction
        return prediction == (prediction if self.y is None else self.y)


def examine(
    model: Model, x: Rows, y: np.ndarray | None, *, rows: int = 1000, progress: bool = False
) -> Findings:
    """Certify all of `x` as the core does, and set the bounds beside the attack on some `rows`."""
    chip = model.certify(x, memory_flips=True, progress=progress)
    shrink, x = over_recordings(np.ones(len(chip.radius)), x, model.norm), model.inputs.check(x)
    sample = np.sort(np.random.default_rng(0).permutation(len(x))[:rows])
    radii = {b: model.certify(x[sample], bound=b, progress=progress).radius for b in BOUNDS}
    radii["attack"] = attack(model, x[sample], progress=progress).radius
    radii = {name: radius * shrink[sample] for name, radius in radii.items()}
    right = np.arange(len(x)) if y is None else np.flatnonzero(chip.prediction == y)
    weakest = right[np.lexsort((chip.gap[right], chip.radius[right]))[:WEAKEST]]
    truth, damaged = None if y is None else np.asarray(y)[sample], {}
    for rate in ERROR_RATES:
        trials = faults.measure(model, x[sample], truth, rate=rate, trials=ERROR_TRIALS)
        damaged[rate] = trials.agreement if trials.accuracy is None else trials.accuracy
    found = attack(model, x[weakest])
    found = replace(found, radius=found.radius * shrink[weakest])
    return Findings(model, x, y, chip, sample, radii, weakest, found, damaged)
