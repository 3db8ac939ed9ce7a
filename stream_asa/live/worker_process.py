"""A worker's own process: it sleeps until its bell rings, and then catches up with its sources.

It can be built beside the one that plays, and killed if it hangs.
"""

import gc
import time
from collections.abc import Callable
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from stream_asa.child import Send
from stream_asa.live import shared
from stream_asa.live.bell import Bell
from stream_asa.live.orders import Build, Built, Finish, Job, Order, Run
from stream_asa.live.priority import become_worker
from stream_asa.live.shared import Ring

MakeJob = Callable[[Order, int, memoryview], Job]
"""Takes the rate too, and one cell for the place of what is running."""

_LONGEST_BLOCK_S = 0.011
_PATIENCE_BLOCKS = 4


class _Task:
    """A job between its two rings."""

    def __init__(self, make: MakeJob, order: Order, rate_hz: int) -> None:
        self.ring, self._source = Ring(order.ring), Ring(order.source)
        self._row = self._source.rows[order.row]
        self._longest = round(_LONGEST_BLOCK_S * rate_hz)
        self.job = make(order, rate_hz, self.ring.header[shared.PLACE :])

    def follow(self, order: Order) -> None:
        if order.source != self._source.path:
            self._source = Ring(order.source)
            self._row = self._source.rows[order.row]
        self.job.follow(order)

    def advance(self, due: int) -> int:
        """By one block, whose length it returns. After a stall it skips what is past its time."""
        ring, ready = self.ring, self._source.written
        position = ring.header[shared.WRITTEN]
        if ready <= position:
            return 0
        if due - position > _PATIENCE_BLOCKS * self._longest:
            ring.skip_to(position := due)
        start = position % ring.capacity
        block = self._row[start : start + max(min(ready - position, self._longest), 0)]
        if len(block):
            ring.append(self.job.process(block, position))
        return len(block)


class _Worker:
    def __init__(self, make: MakeJob, build: Build, send: Send) -> None:
        self._send, self._bell, self._heard = send, Bell(build.bell), Ring(build.heard)
        self.tasks = {n: _Task(make, order, build.rate_hz) for n, order in build.orders.items()}
        self._running: dict[int, _Task] = {}
        self._known_bells: dict[Path, Bell] = {}
        self._followers: list[Bell] = []
        self._busy_ns = 0

    def run(self, inbox: "SimpleQueue[Any]") -> None:
        while True:
            while not inbox.empty():
                if not isinstance(message := inbox.get(), Run):
                    return self._finish() if isinstance(message, Finish) else None
                self._follow(message)
            if not self._advance():
                self._bell.wait()

    def _follow(self, run: Run) -> None:
        self._running = {number: self.tasks[number] for number in run.orders}
        for number, order in run.orders.items():
            self.tasks[number].follow(order)
        for path in set(run.followers) - set(self._known_bells):
            self._known_bells[path] = Bell(path)
        self._followers = [self._known_bells[path] for path in run.followers]

    def _advance(self) -> bool:
        """Returns whether there may be more to do."""
        heard, started_ns = self._heard.header, time.perf_counter_ns()
        captured = heard[shared.WRITTEN]
        due = captured - heard[shared.DEADLINE]
        done = [(number, task, task.advance(due)) for number, task in self._running.items()]
        busy_ns, has_more = time.perf_counter_ns() - started_ns, False
        self._busy_ns += busy_ns
        for bell in self._followers if any(frames for _, _, frames in done) else ():
            bell.ring()
        for number, task, frames in done:
            if frames:
                header = task.ring.header
                header[shared.BUSY_NS] = self._busy_ns
                has_more |= header[shared.WRITTEN] < captured
                if news := task.job.news(1e-9 * busy_ns, frames):
                    news.job = number
                    self._send(news)
        return has_more

    def _finish(self) -> None:
        while self._advance():
            pass
        for number, task in self._running.items():
            news = task.job.last_news()
            news.job, news.is_last = number, True
            self._send(news)


def work(
    make: MakeJob, has_compiled: Callable[[], bool], inbox: "SimpleQueue[Any]", send: Send
) -> None:
    if build := inbox.get():
        gc.disable()  # loading and compiling make very many objects, and hardly any garbage
        worker = _Worker(make, build, send)
        gc.enable()
        gc.collect()
        gc.freeze()  # later collections then take a fraction of a millisecond
        become_worker()
        send(Built({n: task.job.shape for n, task in worker.tasks.items()}, has_compiled()))
        worker.run(inbox)
