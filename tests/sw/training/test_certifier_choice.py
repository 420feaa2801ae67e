"""Which MAP certifier training picks, and that a core's kind is kept."""

import numpy as np
import pytest

import hyperbound
from hyperbound import InputError
from hyperbound.base import limits
from hyperbound.core.design import Shape
from hyperbound.training.fitting import _largest
from hyperbound.training.settings import Settings

RNG = np.random.default_rng(0)
Y = np.arange(300) % 3
DENSE = RNG.normal(size=(3, 260))[Y] + RNG.normal(size=(300, 260))
INK = (DENSE > 0.5) * 255
QUICK = {"epochs": 1, "validation": 0, "dim": 8, "prototypes": 2}


@pytest.mark.parametrize(
    ("x", "settings", "kind"),
    [
        (INK, {"eps": 2}, "in_range"),
        (INK, {"eps": 0.2, "norm": "linf"}, "in_range"),
        (INK, {}, "pairs"),
        (INK, {"eps": 0.3}, "pairs"),
        (INK, {"eps": 2, "certifier": "pairs"}, "pairs"),
        (INK[:, :100], {"eps": 0.2, "norm": "linf"}, "pairs"),
        (DENSE, {"eps": 2}, "pairs"),
        (INK, {"eps": 2, "prototypes": 140}, "graded_pairs"),
        (INK, {"spare": limits.EXACT_PAIRS}, "graded_pairs"),
    ],
)
def test_the_default_follows_the_rows_the_eps_and_the_size(x, settings, kind):
    assert hyperbound.train(x, Y, **QUICK | settings).certifier.kind == kind


def test_like_keeps_the_kind_whatever_the_eps():
    for kind, eps in (("in_range", 0), ("pairs", 2)):
        first = hyperbound.train(INK, Y, **QUICK, certifier=kind)
        assert Shape.of(hyperbound.train(INK, Y, like=first, eps=eps, epochs=1)) == Shape.of(first)


@pytest.mark.parametrize("settings", [{"vsa": "bsc"}, {"encoder": "record"}])
def test_a_certifier_that_the_model_cannot_have_is_refused(settings):
    with pytest.raises(InputError, match="has no certifier 'in_range'"):
        hyperbound.train(INK, Y, certifier="in_range", **settings)


def test_a_small_chip_gives_up_the_range_then_the_exact_table_and_then_prototypes():
    shape = Shape("projection", "map", "in_range", 784, 8, 64, 256, False, 200, 4)
    for kinds, best in ((("pairs", "graded_pairs"), "pairs"), (("graded_pairs",), "graded_pairs")):
        found = _largest(lambda s, kinds=kinds: s.certifier in kinds, shape, Settings(), 20)
        assert [(s["dim"], s["prototypes"], s["certifier"]) for s in found] == [(64, 20, best)]
    given = Settings(certifier="in_range")
    assert not _largest(lambda s: s.certifier != "in_range", shape, given, 20)
