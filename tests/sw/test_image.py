"""A bitstream outlives the software that built it, so what is sent to it must not change."""

import zlib
from pathlib import Path

import pytest

from hyperbound import load
from hyperbound.core.design import Design, Folding, Shape
from hyperbound.core.image import model_image

# The images of the kept models, as cores of interface version 1 take them.
CHECKSUMS = {
    "neural": 0x54F92412,
    "ngram": 0xC7622479,
    "ngram-masked": 0xCD4D9ECA,
    "projection-bsc": 0xDEC65A3E,
    "projection-map": 0x6DF2C047,
    "record-bsc": 0x31C030BC,
    "record-map": 0xEDEE5EC9,
    "table": 0xEE596126,
    "wrapping": 0x5F9DA85C,
}


@pytest.mark.parametrize("name", CHECKSUMS)
def test_a_model_is_laid_out_as_earlier_cores_expect(name):
    model = load(Path(__file__).with_name("format_1") / f"{name}.hb")
    kind = model.front.kind
    dims, dsp_rows = 1 if kind == "record" else 2, 2 if kind == "projection" else 0
    design = Design(Shape.of(model), Folding(64, 2, 4, dims, 2, 2, dsp_rows))
    assert zlib.crc32(model_image(model, design)) == CHECKSUMS[name]
