"""Real-time scheduling, where the system allows it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_PRIORITY = 4  # above all ordinary work, and below a JACK server and its clients


def take_real_time() -> bool:
    """For this thread, and those that it starts. Returns whether it was granted."""
    if sys.platform != "linux":
        return False
    try:
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(_PRIORITY))
    except OSError:
        return False
    return True


@contextmanager
def real_time_for_new_threads() -> Iterator[bool]:
    if sys.platform != "linux":
        yield False
        return
    policy, parameters = os.sched_getscheduler(0), os.sched_getparam(0)
    try:
        yield take_real_time()
    finally:
        os.sched_setscheduler(0, policy, parameters)
