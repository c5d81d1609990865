"""Numba kernels with a cache that is never stale, and that a read-only installation can do without.

Numba compiles a called kernel and a global constant into the caller, but its own cache notices only
a change to the caller's file. This leans on Numba's internals, so they are kept in this one file.
"""

import logging
from collections.abc import Callable, Iterator
from functools import cache
from types import CodeType, ModuleType
from typing import Any

import numpy as np
import xxhash
from numba import njit
from numba.core.caching import FunctionCache
from numba.extending import is_jitted

from yelp_pipeline.core.files import digest
from yelp_pipeline.core.packages import top_level

log = logging.getLogger(__name__)


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Use it in place of `njit(cache=True, ...)`."""

    def decorate(function: Callable[..., Any]) -> Any:
        compiled: Any = njit(**options)(function)
        try:
            compiled._cache = _Cache(function)
        except RuntimeError:
            # A shared temporary folder is no answer, because loading a cache runs what is in it.
            _warn_of_no_cache()
        return compiled

    return decorate


class _Cache(FunctionCache):
    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, ...]:
        """It is taken at the first call, when the kernels further down a file exist too."""
        return *super()._index_key(sig, codegen), digest(list(_globals_of(self._py_func, set())))


def _globals_of(function: Any, seen: set[Any]) -> Iterator[Any]:
    """Describe each global that the function reads, directly or from a module of its package."""
    names = sorted(set(_names_in(function.__code__)))
    scopes = [function.__globals__]
    for scope in scopes:
        for value in (scope[name] for name in names if name in scope):
            if not isinstance(value, ModuleType):
                yield _describe(value, seen)
            elif top_level(value.__name__) == top_level(function.__module__):
                scopes += [] if any(vars(value) is each for each in scopes) else [vars(value)]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _describe(value: Any, seen: set[Any]) -> Any:
    """What is the same in every process, and differs when the compiled code would."""
    if is_jitted(value):
        if (function := value.py_func) in seen:
            return function.__qualname__
        seen.add(function)
        own = function.__code__, function.__defaults__, sorted(value.targetoptions.items())
        return _describe(own, seen), list(_globals_of(function, seen))
    if isinstance(value, CodeType):
        return _describe((value.co_code, value.co_consts, value.co_names), seen)
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, xxhash.xxh3_64_hexdigest(value.tobytes())
    if isinstance(value, tuple | list):
        return [_describe(each, seen) for each in value]
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    # The text of a function holds its address.
    return getattr(value, "__qualname__", repr(value))


@cache
def _warn_of_no_cache() -> None:
    log.warning(
        "Neither the package's folder nor HOME can be written, so each process compiles its "
        "kernels anew. Set NUMBA_CACHE_DIR to a folder of your own to keep them."
    )
