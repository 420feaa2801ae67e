"""Write a small model of each kind, with its results, for tests/sw/test_kept_models.py.

Run this once for each new format version: `python tests/kept_models.py`. Never write over the files
of a version that has been released, since they stand for the files that users have.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
import torchhd

from hyperbound import data, from_torchhd, neural, save, train
from hyperbound.model import file as modelfile
from small_binders import ngram_model, random_texts, record_model
from small_models import random_model, whole_inputs
from small_pairs import unclipped_model
from small_temporal import random_codes, random_temporal


def models():
    """Each name, model and rows."""
    rng = np.random.default_rng(0)
    numbers = {
        "projection-map": random_model(1, dim=6, levels=256),
        "projection-bsc": random_model(2, "bsc", dim=8, levels=9),
        "stretches": random_model(2, "bsc", dim=8, levels=9, certifier="stretches"),
        "wrapping": random_model(2, "bsc", dim=8, levels=8, wrap=True),
        "record-bsc": record_model(14, "bsc", dim=9, seeded=True),
        "record-map": record_model(14, "map", dim=9),
    }
    small = whole_inputs(6, 3)
    numbers["graded-pairs"] = unclipped_model(1, small, prototypes=40, kind="graded_pairs")
    numbers["in-range"] = unclipped_model(1, small)
    for name, model in numbers.items():
        yield name, model, rng.integers(model.inputs.top + 1, size=(40, model.inputs.features))
    model = ngram_model(3, dim=9, letters=2, n=1)
    yield "ngram", model, np.array(model.inputs.decode(random_texts(rng, model.inputs, 40)))
    model = ngram_model(3, "map", dim=9, letters=2, n=2, levels=64, masked=True).in_norm("edits")
    codes = random_texts(np.random.default_rng(0), model.inputs, 40)
    yield "ngram-masked", model, np.array(model.inputs.decode(codes))

    size, kind = rng.lognormal(0, 2.5, 200), rng.choice(["é", "b"], 200)
    rows = data.read(pd.DataFrame({"size": size, "kind": kind, "big": size > 1}), window=2)
    yield "table", train(rows, rows.y, dim=8, prototypes=1, epochs=20, validation=0), rows.x[:40]

    torch.manual_seed(0)
    network, x = torch.nn.Sequential(torch.nn.Linear(3, 4), neural.MinMax()), rng.random((40, 3))
    inputs = neural.embed(network, x)
    yield "neural", train(x, x[:, 0] > 0.5, inputs=inputs, method="bundle", dim=16), x

    x = rng.normal(size=(40, 5, 2)) * (1, 30)
    how = {"encoder": "projection", "method": "bundle", "dim": 16, "norm": "rms"}
    yield "units", train(x, x.mean(axis=1)[:, 0] > 0, unit=["1=0.1g", "2=2"], **how), x

    model = random_model(1, dim=6, levels=256).with_spare(2)
    x = rng.integers(model.inputs.top + 1, size=(40, model.inputs.features))
    yield "adapted", model.adapt(x, np.where(x[:, 0] < 4, 9, model.predict(x))), x

    sines, x = torchhd.embeddings.Sinusoid(3, 8), rng.random((40, 3)) * 4
    yield "sinusoid", from_torchhd(sines, torch.randn(3, 8), x, exact=True), x
    x = rng.integers(3, size=(40, 4, 2)) / 2
    yield "record-ngram", from_torchhd(RecordPairs(), torch.randn(3, 16), x), x

    for vsa, levels in (("map", 4096), ("bsc", 33)):
        shape = {"window": 13, "channels": 2, "length": 4, "hop": 2, "filters": 3, "segments": 2}
        model = random_temporal(3, vsa, levels=levels, prototypes=6, **shape)
        yield f"temporal-{vsa}", model, random_codes(rng, 40, model.inputs)

    model = record_model(3, inputs=whole_inputs(6, 60), dim=43, levels=2, masked=True, steps=13)
    yield "record-walk", model, rng.integers(61, size=(40, 6))


class RecordPairs(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.keys, self.levels = torchhd.embeddings.Random(2, 16), torchhd.embeddings.Level(3, 16)

    def forward(self, x):
        return torchhd.ngrams(torchhd.hash_table(self.keys.weight, self.levels(x)), 2)


if __name__ == "__main__":
    folder = Path(__file__).parent / "sw" / f"format_{modelfile.VERSION}"
    for name, model, x in models():
        if (folder / f"{name}.hb").exists():
            continue
        save(model, folder / f"{name}.hb")
        chip, weakest = model.certify(x), model.certify(x, bound="global").radius
        results = {"prediction": chip.prediction, "gap": chip.gap, "chip": chip.radius}
        np.savez_compressed(folder / f"{name}.npz", x=x, **results, **{"global": weakest})
        print(name, len(set(chip.prediction)), "classes,", len(set(chip.radius)), "different radii")
