"""The largest sizes accepted. They keep every sum inside the integer type that holds it."""

from .errors import InputError, require

FEATURES = 65_536
WIDE_FEATURES = 8_192  # of a projection of 16-bit codes
COLUMNS = 2 * FEATURES  # of a table, with those that are left out
CATEGORIES = 1_024  # of one column
DIM = 65_536
PROTOTYPES = 4_096
EXACT_PAIRS = 400  # prototypes; by default, the pairs of more have graded constants
USUAL_PROTOTYPES = 1_000  # the most that training and `explore` choose by themselves
MAP_LEVELS = 65_536
BSC_LEVELS = 256
WEIGHTS = 2**28  # entries of any one matrix
COUNT = 2**31 - 1  # any option that counts something; it fits an index on a 32-bit board
MODEL_BYTES = 2**30  # a model file, unpacked
LINE = 2**22  # bytes of one line of a text file
SHEET_ROWS = 2**20  # as in Excel
LABEL = 256  # characters; in numpy every label takes the room of the longest
CATEGORY = 1_024  # characters
# A small file must not exhaust memory. Past the free bytes, data may grow by this factor at most.
GROWTH = 256
FREE = 2**29
TEXT_FREE = 2**24


def check_unpacked(what: str, size: int, source: int, advice: str = "", free: int = 0) -> None:
    """`size` bytes are to be made from `source` bytes."""
    free = free or FREE
    if size > max(free, GROWTH * source):
        raise InputError(
            f"{what} would grow from {source:,} bytes to {size:,} or more, and above "
            f"{free >> 20} MiB the limit is {GROWTH} times" + f"; {advice}" * bool(advice)
        )


def check(what: str, value: int, least: int, most: int) -> None:
    require(least <= value <= most, f"{what} must be from {least:,} to {most:,}, not {value:,}")
