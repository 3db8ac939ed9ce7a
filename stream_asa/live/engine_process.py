"""The engine process: opens the devices, runs the audio, and reports to the control process."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import numpy as np

from stream_asa.child import Send, serve
from stream_asa.engine.mixer import RAMP_S
from stream_asa.errors import UserError
from stream_asa.live import devices, opening
from stream_asa.live.chunks import joined
from stream_asa.live.howl import would_howl
from stream_asa.live.messages import Launch, Pairing, Plan, Prepare, Started, Status, Waiting
from stream_asa.live.processor import Processor
from stream_asa.live.remote_chain import RemoteChain
from stream_asa.live.switching import Switcher
from stream_asa.live.virtual_mic import Feed

T = TypeVar("T")

_STATUS_EVERY_S = 0.025
_LOOK_AGAIN_S = 0.25


class _StoppedError(Exception):
    pass


def _drained(queue: deque[T]) -> Iterator[T]:
    return (queue.popleft() for _ in range(len(queue)))


class _Engine:
    def __init__(self, launch: Launch, inbox: "SimpleQueue[Any]", send: Send) -> None:
        self._launch, self._plan, self._inbox, self._send = launch, launch.plan, inbox, send
        self._chain: RemoteChain | None = None
        self._chain_rate_hz = 0
        self._feeds = [Feed(path) for path in launch.pipes]
        self._metered = 0, 0.0
        self._is_open = False

    def run(self) -> None:
        try:
            self._find_devices()
            self._play()
        except _StoppedError:
            if self._is_open:
                self._finish()
        finally:
            if self._is_open:
                self._switcher.close()
            elif self._chain:
                self._chain.close()

    def _pause(self, seconds: float, reason: str = "") -> None:
        """Until it has started, the control process sends nothing but new gains."""
        self._send(Waiting(reason))
        with suppress(Empty):
            message = self._inbox.get(timeout=seconds)
            if message is None:
                raise _StoppedError
            self._plan = message

    def _build_chain(self, rate_hz: int) -> RemoteChain:
        if not self._chain or self._chain_rate_hz != rate_hz:
            if self._chain:
                self._chain.close()
            self._chain, self._chain_rate_hz = RemoteChain(self._plan, rate_hz), rate_hz
        return self._chain

    def _find_devices(self) -> None:
        lost, afresh = self._launch.lost, False
        if lost:  # so that the chain is warm when the device is back
            self._build_chain(lost.rate_hz)
        while True:
            try:
                return self._begin(opening.choose(self._launch, afresh))
            except UserError as error:
                if not lost or (self._chain and self._chain.problem):
                    raise
                afresh = True
                self._pause(_LOOK_AGAIN_S, str(error))

    def _begin(self, pairing: Pairing) -> None:
        audio, microphone, output = self._launch.audio, pairing.microphone, pairing.output
        inputs = devices.inputs_to_open(microphone, audio.input_channel)
        self._pairing = pairing
        outputs, chain = self._outputs_wanted(), self._build_chain(pairing.rate_hz)
        self._processor = Processor(pairing.rate_hz, inputs, audio.input_channel, self._feeds)
        self._processor.sends_outputs = bool(self._launch.recording)
        self._processor.open(outputs)
        self._howl_risk = audio.start_muted is None and would_howl(
            microphone, output, pairing.listed
        )
        while not chain.built:
            if chain.problem:
                raise UserError(chain.problem)
            self._pause(0.02)
        self._switcher = Switcher(self._processor, chain, self._plan, self._send)
        self._open(self._outputs_wanted())

    def _outputs_wanted(self) -> int:
        plan = self._plan
        return devices.outputs_to_open(self._pairing.output, plan.routes, plan.spare_outputs)

    def _is_held(self) -> bool:
        at_first = self._howl_risk or bool(self._launch.audio.start_muted)
        return at_first if self._plan.is_held is None else self._plan.is_held

    def _open(self, outputs: int) -> None:
        launch = self._launch
        self._processor.open(outputs)
        self._switcher.is_held, self._switcher.is_stopping = self._is_held(), False
        self._switcher.play(self._plan)
        self._transport = opening.start(launch, self._pairing, self._processor)
        self._is_open = True
        self._send(
            Started(
                self._pairing,
                outputs,
                self._is_held(),
                self._howl_risk,
                self._transport.is_real_time,
                opening.corrects_drift(launch.audio, self._pairing),
                self._transport.device_delay_s(),
            )
        )

    def _close(self) -> None:
        self._switcher.is_stopping = True
        self._switcher.publish()
        time.sleep(2 * RAMP_S + self._transport.counters().ring_samples / self._pairing.rate_hz)
        self._transport.close()

    def _finish(self) -> None:
        self._close()
        strand, processor = self._switcher.playing, self._processor
        last = strand.chain.last_report()
        processor.reports.append(replace(last, origin=processor.position - strand.frames))
        self._send(self._status())
        if not self._launch.recording:
            devices.portaudio()._terminate()  # JACK waits for a client that leaves without a word

    def _play(self) -> None:
        due_s = time.monotonic()
        while True:
            with suppress(Empty):
                self._obey(self._inbox.get(timeout=max(due_s - time.monotonic(), 0)))
            if time.monotonic() < due_s:
                continue
            due_s = time.monotonic() + _STATUS_EVERY_S
            if self._transport.fault:
                raise self._transport.fault
            self._switcher.tend(_STATUS_EVERY_S)  # not by the clock: a sleep is no hang
            self._send(status := self._status())
            if any(report.is_broken for report in status.reports):
                self._switcher.renew()
            if not self._transport.is_active():
                raise UserError("the device has stopped giving audio.")

    def _obey(self, message: Plan | Prepare | None) -> None:
        if message is None:
            raise _StoppedError
        if isinstance(message, Prepare):
            self._switcher.prepare(message.plan, message.number)
            return
        self._plan = message
        if (outputs := self._outputs_wanted()) > self._processor.outputs:
            self._close()
            # Afresh, or JACK's ports would be numbered on from the old ones.
            self._pairing = opening.choose(replace(self._launch, lost=self._pairing), afresh=True)
            self._open(outputs)
        else:
            self._switcher.is_held = self._is_held()
            self._switcher.play(message)

    def _status(self) -> Status:
        processor, strand = self._processor, self._switcher.playing
        stream_peaks, strand.peaks = strand.peaks, np.zeros_like(strand.peaks)
        input_peaks, processor.input_peaks = processor.input_peaks, 0 * processor.input_peaks
        before, self._metered = self._metered, (processor.position, processor.busy_s)
        frames, busy_s = self._metered[0] - before[0], self._metered[1] - before[1]
        return Status(
            self._transport.counters(),
            dict(zip(strand.chain.streams, stream_peaks.tolist(), strict=True)),
            tuple(input_peaks.tolist()),
            busy_s * processor.rate_hz / max(frames, 1),
            strand.built.delay_items,
            list(_drained(processor.reports)),
            joined(_drained(processor.chunks)),
        )


def main(inbox: "SimpleQueue[Any]", send: Send) -> None:
    if launch := inbox.get():
        _Engine(launch, inbox, send).run()


if __name__ == "__main__":
    serve(main)
