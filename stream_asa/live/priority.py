"""Real-time scheduling, where the system allows it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_PRIORITY = 4  # above all ordinary work, and below a JACK server and its clients


@contextmanager
def real_time_for_new_threads() -> Iterator[bool]:
    """Threads started inside inherit the priority. Yields whether it was granted."""
    if sys.platform != "linux":
        yield False
        return
    policy, parameters = os.sched_getscheduler(0), os.sched_getparam(0)
    try:
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(_PRIORITY))
    except OSError:
        yield False
        return
    try:
        yield True
    finally:
        os.sched_setscheduler(0, policy, parameters)
