"""Compiling kernels and spreading them over threads.

Numba's own `parallel=True` aborts in forked DataLoader workers, so kernels release the GIL and share a plain pool.
"""

import contextlib
import functools
import itertools
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np
import torch

# Operations that repay handing a piece of work to another thread.
WORK_PER_THREAD = 2_000_000

# Sums may be reordered so that they vectorise; NaN and infinity keep their meaning.
kernel = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_name_prefix="graphaug")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a forked child inherits the pool but not its threads


def in_ranges(function: Callable[..., Any], count: int, work: int, *arguments: Any) -> list[Any]:
    """Call `function(start, stop, *arguments)` over `range(count)`, on as many of torch's threads as `work` repays."""
    pieces = min(torch.get_num_threads(), work // WORK_PER_THREAD, count)
    if pieces <= 1:
        return [function(0, count, *arguments)]
    first, *others = itertools.pairwise(count * piece // pieces for piece in range(pieces + 1))
    pending = [_pool().submit(function, *bounds, *arguments) for bounds in others]
    return [function(*first, *arguments), *(future.result() for future in pending)]


def keep_heap() -> None:
    """Freeing one large block makes glibc keep its heap, instead of handing it back after every training step."""
    np.empty(31 << 20, np.uint8)


@contextlib.contextmanager
def thread_limit(threads: int) -> Iterator[None]:
    """Run torch and the kernels on `threads` threads inside the block."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)
