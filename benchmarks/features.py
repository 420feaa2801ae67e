"""Each feature through the API and through the command line, on three sizes of batch."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from timing import duration, heading, megabytes, row, time_call, time_command

import hyperbound
import hyperbound_sim
from hyperbound import Model, capacity, concepts, data, faults
from hyperbound.attacks import attack
from hyperbound.bounds import BOUNDS
from hyperbound_cli.demo_data import write_motion
from hyperbound_hw.build import build

MODELS: dict[str, dict[str, Any]] = {
    "projection MAP": {},
    "projection BSC": {"vsa": "bsc"},
    "record BSC": {"encoder": "record", "vsa": "bsc"},
    "record MAP": {"encoder": "record", "vsa": "map"},
    "ngram BSC": {"encoder": "ngram", "vsa": "bsc"},
    "ngram MAP": {"encoder": "ngram", "vsa": "map"},
    "rff BSC": {"encoder": "rff"},
}
DEFAULT = next(iter(MODELS))
TRAINING_ROWS = 2000
SMALL, LARGE = 100, 10_000
_LONGEST = 0.5  # seconds: a slow feature's large batch is cut to about this


def _texts(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Sentences of 120 letters in ten made-up languages, each with its own letter frequencies."""
    rng, alphabet = np.random.default_rng(0), list("abcdefghijklmnopqrstuvwxyz ")
    chances, labels = rng.dirichlet([1.0] * len(alphabet), 10), np.arange(count) % 10
    return np.array(["".join(rng.choice(alphabet, 120, p=chances[n])) for n in labels]), labels


def _facts(count: int) -> list[tuple[str, str, str]]:
    rng = np.random.default_rng(0)
    return [(f"c{n // 15}", f"r{rng.integers(40)}", f"v{rng.integers(2000)}") for n in range(count)]


def _batches(name: str, call: Callable[[Any], Any], x: Sequence[Any] | np.ndarray) -> None:
    one = time_call(partial(call, x[:1]))
    rows = SMALL if one.seconds < 0.02 else 10
    small = time_call(partial(call, x[:rows]))
    size = int(np.clip(10 ** int(np.log10(_LONGEST * rows / small.seconds)), rows, len(x)))
    large = time_call(partial(call, x[:size]), traced=True)
    rate = f"{float(f'{size / large.seconds:.3g}'):,.0f} ({size:,})"
    row(
        [name, duration(one.seconds), f"{duration(small.seconds)} ({rows})", rate, megabytes(large)]
    )


def _heading(title: str) -> None:
    heading(
        title, "Call", "1 row", "Small batch (rows)", "Rows/s, large batch (rows)", "Peak memory"
    )


def train(x: np.ndarray, y: np.ndarray, names: Sequence[str]) -> dict[str, Model]:
    """Models of the default shapes. One epoch is enough to time them."""
    heading(f"Training: one epoch on {TRAINING_ROWS:,} rows, set-up included", "Model", "Time")
    hyperbound.train(x[:100], y[:100], epochs=1, dim=8)  # loads torch
    models = {}
    for name in names:
        data = _texts(TRAINING_ROWS) if "ngram" in name else (x[:TRAINING_ROWS], y[:TRAINING_ROWS])
        start = time.perf_counter()
        models[name] = hyperbound.train(*data, epochs=1, validation=0, **MODELS[name])
        row([name, duration(time.perf_counter() - start)])
    return models


def api(models: dict[str, Model], images: np.ndarray) -> None:
    _heading("Python API")
    texts = _texts(LARGE)[0]
    for name, model in models.items():
        x = texts if "ngram" in name else images[:LARGE]
        _batches(f"{name}: predict", model.predict, x)
        for bound in BOUNDS:
            _batches(f"{name}: {bound}", partial(model.certify, bound=bound), x)
        _batches(f"{name}: attack", partial(attack, model), x)


def signals(folder: Path) -> None:
    """A temporal model with units, on a generated log of 2,000 samples a person."""
    logs = {people: folder / f"{people}.csv" for people in (1, 50)}
    for people, log in logs.items():
        write_motion(log, range(people))
    file, core, reading = folder / "motion.hb", folder / "core", {"window": 64, "group": "person"}
    rows = data.read(logs[1], stride=4, **reading)
    shape = {"encoder": "temporal", "length": 16, "hop": 4, "dim": 32, "unit": 1, "norm": "rms"}
    model = hyperbound.train(rows, rows.y, epochs=1, validation=0, **shape)
    hyperbound.save(model, file)
    build(model, "pynq-z2", core, cycles=400, stride=16)
    rows = data.read(logs[50], model, stride=8)
    x, y = rows.x[:LARGE], rows.y[:LARGE]

    _heading("Signals: windows of 64 samples")
    _batches("predict", model.predict, x)
    _batches("chip", model.certify, x)
    _batches("chip and memory_flips", partial(model.certify, memory_flips=True), x)
    _batches("faults, 20 trials", partial(faults.measure, model, rate=0.001, trials=20), x)
    _batches("adapt", lambda some: model.adapt(some, y[: len(some)]), x)
    with hyperbound_sim.connect(core, "emulator") as accelerator:
        _batches("push samples, on the emulator", accelerator.stream().push, x.reshape(-1, 3))

    heading("Signals: command line", "Command", "2,000 samples", "100,000 samples", "Peak memory")
    for name, first, *options in (
        ("certify", file),
        ("faults", file, "--rate", 0.001),
        ("adapt", file, "-o", folder / "adapted.hb", "--shots", 10),
        ("compare", core, "--backend", "emulator"),
    ):
        times = [time_command(name, first, log, *options) for log in logs.values()]
        row([f"`{name}`", *(duration(each.seconds) for each in times), megabytes(times[-1])])


def memory() -> None:
    _heading("Concept memory, D=10,000")
    facts = _facts(LARGE)
    stored = concepts.store(facts)
    asked = stored.facts[:, :2]
    _batches("store, for each fact", concepts.store, facts)
    _batches("values, among 2,000", stored.search_values, asked)
    _batches("5 similar, among 667", partial(stored.search_concepts, k=5), asked[:, 0])
    sizing = time_call(partial(capacity.dimension_for, 120, 1000), traced=True)
    row(["capacity.dimension_for", duration(sizing.seconds), "", "", megabytes(sizing)])


def driver(model: Model, images: np.ndarray, folder: Path) -> None:
    _heading("Driver, default model")
    built = build(model, "pynq-z2", folder / "build", cycles=800)
    for backend in ("emulator", "verilator"):
        with hyperbound_sim.connect(built, backend) as core:
            _batches(f"certify on {backend}", core.certify, images[:LARGE])


def commands(model: Model, x: np.ndarray, y: np.ndarray, folder: Path) -> None:
    sizes = (1, SMALL, LARGE)
    heading("Command line, default model", "Command", *(f"{n:,}" for n in sizes), "Peak memory")
    file, store = folder / "model.hb", folder / "memory.hbc"
    hyperbound.save(model, file)
    for n in sizes:
        np.savez(folder / f"{n}.npz", x_test=x[:n], y_test=y[:n], x_train=x[:n], y_train=y[:n])
        np.savetxt(folder / f"{n}.csv", np.column_stack([x[:n], y[:n]]), "%d", ",")
        facts = (",".join(fact) + "\n" for fact in [("concept", "relation", "value"), *_facts(n)])
        (folder / f"{n}.facts").write_text("".join(facts))

    def each(name: str, *words: object, on: Sequence[int] = sizes) -> None:
        """`{}` in a word stands for the data file of each size, without its suffix."""
        times = {
            n: time_command(*(str(w).replace("{}", f"{folder}/{n}") for w in words)) for n in on
        }
        cells = (duration(times[n].seconds) if n in times else "" for n in sizes)
        row([f"`{name}`", *cells, megabytes(times[on[-1]])])

    each("--help", "--help", on=[1])
    each("predict, .npz", "predict", file, "{}.npz")
    each("predict, CSV", "predict", file, "{}.csv", "--no-header")
    for bound in BOUNDS:
        each(f"certify --bound {bound}", "certify", file, "{}.npz", "--bound", bound)
    each("attack", "attack", file, "{}.npz", on=sizes[:2])
    each("train --epochs 1", "train", "{}.npz", "-o", folder / "new.hb", "--epochs", 1, on=[SMALL])
    each("build, again", "build", file, "-o", folder / "build", "--cycles", 800, on=[1])
    each(
        "compare --backend emulator", "compare", folder / "build", "{}.npz", "--backend", "emulator"
    )
    each("concepts store", "concepts", "store", "{}.facts", "-o", store)
    each("concepts values", "concepts", "values", store, "c0", on=[1])
    each("concepts check", "concepts", "check", store, "{}.facts")
    each("capacity", "capacity", "--pairs", 120, "--items", 1000, on=[1])
