import numpy as np
import pytest
from sklearn.datasets import load_digits

from hyperbound import InputError, train
from hyperbound.core.design import Shape

X, Y = load_digits(return_X_y=True)


def scored(**settings):
    model = train(X[::2], Y[::2], validation=0, **settings)
    found = model.certify(X[1::2])
    right = found.prediction == Y[1::2]
    return model, right.mean(), (found.radius * right).mean()


def test_training_on_the_radius_beats_bundling():
    bundled, accuracy, radius = scored(encoder="rff", method="bundle", dim=256)
    learned, better, larger = scored(encoder="rff", dim=32, epochs=60)
    assert bundled.quantizer.wrap and learned.quantizer.wrap
    assert 0.85 < accuracy < better and larger > 2 * radius > 0


def test_one_prototype_a_class_separates_a_disc_from_its_surroundings():
    x = np.random.default_rng(0).uniform(-1, 1, (1500, 6))
    y = np.hypot(x[:, 0], x[:, 1]) < 0.8
    model = train(x[:1000], y[:1000], encoder="rff", dim=32, prototypes=1, epochs=100, validation=0)
    assert np.mean(model.predict(x[1000:]) == y[1000:]) > 0.8


def test_a_new_model_keeps_a_builds_shape():
    first, *_ = scored(encoder="rff", rows="random", dim=16, levels=4, epochs=1)
    second, *_ = scored(like=Shape.of(first), epochs=1, seed=1)
    assert Shape.of(second) == Shape.of(first)


@pytest.mark.parametrize(
    ("settings", "message"), [({"vsa": "map"}, "BSC only"), ({"levels": 6}, "power of two")]
)
def test_settings_that_cannot_wrap_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        train(X, Y, encoder="rff", **settings)


def test_augment_moves_the_images():
    x = np.random.default_rng(0).integers(256, size=(64, 256))
    how = {"encoder": "rff", "dim": 16, "epochs": 3, "validation": 0}
    plain, moved = (train(x, x[:, 0] > 127, augment=a, **how) for a in (False, True))
    assert not np.array_equal(plain.memory.prototypes, moved.memory.prototypes)


def test_a_certifier_that_cannot_wrap_is_refused_before_training():
    with pytest.raises(InputError, match="it has flip_costs"):
        train(X, Y, encoder="rff", certifier="stretches")
