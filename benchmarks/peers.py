"""The same work in Hyperbound and in torchhd, faiss or numkong. Every answer is compared."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import faiss
import numkong
import numpy as np
import torch
import torchhd
from timing import duration, heading, in_a_copy, row, time_both

from hyperbound import kernels
from hyperbound.algebra import BSC, MAP
from hyperbound.fronts.ngram import NGram
from hyperbound.fronts.projection import Projection
from hyperbound.fronts.record import Record
from hyperbound.network.quantizer import Quantizer

DIM = 10_000
BATCHES = (1, 100, 1000)
_FIRST_CALLS = 100
_INT8_TERMS = 112  # torchhd is fastest with sums in int8, where more terms could overflow


@dataclass(frozen=True)
class Contest:
    """Each side takes a number of rows. `agree` takes their results."""

    name: str
    peer: str
    ours: Callable[[int], Any]
    theirs: Callable[[int], Any]
    agree: Callable[[Any, Any], bool] = np.array_equal


def keep_to_avx2() -> None:
    """The two libraries that take this by a call."""
    faiss.SIMDConfig.set_level(faiss.SIMDLevel_AVX2)
    for family, present in numkong.get_capabilities().items():
        if present and family not in ("serial", "haswell"):
            numkong.disable_capability(family)


def _same_bits(packed: np.ndarray, bits: Any) -> bool:
    return np.array_equal(packed, kernels.pack(np.asarray(bits)))


def _encoder(front: Any, codes: np.ndarray) -> Callable[[int], np.ndarray]:
    """Codes to majority bits, 64 rows at a time as in a model."""
    bit = Quantizer("bsc", 2, 0)
    return lambda rows: np.concatenate(
        [bit.query(front.sums(codes[at : min(at + 64, rows)])) for at in range(0, rows, 64)]
    )


def _projection(name: str, codes: np.ndarray, dim: int, values: tuple[int, ...]) -> Contest:
    weights = np.random.default_rng(dim).choice(values, (dim, codes.shape[1]))
    theirs = torchhd.embeddings.Projection(codes.shape[1], dim)
    theirs.weight.data, x = torch.tensor(weights).float(), torch.tensor(codes)

    def encode(rows: int) -> Any:
        return torch.cat([theirs(chunk.float()) >= 0 for chunk in x[:rows].split(256)])

    ours = _encoder(Projection.of(weights, np.zeros(dim)), codes)
    return Contest(f"projection, {name}, D={dim:,}", "torchhd", ours, encode, _same_bits)


def _record(name: str, codes: np.ndarray) -> Contest:
    ids = torchhd.random(codes.shape[1], DIM, dtype=torch.int8)
    levels, x = torchhd.level(256, DIM, dtype=torch.int8), torch.tensor(codes).long()

    def one(sample: Any) -> Any:
        parts = zip(ids.split(_INT8_TERMS), sample.split(_INT8_TERMS), strict=True)
        bound = (torchhd.bind(keys, levels.index_select(0, part)) for keys, part in parts)
        return sum(terms.sum(0, dtype=torch.int8).short() for terms in bound) >= 0

    ours = _encoder(Record.of(ids, levels), codes)
    return Contest(
        f"record, {name}, D={DIM:,}",
        "torchhd",
        ours,
        lambda rows: torch.stack([one(sample) for sample in x[:rows]]),
        _same_bits,
    )


def _ngrams() -> Contest:
    codes = np.random.default_rng(0).integers(1, 28, (BATCHES[-1], _INT8_TERMS), dtype=np.uint8)
    letters, x = torchhd.random(27, DIM, dtype=torch.int8), torch.tensor(codes).long() - 1
    first, second, third = (torchhd.permute(letters, shifts=shift) for shift in (2, 1, 0))

    def one(text: Any) -> Any:
        """What `torchhd.ngrams` gives, four times sooner."""
        bound = torchhd.bind(first.index_select(0, text[:-2]), second.index_select(0, text[1:-1]))
        return torchhd.bind(bound, third.index_select(0, text[2:])).sum(0, dtype=torch.int8) >= 0

    return Contest(
        f"trigrams, {_INT8_TERMS} letters, D={DIM:,}",
        "torchhd",
        _encoder(NGram.of(letters, length=_INT8_TERMS), codes),
        lambda rows: torch.stack([one(text) for text in x[:rows]]),
        _same_bits,
    )


def _searches(dim: int, count: int, k: int) -> Iterator[Contest]:
    space = BSC(dim)
    stored, queries = space.random(count), space.random(BATCHES[-1])
    items, rows, index = space.items(stored), kernels.BitRows(stored), faiss.IndexBinaryFlat(dim)
    index.add(stored)
    packed, shape = numkong.hammings_pack(stored, dtype="uint1"), f"{count:,} rows, D={dim:,}"
    yield Contest(
        f"Hamming top-{k}, {shape}",
        "faiss",
        lambda n: items.top_k(queries[:n], k).score,
        lambda n: index.search(queries[:n], k)[0],
    )

    yield Contest(
        f"Hamming distances, {shape}",
        "numkong",
        lambda n: rows.distances(queries[:n]),
        lambda n: _in_threads(numkong.hammings_packed, queries[:n], packed),
    )


def _in_threads(product: Any, queries: np.ndarray, packed: Any) -> np.ndarray:
    """numkong leaves threads to its caller."""
    parts = {}

    def work(start: int, stop: int) -> None:
        parts[start] = np.asarray(product(queries[start:stop], packed))

    if len(queries) < 32 or kernels.dispatch.threads() == 1:
        return np.asarray(product(queries, packed))
    kernels.in_threads(work, len(queries), 16)
    return np.concatenate([parts[start] for start in sorted(parts)])


def _clean_ups(dim: int, count: int) -> Iterator[Contest]:
    """Each query is a noisy copy of a stored vector."""
    rng, shape = np.random.default_rng(dim), f"{count:,} rows, D={dim:,}"
    copied, size = rng.integers(count, size=BATCHES[-1]), (BATCHES[-1], dim)
    flips, binary, bipolar = rng.integers(5, size=size, dtype=np.int8) == 0, BSC(dim), MAP(dim)

    def contest(name: str, items: Any, queries: np.ndarray, best: Callable[[int], Any]) -> Contest:
        return Contest(
            f"{name}, {shape}", "numkong", lambda n: items.nearest(queries[:n]).row, best
        )

    bits = binary.random(count)
    noisy, packed = bits[copied] ^ kernels.pack(flips), numkong.hammings_pack(bits, dtype="uint1")
    yield contest(
        "BSC clean-up, 20% flipped",
        binary.items(bits),
        noisy,
        lambda n: _in_threads(numkong.hammings_packed, noisy[:n], packed).argmin(axis=1),
    )

    def cosine(name: str, stored: np.ndarray, queries: np.ndarray) -> Contest:
        laid = numkong.dots_pack(stored, dtype=stored.dtype.name)
        scale = 1 / np.linalg.norm(stored.astype(np.float32), axis=1)  # sooner than its cosines
        return contest(
            name,
            bipolar.items(stored),
            queries,
            lambda n: (_in_threads(numkong.dots_packed, queries[:n], laid) * scale).argmax(axis=1),
        )

    signs, flipped = np.asarray(bipolar.random(count)), 1 - 2 * flips.view(np.int8)
    yield cosine("MAP clean-up, 20% flipped", signs, signs[copied] * flipped)
    others = sum(np.roll(signs[copied], shift, axis=1) for shift in range(1, 7))
    yield cosine("MAP clean-up, from a sum of 7", signs, signs[copied] + others)
    sums = rng.integers(-9, 10, (count, dim), dtype=np.int8)
    noise = rng.integers(-6, 7, size, dtype=np.int8)
    yield cosine("MAP clean-up of sums, cosine 0.8", sums, sums[copied] + noise)
    reals = sums * np.float32(0.1)
    yield cosine(
        "MAP clean-up of floats, cosine 0.8", reals, reals[copied] + noise * np.float32(0.1)
    )


def _algebra() -> Iterator[Contest]:
    binary, bipolar = BSC(DIM), MAP(DIM)
    rows, signs = binary.random(BATCHES[-1]), bipolar.random(BATCHES[-1])
    bits = torchhd.BSCTensor(torch.tensor(binary.unpack(rows)).bool())
    theirs = torchhd.MAPTensor(torch.tensor(signs))
    floats, items = theirs.float(), bipolar.items(signs)
    yield Contest(
        "BSC bind and permute",
        "torchhd",
        lambda n: binary.bind(binary.permute(rows[:n]), rows[-1]),
        lambda n: bits[:n].permute().bind(bits[-1]),
        _same_bits,
    )
    yield Contest(
        "BSC bundle",
        "torchhd",
        lambda n: binary.bundle(rows[: n - 1 | 1]),  # an odd number, as torchhd's ties are random
        lambda n: bits[: n - 1 | 1].multibundle(),
        lambda ours, theirs: ours.tolist() == theirs.tolist(),
    )
    yield Contest(
        "MAP bind and permute",
        "torchhd",
        lambda n: bipolar.bind(bipolar.permute(signs[:n]), signs[-1]),
        lambda n: theirs[:n].permute().bind(theirs[-1]),
    )
    yield Contest(
        "MAP bundle",
        "torchhd",
        lambda n: bipolar.bundle(signs[:n]),
        lambda n: floats[:n].multibundle(),
    )
    yield Contest(
        f"MAP nearest, {len(signs):,} rows",
        "torchhd",
        lambda n: items.nearest(signs[:n]).row,
        lambda n: torchhd.dot(floats[:n], floats).argmax(-1),
    )


def contests(images: np.ndarray) -> Iterator[Contest]:
    dense = np.random.default_rng(0).integers(256, size=images.shape, dtype=np.uint8)
    signs, ternary = (-1, 1), (-1, 0, 1)
    yield _projection("±1, images", images, DIM, signs)
    yield _projection("ternary, dense rows", dense, DIM, ternary)
    yield _projection("±1, 617 dense features", dense[:, :617].copy(), 4001, signs)
    yield _record("images", images)
    yield _record("dense rows", dense)
    yield _ngrams()
    for shape in ((DIM, 1000, 1), (1024, 4096, 10), (2040, 20_011, 3)):
        yield from _searches(*shape)
    yield from _clean_ups(DIM, 1000)
    yield from _algebra()


def _timed(contest: Contest, rows: int) -> tuple[float, float, bool]:
    """Our time, how many times longer the peer takes, and whether the answers agree."""
    ours, theirs = time_both(partial(contest.ours, rows), partial(contest.theirs, rows))
    same = bool(contest.agree(ours.result, theirs.result))
    return ours.seconds, theirs.seconds / ours.seconds, same


def _in_a_new_loop(contest: Contest) -> tuple[float, float, bool]:
    """Single rows under the default settings, which load the compiled loops or not."""
    for _ in range(_FIRST_CALLS):
        contest.ours(1)
    return _timed(contest, 1)


def run(images: np.ndarray, only: str = "") -> bool:
    """Print the table, and return whether all answers agree. Call it before any other work."""
    sizes = [f"{rows:,} row{'s' * (rows > 1)}" for rows in BATCHES]
    columns = "Work", "Peer", "1 row, new process", *sizes, f"Our time for {sizes[-1]}", "Answers"
    heading("Beside the peers", *columns)
    chosen = [contest for contest in contests(images[: BATCHES[-1]]) if only in contest.name]
    # All come before the first batch, which loads the compiled loops.
    fresh = [in_a_copy(partial(_in_a_new_loop, contest)) for contest in chosen]
    agreed = []
    for contest, first in zip(chosen, fresh, strict=True):
        with kernels.forced(True):
            large, *smaller = (_timed(contest, rows) for rows in reversed(BATCHES))
        cells = first, *reversed(smaller), large
        agreed.append(all(same for _, _, same in cells))
        ratios = (f"{ratio:.{2 if ratio < 2 else 1}f}" for _, ratio, _ in cells)
        answers = "equal" if agreed[-1] else "DIFFER"
        row([contest.name, contest.peer, *ratios, duration(large[0]), answers])
    return all(agreed)
