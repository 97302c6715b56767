"""Wait for something that another thread or process does."""

import time


def wait_until(condition, timeout=30):
    """Poll `condition` for up to `timeout` seconds, and return its first truthy result."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"condition was still false after timeout={timeout} s"
        time.sleep(0.005)
    return result
