"""One thread for each slice, and slices side by side.

Torch's own threads gain little on arrays as small as a slice's, and their number changes the rounding. With one, a
slice gets the same map through every interface, alone or among others.
"""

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
    """Gives a `map` for so many slices, which uses about as many threads as torch had. A GPU takes one at a time."""
    threads = torch.get_num_threads()
    if device.type != "cpu" or threads == 1:
        yield map
        return
    # A few more slices than threads at once are better than one last slice alone.
    pool = ThreadPoolExecutor(math.ceil(count / max(count // min(threads, _MOST_AT_ONCE), 1)) or 1)
    torch.set_num_threads(1)
    try:
        yield pool.map if count > 1 else map
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
