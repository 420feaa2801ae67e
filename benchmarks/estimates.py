"""Checks `estimate` against Yosys and Verilator on varied shapes, and prints a table.

    python benchmarks/estimates.py [NAME...]

It exits with 1 if a resource is more than 20% off, or the cycles per sample more than 2%.
"""

import sys
import tempfile

import numpy as np

import hyperbound
import hyperbound_sim
from hyperbound.core.design import Folding
from hyperbound.inputs.text import Text
from hyperbound_hw.build import build
from hyperbound_hw.synthesis import synthesize
from hyperbound_hw.targets.boards import RESOURCES

TOLERANCES = dict.fromkeys(RESOURCES, 0.2) | {"cycles_per_sample": 0.02}
ROWS = 256
MAP, BSC = {"vsa": "map"}, {"vsa": "bsc"}
# The board, the features, the classes and the training settings.
SHAPES = {
    "map-tiny": ("pynq-z2", 4, 3, MAP | {"dim": 8, "prototypes": 1}),
    "map-odd": ("pynq-z2", 37, 7, MAP | {"dim": 21, "prototypes": 3}),
    "map-fast": ("pynq-z2", 64, 10, MAP | {"dim": 32, "prototypes": 4}),
    "map-wide-port": ("kv260", 617, 26, MAP | {"dim": 48, "prototypes": 2}),
    "map-4-bit": ("pynq-z2", 784, 10, MAP | {"dim": 64, "prototypes": 10, "input_bits": 4}),
    "map-packed": ("pynq-z2", 200, 6, MAP | {"dim": 20, "prototypes": 4}),
    "map-1-bit": ("pynq-z2", 300, 6, MAP | {"dim": 18, "prototypes": 2, "input_bits": 1}),
    "bsc-thermometer": ("pynq-z2", 64, 10, BSC | {"dim": 48, "levels": 9, "prototypes": 2}),
    "bsc-majority": ("pynq-z2", 100, 5, BSC | {"dim": 512, "levels": 2, "prototypes": 2}),
    "bsc-1-bit": ("zcu104", 256, 10, BSC | {"dim": 128, "levels": 2, "input_bits": 1}),
    "record": ("pynq-z2", 32, 6, BSC | {"encoder": "record", "dim": 256}),
    "ngram": ("pynq-z2", 63, 4, BSC | {"encoder": "ngram", "dim": 128}),
}
FOLDINGS = {
    "map-tiny": Folding(64, 1, 8, 2, 3, 1),
    "map-odd": Folding(64, 8, 5, 1, 22, 2, 4),
    "map-fast": Folding(64, 8, 16, 2, 40, 4, 16),
    "map-wide-port": Folding(128, 16, 24, 1, 52, 4, 24),
    "map-4-bit": Folding(64, 16, 32, 4, 36, 4),
    "map-packed": Folding(64, 8, 20, 1, 4, 1, 15, centred=True, packed=True, gather=4),
    "map-1-bit": Folding(64, 64, 18, 3, 12, 2, centred=True, lookup=5),
    "bsc-thermometer": Folding(64, 8, 8, 1, 20, 2, 8),
    "bsc-majority": Folding(64, 8, 48, 8, 10, 2, 48),
    "bsc-1-bit": Folding(128, 16, 32, 4, 10, 2),
    "record": Folding(64, 4, 64, 8, 6, 2),
    "ngram": Folding(64, 8, 128, 32, 4, 4),
}


def measure(board, features, classes, settings, folding):
    """Estimated and measured figures. Only the shape matters, so the data is noise."""
    rng = np.random.default_rng(0)
    x, y = rng.integers(256, size=(ROWS, features)), np.arange(ROWS) % classes
    inputs = None
    if settings.get("encoder") == "ngram":
        x = ["".join(chr(ord("a") + code % 26) for code in row) for row in x]
        inputs = Text.fit(x, length=features)
    model = hyperbound.train(x, y, inputs=inputs, method="bundle", **settings)
    with tempfile.TemporaryDirectory() as out:
        folder = build(model, board, out, folding=folding)
        usage = synthesize(folder.verilog.read_text(), family=folder.family)
        with hyperbound_sim.connect(folder, "verilator") as accelerator:
            rates = accelerator.certify(x).rates
    return folder.manifest["estimate"], vars(usage) | vars(rates)


def main(names):
    columns = [*TOLERANCES, "latency_cycles"]
    print(f"| shape | {' | '.join(columns)} |\n|{'---|' * (1 + len(columns))}")
    missed = []
    for name in names:
        estimated, measured = measure(*SHAPES[name], FOLDINGS[name])
        cells = []
        for column in columns:
            ours, theirs = estimated[column], measured[column]
            error = (ours - theirs) / theirs if theirs else float(ours != 0)
            both = f"{ours:,g} / {round(theirs, 2):,g} ({error:+.1%})"
            cells.append(f"{ours:,g}" if ours == theirs else both)
            if abs(error) > TOLERANCES.get(column, np.inf):
                missed.append(f"{name} {column}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print(f"\nEstimated / measured, if unequal. Out of tolerance: {', '.join(missed) or 'none'}.")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or list(SHAPES)))
