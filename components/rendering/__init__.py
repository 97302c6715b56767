"""Traces as HTML: the one renderer behind the live page, replays and exports."""
