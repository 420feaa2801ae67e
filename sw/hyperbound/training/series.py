"""The default for series: the encoder made for them, unless the usual one validates better."""

from collections.abc import Callable
from typing import Any

from ..base import registry
from ..base.errors import InputError
from ..base.norms import proof_norm
from ..columns.matrices import rows_for_training
from ..model import Model
from .ranges import with_time_axis
from .settings import Settings

LONG_WINDOW = 16  # samples; a shorter window is more like a table's row
_CHEAP_VALUES = 2**20
_TRIAL_EPOCHS = 3
_HOPELESS = 0.08  # the accuracy that a full run may add to a trial's
_CLEARLY = 0.01


def choose_encoder(x: Any, settings: Settings, train: Callable[..., Model]) -> Model | None:
    """`train` takes further settings. None if the rows or the settings leave no such choice."""
    rows, schema = rows_for_training(x)
    schema = with_time_axis(rows, schema, False) if rows.size else None
    if schema is None or not schema.series or schema.has_categories:
        return None
    norms = registry.part(registry.SERIES_ENCODER, "front").norms
    kinds = registry.encoder(registry.SERIES_ENCODER).certifiers.values()
    if settings.is_for_series:
        return train(encoder=registry.SERIES_ENCODER)
    if (
        settings.method != "certified"
        or any((settings.dim, settings.rows, settings.smooth))
        or proof_norm(settings.norm or norms[0]) not in norms
        or not any(settings.certifier in (None, *each) for each in kinds)
    ):
        return None

    model = train(encoder=registry.SERIES_ENCODER)
    if "validation_accuracy" not in model.training:
        return model if schema.series[0] >= LONG_WINDOW else None
    to_beat = _score(model) + max(_CLEARLY, 1.5 / model.training["validation_rows"])
    brief = {"encoder": registry.DEFAULT_ENCODER, "baseline": False, "epochs": _TRIAL_EPOCHS}
    if to_beat >= 1:
        return model
    try:
        if rows.size > _CHEAP_VALUES and _score(train(**brief)) + _HOPELESS < to_beat:
            return model
        other = train(encoder=registry.DEFAULT_ENCODER)
    except InputError:  # it cannot take these settings, such as `augment`
        return model
    return other if _score(other) > to_beat else model


def _score(model: Model) -> float:
    return float(model.training["validation_accuracy"])
