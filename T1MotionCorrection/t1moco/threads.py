"""Slices side by side. Torch's own threads gain little on arrays as small as one slice's."""

import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import torch

_MOST_AT_ONCE = 8  # beyond this they queue for the interpreter

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


@contextmanager
def side_by_side(count: int, device: torch.device) -> Iterator[Mapper]:
    """Gives a `map` for so many slices, which shares torch's threads out among them. A GPU takes one at a time."""
    threads = torch.get_num_threads()
    if device.type != "cpu" or min(count, threads) < 2:
        yield map
        return
    # A few more slices than threads at once are better than one last slice alone.
    workers = math.ceil(count / max(count // min(threads, _MOST_AT_ONCE), 1))
    pool = ThreadPoolExecutor(workers, initializer=_take, initargs=(max(threads // workers, 1),))
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)  # new threads would else start with a worker's share


def _take(threads: int) -> None:
    torch.get_num_threads()  # the first call in a thread resets its count
    torch.set_num_threads(threads)
