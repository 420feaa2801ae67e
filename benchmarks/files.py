"""Reading each format, beside the library that people use for it. Every result is compared."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.io import arff, wavfile
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from timing import duration, heading, row, time_both

from hyperbound import data

CELLS = (2_000, 1_000_000)
_WINDOW, _STRIDE = 128, 16
Reader = Callable[[], Any]


def _frame(x: np.ndarray) -> pd.DataFrame:
    frame = pd.DataFrame(x, columns=[f"x{place}" for place in range(x.shape[1])])
    return frame.assign(label=np.array(["walk", "sit", "run"])[np.arange(len(x)) * 3 // len(x)])


def _features(frame: pd.DataFrame) -> np.ndarray:
    return frame.iloc[:, :-1].to_numpy()


def _files(cells: int, folder: Path) -> Iterator[tuple[str, str, Reader, Reader]]:
    """A name, the peer's name, and each side's way from the file to the features."""
    rng = np.random.default_rng(0)

    def table(name: str, x: np.ndarray, **form: Any) -> Path:
        _frame(x).to_csv(folder / name, index=False, **form)
        return folder / name

    def ours(path: Path, **options: Any) -> Reader:
        return lambda: data.read(path, **options).x

    def pandas(read: Any, path: Path, **form: Any) -> Reader:
        return lambda: _features(read(path, **form))

    def pixels(columns: int) -> np.ndarray:
        return rng.integers(256, size=(cells // columns, columns)) * (rng.random(columns) < 0.4)

    reals, log = (rng.normal(size=(cells // width, width)).round(4) for width in (50, 6))
    german = {"sep": ";", "decimal": ","}
    for name, x, form in (
        ("CSV of pixels", pixels(min(784, cells // 20)), {}),
        ("CSV of decimals", reals, {}),
        ("CSV of decimal commas", reals, german),
    ):
        path = table(f"{name}.csv", x, **form)
        yield name, "pandas", ours(path), pandas(pd.read_csv, path, **form)

    path = table("log.csv", log)
    slide = partial(np.lib.stride_tricks.sliding_window_view, window_shape=_WINDOW * 6)
    yield (
        "a log's windows",
        "pandas",
        ours(path, window=_WINDOW, stride=_STRIDE),
        lambda: slide(_features(pd.read_csv(path)).reshape(-1))[:: 6 * _STRIDE],
    )

    sheet, parquet = folder / "table.xlsx", folder / "table.parquet"
    _frame(reals[: max(len(reals) // 50, 40)]).to_excel(sheet, index=False)
    yield "xlsx, at most 20,000 cells", "pandas", ours(sheet), pandas(pd.read_excel, sheet)
    _frame(reals).to_parquet(parquet)
    yield "Parquet", "pandas", ours(parquet), pandas(pd.read_parquet, parquet)

    weka = folder / "table.arff"
    head = "".join(f"@attribute x{place} numeric\n" for place in range(reals.shape[1]))
    body = _frame(reals).to_csv(index=False, header=False)
    weka.write_text(f"@relation r\n{head}@attribute label {{walk,sit,run}}\n@data\n{body}")
    yield "ARFF", "scipy", ours(weka), lambda: _features(pd.DataFrame(arff.loadarff(weka)[0]))

    svm, sparse = folder / "table.svm", reals * (rng.random(reals.shape) < 0.5)
    dump_svmlight_file(sparse, np.arange(len(sparse)) % 3, str(svm), zero_based=False)
    first = ours(svm, first_index=1)
    yield "LIBSVM", "scikit-learn", first, lambda: load_svmlight_file(svm)[0].toarray()

    count = max(cells // 4000, 4)
    waves = rng.integers(-9999, 9999, (count, cells // count), dtype=np.int16)
    for suffix in ("wav", "csv"):
        for index, wave in enumerate(waves):
            file = folder / suffix / "ab"[2 * index // count] / f"{index:03}.{suffix}"
            file.parent.mkdir(parents=True, exist_ok=True)
            if suffix == "wav":
                wavfile.write(file, 8000, wave)
            else:
                np.savetxt(file, wave.reshape(-1, 4), "%d", ",", header="a,b,c,d", comments="")

    def each(read: Any, suffix: str) -> Reader:
        return lambda: np.array([read(f) for f in sorted((folder / suffix).rglob("*.*"))])

    yield (
        "a folder of WAV",
        "scipy",
        ours(folder / "wav"),
        each(lambda f: wavfile.read(f)[1], "wav"),
    )
    yield "a folder of CSV", "pandas", ours(folder / "csv"), each(pd.read_csv, "csv")


def run(folder: Path, only: str = "") -> bool:
    """Print the table, and return whether all results agree."""
    sizes = [f"{cells:,} cells" for cells in CELLS]
    heading("Reading files", "File", "Peer", *sizes, f"Our time for {sizes[-1]}", "Values")
    agreed = []
    for cells in CELLS:
        (folder / str(cells)).mkdir()
    for same_file in zip(*(_files(cells, folder / str(cells)) for cells in CELLS), strict=True):
        name, peer, *_ = same_file[0]
        if only in name:
            times = [time_both(ours, theirs) for _, _, ours, theirs in same_file]
            agreed.append(
                all(np.allclose(np.ravel(a.result), np.ravel(b.result)) for a, b in times)
            )
            ratios = (f"{theirs.seconds / ours.seconds:.2g}" for ours, theirs in times)
            values = "equal" if agreed[-1] else "DIFFER"
            row([name, peer, *ratios, duration(times[-1][0].seconds), values])
    return all(agreed)
