"""The terminal during a show. It has the main thread, so a blocked terminal holds nothing up."""

import os
import time
from collections import deque
from contextlib import suppress
from functools import partial

from stream_asa.cli import keys
from stream_asa.cli.delay import delay_report
from stream_asa.cli.meters import Meters
from stream_asa.cli.terminal import complain, say
from stream_asa.control.desk import Desk, Options, Surface
from stream_asa.live.messages import Started, Status
from stream_asa.live.virtual_mic import source_name

_SLOW_START_S = 4.0


class _Feed(Surface):
    def __init__(self) -> None:
        self.events: deque[Started | Status] = deque(maxlen=200)

    def hear(self, event: Started | Status) -> None:
        self.events.append(event)


class Display:
    def __init__(self, desk: Desk, options: Options) -> None:
        self._desk, self._options, self.feed = desk, options, _Feed()
        self._meters = Meters()
        self._notices = 0
        self._started: Started | None = None
        self._delay: object = None
        self._keyboard: keys.Keyboard | None = None

    def follow(self) -> None:
        """Until Ctrl-C, or a fault that ends the show."""
        slow_at_s = time.monotonic() + _SLOW_START_S
        while not self._desk.loop.fault:
            time.sleep(0.05)
            with suppress(OSError):  # the show outlasts whatever was reading its output
                if not self._started and time.monotonic() > slow_at_s:
                    slow_at_s = float("inf")
                    say("Starting. A preset's first start compiles it, which can take a minute.")
                self._update()
        raise self._desk.loop.fault

    def close(self) -> None:
        if self._keyboard:
            self._keyboard.close()
        with suppress(OSError):
            self._meters.close()
            self._print_notices()

    def _update(self) -> None:
        while self.feed.events:
            event = self.feed.events.popleft()
            self._introduce(event) if isinstance(event, Started) else self._take(event)
        self._print_notices()
        if self._delay:
            self._meters.show(self._desk, self._keyboard.typed if self._keyboard else "")

    def _print_notices(self) -> None:
        for notice in self._desk.notices_after(self._notices):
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
            elif ring_samples > self._desk.playing.preset.audio.ring_samples(rate_hz):
                say("The ring buffer is lengthened to one of the device's blocks.")
            say(delay_report(*delay, started.device_delay_s))
        self._meters.add(status, rate_hz)

    def _introduce(self, started: Started) -> None:
        desk, pairing, is_first = self._desk, started.pairing, not self._started
        self._started = started
        priority = " at real-time priority" if started.real_time else ""
        say(
            f"Playing input {desk.playing.preset.audio.input_channel} of "
            f'"{pairing.microphone.name}" to "{pairing.output.name}"'
            f"{' (mono)' * (pairing.output.outputs == 1)}{priority}. Ctrl-C stops."
        )
        if is_first:
            if os.isatty(0):
                self._keyboard = keys.Keyboard(
                    lambda line: desk.post(partial(keys.obey, desk, line)), not self._meters.is_live
                )
                say(keys.HELP)
            for stream in self._options.microphones:
                say(f"Other programs can choose the microphone {source_name(stream)}.")
        if started.is_held:
            why = (
                ", because the built-in microphone would howl through the built-in speakers. "
                "Use headphones or another --output"
            )
            how = "press Enter, or start" if self._keyboard else "start"
            complain(
                "warning",
                f"the outputs are muted{why if started.howl_risk else ''}. "
                f"To unmute, {how} with --set audio.start_muted=false",
            )
