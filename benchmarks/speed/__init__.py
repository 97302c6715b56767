"""Latency against peer libraries, and as runs and chats grow. See docs/benchmarks.md."""
