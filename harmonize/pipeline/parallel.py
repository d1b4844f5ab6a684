"""Distributes work across torchrun ranks and threads."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event

import torch

MAX_THREADS = 8
"""Each thread holds a decoded image, and more threads mostly contend for the GIL."""


def get_rank_and_world_size() -> tuple[int, int]:
    """Return (0, 1) outside torchrun, so that an unrelated RANK variable cannot skip files."""
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return 0, 1
    return int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])


def get_rank_shard[T](items: Sequence[T]) -> Sequence[T]:
    rank, world_size = get_rank_and_world_size()
    return items[rank::world_size]


def parallel_map[T, R](
    function: Callable[[T], R], items: Sequence[T], stop: Event | None = None
) -> Iterator[R]:
    """An ordered, threaded `map`. Once `stop` is set, only the calls in progress finish."""
    cores = torch.get_num_threads()
    threads = max(min(cores, MAX_THREADS, len(items)), 1)
    pending: deque[Future[list[R]]] = deque()

    def run_item(item: T) -> list[R]:
        return [] if stop and stop.is_set() else [function(item)]

    if threads == 1:
        yield from (result for item in items for result in run_item(item))
        return
    # Parallelism across items uses cores better than intra-op threads on small tensors.
    pool = ThreadPoolExecutor(threads, initializer=lambda: torch.set_num_threads(cores // threads))
    try:
        for item in items:
            pending.append(pool.submit(run_item, item))
            if len(pending) > 4 * threads:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)
