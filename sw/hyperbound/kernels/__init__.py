"""The primitives that take all the time. Those that a core also computes give exact integers.

This package is the only place where one piece of logic has two forms: a plain one in numpy, which
a board runs, and a tuned one, which tests hold equal to it. `dispatch` chooses between them.
The loops of `tight` and the attacks, which no board runs, may have only the tuned form.
Modules that end in `_jit` hold the loops that numba compiles, and are imported only when needed.
"""

# ruff: noqa: F401
from .batches import in_batches, stop_if_abandoned
from .bits import BitRows, hamming, pack, unpack
from .byte_rows import ByteRows
from .bytewise import byte_dots, byte_products, byte_sums, word_products, word_sums
from .decimals import floats
from .dispatch import NOTHING, forced, in_threads, run_once, tuned
from .flips import Flips, least_past
from .grades import graded_leads, pulls_past_room
from .products import Matrix, dot, magnitude
from .scans import at_most, flips_needed, gaps, least_gap, least_lead, look_up, smallest, steps
