"""Holding a build folder's runtime, under another Python, to this Python's integers."""

import json
from dataclasses import asdict

import numpy as np

import runtime_probe
from environments import run, variables
from hyperbound import save
from hyperbound.core.design import Design, Shape
from hyperbound_hw.sizing.folding import choose_folding
from hyperbound_hw.targets.boards import load_board
from small_binders import ngram_model, random_texts, record_model
from small_builds import bsc_model, map_build, rows_for
from small_models import random_model, whole_inputs


def models():
    """The wide ones have products and sums of squares far beyond 32 bits."""
    wide = whole_inputs(784, 255)
    yield "map", random_model(0, inputs=wide, dim=64, levels=65536, prototypes=20, bits=8)
    yield "clipping", random_model(1, inputs=wide, dim=16, levels=16, prototypes=6)
    yield "bsc", random_model(2, "bsc", inputs=wide, dim=64, levels=33, prototypes=8)
    yield "majority", random_model(3, "bsc", inputs=wide, dim=128, levels=2, prototypes=8)
    yield "wrapping", random_model(4, "bsc", inputs=wide, dim=32, levels=8, wrap=True)
    yield "real", bsc_model()
    for vsa in ("map", "bsc"):
        yield f"record-{vsa}", record_model(5, vsa, inputs=whole_inputs(40, 255), dim=64)
        walk = {"levels": 2, "masked": True, "steps": 30}
        yield f"masked-{vsa}", record_model(5, vsa, inputs=whole_inputs(40, 255), dim=64, **walk)
        yield (
            f"ngram-{vsa}",
            ngram_model(6, vsa, letters=5, length=60, n=3, dim=64, masked=vsa == "map"),
        )


def check_runtime(python, tmp_path):
    for name, model in models():
        shape = Shape.of(model)
        design = Design(shape, choose_folding(shape, load_board("pynq-z2"), cycles=100_000))
        x = rows_for(model, 100)
        if shape.encoder == "ngram":
            x = model.inputs.decode(random_texts(np.random.default_rng(0), model.inputs, 100))
        save(model, tmp_path / f"{name}.hb")
        np.save(tmp_path / f"{name}.npy", x)
        (tmp_path / f"{name}.json").write_text(json.dumps(asdict(design)))
    folder = map_build(tmp_path / "build")
    printed = run(*python, runtime_probe.__file__, tmp_path, env=variables(folder.path))
    assert json.loads(printed) == runtime_probe.digests(tmp_path)

    x = rows_for(folder.model, 100)
    np.savez(tmp_path / "data.npz", x_test=x, y_test=folder.model.predict(x))
    command = (*python, "-m", "hyperbound.compare", "--backend", "emulator", "--json", ".")
    for data, rows in (([], len(folder.self_test.codes)), (["../data.npz"], len(x))):
        summary = json.loads(run(*command, *data, env=variables(), cwd=folder.path))
        assert (summary["samples"], summary["mismatches"]) == (rows, 0)
