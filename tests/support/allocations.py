"""A deterministic measure of copying and regex backtracking, both of which allocate memory."""

import tracemalloc
from contextlib import contextmanager


class AllocationCounter:
    """Sums the peak allocation of each step. Work that is repeated at every step is counted each time."""

    def __init__(self):
        self.byte_count = 0

    def count_steps(self, items):
        """Yield `items`. A step is the production of one item and the consumption of the previous one."""
        baseline_bytes = tracemalloc.get_traced_memory()[0]
        tracemalloc.reset_peak()
        for item in items:
            current_bytes, peak_bytes = tracemalloc.get_traced_memory()
            self.byte_count += max(peak_bytes - baseline_bytes, 0)
            baseline_bytes = current_bytes
            tracemalloc.reset_peak()
            yield item


@contextmanager
def count_allocations():
    """Yield an AllocationCounter, with tracemalloc enabled."""
    tracemalloc.start()
    try:
        yield AllocationCounter()
    finally:
        tracemalloc.stop()
