"""Clean-up that keeps the best rows, or exits early, answers as sorting every score would."""

import os
import subprocess
import sys

import numpy as np
import pytest

from hyperbound import kernels
from hyperbound.algebra import BSC, MAP, Matches
from hyperbound.algebra.stored_rows import StoredRows
from hyperbound.kernels import dispatch

needs_avx2 = pytest.mark.skipif(not dispatch.cpu_has("avx2"), reason="the kernels need AVX2")


def check_hamming(dim, count, kind):
    rng, space = np.random.default_rng(dim), BSC(dim)
    density = {"sparse": 0.03, "uneven": rng.random((count, 1))}.get(kind, 0.5)
    bits = rng.random((count, dim)) < density
    if kind == "twins":  # equal and nearly equal rows, in one block and in several
        bits = bits[rng.integers(count // 6, size=count)] ^ (rng.random(bits.shape) < 0.5 / dim)
    noise = rng.random((71, dim)) < np.linspace(0, 0.55, 71)[:, None]
    asked = bits[rng.integers(count, size=71)] ^ noise
    asked[1], asked[2], asked[4] = False, True, bits[-1]
    # This one starts as a copy of one row, and is nearer to another.
    asked[3] = np.where(np.arange(dim) < dim // 3, bits[5], bits[-5])
    stored, queries = space.pack(bits), space.pack(asked)
    apart = (dim - (2.0 * asked - 1) @ (2.0 * bits - 1).T).astype(int) // 2
    order, items = np.argsort(apart, axis=1, kind="stable"), space.items(stored)
    for some in (slice(3, 5), slice(None), slice(3, 4)):  # before and after the layout is made
        for k in (1, 2, 19):
            found = items.top_k(queries[some], k)
            assert np.array_equal(found.row, order[some, :k])
            assert np.array_equal(found.score, np.sort(apart[some])[:, :k])
    assert np.array_equal(space.distance(queries, stored), apart)


@pytest.mark.parametrize("kind", ["random", "twins", "sparse", "uneven"])
@pytest.mark.parametrize(("dim", "count"), [(5, 512), (67, 1025), (1024, 700), (3001, 1300)])
def test_nearest_bits(form, dim, count, kind):
    check_hamming(dim, count, kind)


@needs_avx2
def test_nearest_bits_in_avx2_registers():
    if not dispatch.cpu_has("avx512f"):
        pytest.skip("the other tests use them")
    script = (
        "from test_search import *\n"
        "with kernels.forced(True):\n"
        "    check_hamming(67, 1025, 'uneven'), check_hamming(3001, 700, 'twins')\n"
        "assert dispatch.loops('sliced').BLOCK == 256\n"
    )
    limited = os.environ | {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2"}
    subprocess.run(
        [sys.executable, "-c", script], check=True, env=limited, cwd=os.path.dirname(__file__)
    )


@pytest.mark.parametrize("size", [4095, 4096, 8191, 8192])
def test_totals_hold_the_greatest_distance(size):
    rows = np.zeros((512, size), dtype=np.uint8)
    rows[1::2] = 255
    rows[511, -1] = 127
    with kernels.forced(True):
        apart = kernels.hamming(rows[-64:], rows)
        found = BSC(8 * size).top_k(rows[-64:], rows, 2)
    assert apart[:2, :2].tolist() == [[0, 8 * size], [8 * size, 0]]
    assert apart[-1, :2].tolist() == [8 * size - 1, 1]
    assert (found.row[-1].tolist(), found.score[-1].tolist()) == ([511, 1], [0, 1])


@needs_avx2
def test_a_loop_over_a_large_memory_loads_the_compiler_at_its_start(monkeypatch):
    monkeypatch.setattr(dispatch, "_plain_seconds", 0.0)
    monkeypatch.setattr(dispatch, "_patience", dispatch._LIBRARY_PATIENCE)
    space = BSC(4096)
    for count, loads in ((20, False), (1000, True)):
        items = space.items(space.random(count))
        items.nearest(space.random())
        assert not dispatch.tuned(0)
        items.nearest(space.random())
        assert dispatch.tuned(0) == loads


def cosines(queries, stored):
    a, b = queries.astype(float), stored.astype(float)
    lengths = np.maximum((a * a).sum(1), 1e-300)[:, None] * np.maximum((b * b).sum(1), 1)
    return a @ b.T / np.sqrt(lengths)


@pytest.mark.parametrize(
    "values", [(-1, 1), (1,), (0,), (-7, -3, 1, 5, 7), (-128, -1, 127), (0, 200), (-999, 4)]
)
@pytest.mark.parametrize("stored", [(-1, 1), (-1, 0, 1), (-127, 5, 127)])
def test_products_with_bytes(form, stored, values):
    rng, space = np.random.default_rng(len(values)), MAP(203)
    rows, queries = rng.choice(stored, (400, 203)), rng.choice(values, (64, 203))
    rows[300], rows[7] = rows[20], np.sign(queries[0] + 0.5)
    expected, items = cosines(queries, rows), space.items(rows)
    for some in (slice(None), slice(1), slice(0)):
        found = items.top_k(queries[some], 3)
        assert np.array_equal(found.row, np.argsort(-expected[some], kind="stable")[:, :3])
        assert np.array_equal(found.score, -np.sort(-expected[some])[:, :3])


def noisy_copies(kind):
    rng = np.random.default_rng(0)
    stored = rng.integers(-9, 10, (70, 2100))
    stored[60], stored[61], stored[9] = stored[3], 2 * stored[4], 0
    stored[62, :1500] = stored[5, :1500]  # it leads at first, as the later of two equals does not
    noise = rng.normal(size=(64, 2100)) * np.linspace(0, 25, 64)[:, None]
    queries = stored[np.arange(64) % 8] + noise.astype(int)
    queries[8], queries[9], queries[10] = 0, stored[62], -stored[0]
    queries[11] = np.where(np.arange(2100) < 600, stored[1], stored[2])
    return queries.clip(-127, 127).astype(kind), stored.astype(kind)


def by_strips(queries, stored):
    return Matches(*StoredRows(stored).nearest(queries))


@pytest.mark.parametrize("kind", [np.int8, np.int64])
def test_an_early_exit_changes_no_answer(form, kind):
    queries, stored = noisy_copies(kind)
    found, expected = by_strips(queries, stored), cosines(queries, stored)
    assert np.array_equal(found.row, expected.argmax(axis=1))
    assert np.array_equal(found.score, expected.max(axis=1))
    assert found.row[[3, 4, 8, 9, 11]].tolist() == [3, 4, 0, 62, 2]


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_an_early_exit_in_floats(kind):
    queries, stored = (each * kind(0.3) for each in noisy_copies(kind))
    found, expected = by_strips(queries, stored), cosines(queries, stored)
    assert found.score == pytest.approx(expected.max(axis=1), abs=1e-5)
    assert found.score == pytest.approx(expected[np.arange(64), found.row], abs=1e-5)


def test_a_leader_that_was_not_scored_proves_nothing():
    stored = -np.ones((64, 2048), dtype=np.int8)
    stored[0, 0], stored[:, 256:] = 2, 0
    queries = np.stack([-stored[1], stored[0]])
    rows, scores = StoredRows(stored).nearest(queries)
    assert rows.tolist() == [0, 0] and np.array_equal(scores, cosines(queries, stored)[:, 0])


def test_a_close_copy_skips_most_columns(monkeypatch):
    (_, stored), widths, times = noisy_copies(np.int8), [], StoredRows.times

    def counted(rows, queries, *ends):
        widths.append(queries.shape[1])
        return times(rows, queries, *ends)

    monkeypatch.setattr(StoredRows, "times", counted)
    assert MAP(2100).nearest(stored[10:50] + 1, stored).row.tolist() == list(range(10, 50))
    assert sum(widths) <= 2100 / 4
    widths.clear()
    MAP(2100).nearest(np.roll(stored[10:50], 1, axis=1), stored)
    assert widths == [2100]
