"""Every tuned kernel equals its plain form, and both equal arithmetic written out."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from hyperbound import kernels
from hyperbound.base.fixed import GAP_MAX, RADIUS_MAX
from hyperbound.base.limits import BSC_LEVELS
from hyperbound.bounds.flip_costs import ByMargin, flip_distances, margin_fraction, margins
from hyperbound.bounds.line import Line
from hyperbound.bounds.pairs import NEVER, slack_shift
from hyperbound.kernels import bits, dispatch
from hyperbound.network.quantizer import Quantizer
from small_models import all_codes, random_model


@pytest.fixture(params=["_plain", "_by_numkong", "_by_tables", "_by_columns"])
def search(request, monkeypatch):
    """Each Hamming kernel, also one that this processor would never choose."""
    if request.param in ("_by_tables", "_by_columns") and not dispatch.cpu_has("avx2"):
        pytest.skip("this kernel needs AVX2")
    monkeypatch.setattr(dispatch, "threads", lambda: 3)
    monkeypatch.setattr(kernels.BitRows, "_kernel", lambda rows, _: getattr(rows, request.param))


def counted(a, b):
    return np.unpackbits(a[:, None] ^ b, axis=2).sum(axis=2)


@pytest.mark.parametrize(
    ("queries", "rows", "size"),
    [(0, 3, 2), (1, 1, 1), (5, 15, 33), (67, 16, 1), (130, 65, 32), (64, 128, 95), (399, 70, 1250)],
)
def test_hamming(search, queries, rows, size):
    rng = np.random.default_rng(size)
    a, b = (rng.integers(256, size=(count, size), dtype=np.uint8) for count in (queries, rows))
    assert np.array_equal(kernels.hamming(a, b)[-70:], counted(a[-70:], b))
    assert np.array_equal(kernels.hamming(a[::-1], b[::-1])[:9], counted(a[::-1][:9], b[::-1]))


@pytest.mark.parametrize("size", [4095, 4096, 8192])
def test_hamming_counters_hold_the_greatest_distance(form, size, monkeypatch):
    monkeypatch.setattr(bits, "cpu_has", lambda name: name == "avx2" and dispatch.cpu_has(name))
    a, b = np.zeros((64, size), dtype=np.uint8), np.full((16, size), 255, dtype=np.uint8)
    assert (kernels.hamming(a, b) == 8 * size).all()


def test_searched_rows_can_be_pickled(form):
    rows = np.random.default_rng(0).integers(256, size=(64, 9), dtype=np.uint8)
    index = kernels.BitRows(rows)
    before = index.distances(rows)
    assert np.array_equal(pickle.loads(pickle.dumps(index)).distances(rows), before)


@pytest.mark.parametrize(
    ("rows", "features", "outputs"), [(0, 4, 3), (1, 1, 1), (65, 129, 71), (130, 784, 640)]
)
@pytest.mark.parametrize(
    ("weight", "low", "high", "kind"),
    [
        *((1, 0, 255, np.uint8), (127, 0, 255, np.uint8), (7, 0, 16383, np.int64)),
        *((127, -32767, 32767, np.int32), (7, 0, 65535, np.int64), (1, -127, 127, np.int32)),
    ],
)
def test_products(form, rows, features, outputs, weight, low, high, kind):
    rng = np.random.default_rng(features)
    weights = rng.integers(-weight, weight + 1, (features, outputs)).astype(np.int8).T
    x = rng.integers(low, high + 1, (rows, features)).astype(kind)
    x[1::2] *= rng.random(x[1::2].shape) < 0.2
    x[:1], weights[0], weights[-1] = high, weight, -weight  # the largest sums there can be
    bias = rng.integers(-(2**40), 2**40, outputs)
    exact = (x.astype(float) @ weights.T.astype(float)).astype(np.int64) + bias
    assert np.array_equal(kernels.Matrix(weights, bias).times(x), exact)


@pytest.mark.parametrize("values", [(-1, 1), (-1, 0, 1)])
@pytest.mark.parametrize(("low", "high", "kind"), [(0, 255, np.uint8), (-127, 127, np.int8)])
@pytest.mark.parametrize(
    ("rows", "features", "outputs"), [(2, 1, 2), (33, 79, 65), (32, 250, 64), (70, 801, 4099)]
)
def test_products_by_partial_sums(monkeypatch, values, low, high, kind, rows, features, outputs):
    monkeypatch.setattr(kernels.Matrix, "_sharing_pays", lambda *_: True)
    rng = np.random.default_rng(features)
    weights = rng.choice(values, (features, outputs)).astype(np.int8).T
    x = rng.integers(low, high + 1, (rows, features)).astype(kind)
    x[0], x[-1], weights[0], weights[-1] = low, high, 1, -1  # the largest sums there can be
    matrix = kernels.Matrix(weights, rng.integers(-(2**40), 2**40, outputs))
    with kernels.forced(False):
        plain = matrix.times(x)
    with kernels.forced(True):
        assert np.array_equal(matrix.times(x), plain)


@pytest.mark.parametrize("count", [1, 2, 7, 129, 300])
def test_smallest_breaks_ties_by_place(form, count):
    values = np.random.default_rng(count).integers(-20, 20, (9, 300)).astype(np.int32)
    expected = np.argsort(values, axis=1, kind="stable")[:, :count]
    assert np.array_equal(kernels.smallest(values, count), expected)


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (256, 33), (257, 2), (1000, 131)])
def test_byte_sums(form, rows, columns):
    values = np.random.default_rng(rows).integers(-128, 128, (rows, columns), dtype=np.int8)
    values[:, 0], values[:, -1] = 127, -128
    for some in (values, values[::-1, ::2], np.sign(values), values // 16):
        sums = kernels.byte_sums(some)
        assert sums.dtype == np.int32 and np.array_equal(sums, some.astype(np.int64).sum(axis=0))


@pytest.mark.parametrize("extreme", [-128, -12, 127])
@pytest.mark.parametrize("rows", [(1, 1), (0, 1), (0, 0), (5, 1), (1, 5), (3, 3)])
@pytest.mark.parametrize("columns", [1, 259])
def test_byte_products(form, rows, columns, extreme):
    rng = np.random.default_rng(columns)
    a, b = (rng.integers(-11, 12, (count, columns), dtype=np.int8) for count in rows)
    a[-1:, :1] = extreme
    for x, y in ((a, b), (b, a)):
        product, *sizes = kernels.byte_products(x, y)
        assert product.dtype == np.int8 and np.array_equal(product, x * y)
        assert sizes == [np.abs(side.astype(int)).max(initial=0) for side in (x, y)]


@pytest.mark.parametrize("shape", [(0, 3), (1, 1), (2, 3, 70), (2, 2**17 + 1)])
def test_byte_dots(form, shape):
    a, b = np.random.default_rng(0).integers(-128, 128, (2, *shape), dtype=np.int8)
    a[:1] = b[:1] = -128
    assert np.array_equal(kernels.byte_dots(a, b[::-1]), (a.astype(np.int64) * b[::-1]).sum(-1))
    assert np.array_equal(kernels.byte_dots(a, a), (a.astype(np.int64) ** 2).sum(-1))


@pytest.mark.parametrize("last", ["1", " 1", "", "1e", "+-1", "1.2.3", "."])
def test_floats_are_the_nearest(form, last):
    rng = np.random.default_rng(0)
    values = rng.normal(size=200) * 10.0 ** rng.integers(-320, 300, 200)
    cells = [f"{value:.{digits}e}" for value in values for digits in (2, 16, 25)]
    cells += ["+1", "-0", ".5", "5.", "1e999", "1e-999", "9007199254740993", last]
    if last.strip() == "1":
        found = kernels.floats(";".join(cells), ";", 2**30)
        assert found.tobytes() == np.array(list(map(float, cells))).tobytes()
    else:
        with pytest.raises(ValueError):
            kernels.floats(";".join(cells), ";", 2**30)


def test_steps(form):
    sums = np.arange(-600, 600, dtype=np.int64).reshape(3, -1)
    assert np.array_equal(kernels.steps(sums, 3, 33), np.clip(sums // 8 + 16, 0, 32))


@pytest.mark.parametrize("shift", [0, 7, 24])
@pytest.mark.parametrize(
    ("levels", "wrap"),
    [(2, False), (3, False), (34, False), (65, False), (BSC_LEVELS, False), (2, True), (32, True)],
)
def test_margins_are_the_flip_distances_rounded_down(form, levels, wrap, shift):
    quantizer, rng = Quantizer("bsc", levels, shift, wrap), np.random.default_rng(levels)
    sums = rng.integers(-levels << shift, levels << shift, (4, 37))
    sums[0, :4] = -(2**40), 2**40, 0, -1
    fine = replace(quantizer, shift=margin_fraction(levels))
    expected = np.minimum(flip_distances(fine, sums << fine.shift >> shift) - 1, 255)
    tables, which = rng.integers(256, size=(3, 256)), np.array([2, 0, 1, 2], dtype=np.uint8)
    assert np.array_equal(margins(quantizer, sums), expected)
    assert np.array_equal(
        ByMargin(tables)(quantizer, sums, which), tables[which[:, None], expected]
    )
    assert margins(quantizer, sums[:0]).shape == (0, 37 * quantizer.width)


@pytest.mark.parametrize("most", [1, 12, 255])
@pytest.mark.parametrize(
    ("rows", "count", "bits"), [(0, 2, 9), (9, 2, 1), (9, 5, 64), (30, 11, 203), (9, 70, 1024)]
)
def test_sums_over_helpful_bits(form, rows, count, bits, most):
    rng = np.random.default_rng(bits)
    query, prototypes = (rng.random((size, bits)) < 0.5 for size in (rows, count))
    winner, values = rng.integers(count, size=rows), rng.integers(most + 1, size=query.shape)
    values[:1], values[1:2] = most, 0
    helpful = (query[:, None] != prototypes) & (query == prototypes[winner])[:, None]
    flips, packed = kernels.Flips(kernels.pack(prototypes)), kernels.pack(query)
    needs = rng.integers(1, bits // 2 + 2, (rows, count))
    needs[2:3] = 1 << 40

    discounts = (values & 15).astype(np.uint8)
    left = 15 * needs - (helpful * discounts[:, None]).sum(axis=2)
    assert np.array_equal(flips.least_left(packed, winner, 15 * needs, discounts), left.min(axis=1))

    short = [((helpful & (values < h)[:, None]).sum(2) < needs).all(1) for h in range(1, most + 1)]
    found = flips.highest_short(packed, winner, needs, values.astype(np.uint8), most)
    assert np.array_equal(found, np.sum(short, axis=0))


def test_flips_needed(form):
    scores, labels = np.array([[5, 9, 9, 8, 7], [3, 3, 3, 2, -(2**40)]]), np.array([0, 1, 2, 1, 0])
    needs = kernels.flips_needed(scores, scores.argmax(axis=1), labels[:, None] != labels, 100)
    assert needs.tolist() == [[2, 50, 1, 51, 2], [50, 1, 1, 1, 51]]


@pytest.mark.parametrize(("rows", "features"), [(0, 3), (1, 1), (3, 70_000)])
def test_at_most(form, rows, features):
    rng = np.random.default_rng(features)
    table = rng.integers(33, size=256, dtype=np.uint8)
    codes = rng.integers(256, size=(rows, features), dtype=np.uint8)
    codes[:1] = 255
    expected = (table[codes][:, :, None] <= np.arange(32)).sum(axis=1)
    assert np.array_equal(kernels.at_most(table, codes, 32), expected)


@pytest.mark.parametrize("seed", range(60))
def test_pair_radius_is_the_stated_formula(form, seed):
    model = random_model(seed)
    constants, codes = model.certifier, all_codes(model.inputs.features, model.inputs.top)[::7]
    trace, answers = model.network.trace(codes), model.answer(codes)
    unit = 1 << slack_shift(model.front.dim, model.memory.bits)
    for row, winner in enumerate(trace.winner):
        gaps, radii = [], [RADIUS_MAX]
        for rival in np.flatnonzero(model.memory.rivals[winner]):
            gaps.append(min(int(trace.scores[row, winner] - trace.scores[row, rival]), GAP_MAX))
            lead = max(gaps[-1] - int(constants.slack[winner, rival]) * unit, 0)
            gain = int(constants.chip_gain[winner, rival])
            if gain != NEVER or lead == 0:
                radii.append(lead * gain >> constants.exponent)
        on_grid = Line(*constants.grid.tolist())(min(gaps))
        assert (answers.gap[row], answers.radius[row]) == (min(gaps), max(min(radii), on_grid))


def test_work_that_is_announced_loads_the_compiler_first_or_never(monkeypatch):
    monkeypatch.setattr(dispatch, "_plain_seconds", 0.0)
    monkeypatch.setattr(dispatch, "_patience", 1.0)
    dispatch.expect(0.9)
    assert not dispatch.tuned(0.9)
    dispatch.expect(0.2)
    assert dispatch.tuned(0.01)


def test_small_work_loads_no_compiler():
    script = """
import sys
import numpy as np
from hyperbound import kernels
matrix = kernels.Matrix(np.ones((64, 784), dtype=np.int8), np.zeros(64))
for _ in range(5000):
    matrix.times(np.ones((3, 784), dtype=np.uint8))
assert "numba" not in sys.modules
matrix.times(np.ones((10_000, 784), dtype=np.uint8))
assert "numba" in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_damaged_cache_of_compiled_loops_is_made_again(tmp_path):
    (tmp_path / "loop.py").write_text(
        "from hyperbound.kernels.compiler import compiled\n"
        "@compiled()\ndef twice(x):\n    return 2 * x\nprint(twice(21))\n"
    )
    assert subprocess.check_output([sys.executable, tmp_path / "loop.py"]) == b"42\n"
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(index.read_bytes()[:9])
    assert subprocess.check_output([sys.executable, tmp_path / "loop.py"]) == b"42\n"
    assert index.stat().st_size > 9
