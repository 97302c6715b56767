"""Each feature's latency at a typical input size and at ten times that size. See docs/benchmarks.md."""
