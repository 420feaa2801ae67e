"""numba's `njit`, as every compiled loop here uses it."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class _Cache(FunctionCache):
    """numba would fail on a damaged file each time, and never replace it."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first import all that compiling needs, scipy too, which doubles its load.
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except Exception:  # unpickling can raise anything
            self.flush()
            return None


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """The loop releases the GIL, and is kept on disk if any place for that can be written."""

    def decorate(function: Callable[..., Any]) -> Any:
        loop = njit(nogil=True, **options)(function)
        with suppress(RuntimeError):
            loop._cache = _Cache(function)
        return loop

    return decorate


# For what an inner loop calls. It cannot allocate, and so counts no references to its arrays.
helper: Any = njit(_nrt=False, forceinline=True)  # type: ignore[call-overload]
