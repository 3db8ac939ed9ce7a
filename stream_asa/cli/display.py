"""The terminal during a run. It has the main thread, so a blocked terminal holds nothing up."""

import os
import threading
import time
from collections import deque
from contextlib import suppress

from stream_asa.cli import keys
from stream_asa.cli.delay import delay_report
from stream_asa.cli.meters import Meters
from stream_asa.cli.terminal import complain, say
from stream_asa.control import commands
from stream_asa.control.frontend import Frontend
from stream_asa.control.session import Hold, Session
from stream_asa.live.messages import Started, Status
from stream_asa.live.virtual_mic import source_name

_SLOW_START_S = 4.0


class _Feed(Frontend):
    def __init__(self) -> None:
        self.events: deque[Started | Status] = deque(maxlen=200)

    def hear(self, event: Started | Status) -> None:
        self.events.append(event)


class Display:
    def __init__(self, session: Session) -> None:
        self._session, self.feed = session, _Feed()
        self._meters = Meters()
        self._notices = 0
        self._started: Started | None = None
        self._delay: object = None
        self._keyboard: keys.Keyboard | None = None

    def follow(self) -> None:
        """Until Ctrl-C, or a fault that ends the run."""
        if not os.isatty(0):  # now, so that a piped mute comes before the first sound
            keys.follow_pipe(self._obey)
        slow_at_s = time.monotonic() + _SLOW_START_S
        while not self._session.loop.fault:
            time.sleep(0.05 if self._meters.is_live else 0.1)
            with suppress(OSError):  # the run outlasts whatever was reading its output
                if not self._started and time.monotonic() > slow_at_s:
                    slow_at_s = float("inf")
                    say("Starting. A preset's first start compiles it, for up to half a minute.")
                self._update()
        raise self._session.loop.fault

    def close(self) -> None:
        if self._keyboard:
            self._keyboard.close()
        with suppress(OSError):
            self._meters.close()
            self._print_notices()

    def _obey(self, line: str) -> None:
        """Waits for the session, so that a flood of lines cannot pile up before it."""
        done = threading.Event()
        self._session.post(lambda: commands.obey(self._session, line))
        self._session.post(done.set)
        done.wait()

    def _update(self) -> None:
        while self.feed.events:
            event = self.feed.events.popleft()
            self._introduce(event) if isinstance(event, Started) else self._take(event)
        self._print_notices()
        if self._delay:
            self._meters.show(self._session, self._keyboard.typed if self._keyboard else "")

    def _print_notices(self) -> None:
        for notice in self._session.notices.after(self._notices):
            self._notices = notice.number
            say(notice.text) if notice.kind == "info" else complain(notice.kind, notice.text)

    def _take(self, status: Status) -> None:
        started, ring_samples = self._started, status.counters.ring_samples
        if not started or not status.counters.frames:
            return
        rate_hz = started.pairing.rate_hz
        if self._delay != (delay := (status.delay_items, rate_hz, ring_samples)):
            self._delay = delay
            if started.corrects_drift:
                say("Input and output have clocks of their own, so the ring holds a block of each.")
            elif ring_samples > self._session.playing.preset.audio.ring_samples(rate_hz):
                say("The ring buffer is lengthened to what the device brings at one time.")
            say(delay_report(*delay, started.device_delay_s))
        self._meters.add(status, rate_hz)

    def _introduce(self, started: Started) -> None:
        session, pairing, is_first = self._session, started.pairing, not self._started
        self._started = started
        inputs = ", ".join(
            f"{lane.channel} ({lane.name})" if lane.name else str(lane.channel)
            for lane in session.playing.preset.lanes()
        )
        mono = " (mono)" if pairing.output.outputs == 1 else ""
        priority = " at real-time priority" if started.real_time else ""
        say(
            f'Playing input {inputs} of "{pairing.microphone.name}" to "{pairing.output.name}"'
            f"{mono}{priority}. Ctrl-C stops."
        )
        if is_first:
            if os.isatty(0):
                self._keyboard = keys.Keyboard(self._obey, echoes=not self._meters.is_live)
                say(commands.HELP)
            for stream in session.options.virtual_streams:
                say(f"Other programs can choose the microphone {source_name(stream)}.")
        if session.hold is Hold.HOWL_RISK:
            how = "press Enter, or start" if self._keyboard else "send 'unmute', or start"
            complain(
                "warning",
                f"the outputs are muted, because {started.howl_risk}. "
                "Use headphones or another --output. "
                f"To unmute, {how} with --set audio.start_muted=false",
            )
        elif session.hold is Hold.ASKED:
            others = ", but not the virtual microphones" if session.options.virtual_streams else ""
            complain(
                "warning", f"the outputs are muted, as asked{others}. Type 'unmute' to open them."
            )
