"""Keeps the virtual microphones on offer. It has a thread, since the server may not answer."""

import threading
from collections.abc import Sequence
from pathlib import Path

from stream_asa.control.loop import Tell
from stream_asa.errors import UserError
from stream_asa.live.messages import Pairing
from stream_asa.live.virtual_mic import VirtualMicrophones

_CHECK_EVERY_S = 2.0


class MicrophoneKeeper:
    def __init__(self, streams: Sequence[str], tell: Tell) -> None:
        self._microphones, self._tell = VirtualMicrophones(streams), tell
        self.pipes: tuple[Path, ...] = self._microphones.pipes
        self._pairing: Pairing | None = None
        self._wake, self._is_closed = threading.Event(), False
        self._thread = threading.Thread(target=self._keep, daemon=True)
        self._thread.start()

    def follow(self, pairing: Pairing) -> None:
        self._pairing = pairing
        self._wake.set()

    def close(self) -> None:
        self._is_closed = True
        self._wake.set()
        self._thread.join()
        self._microphones.close()

    def _keep(self) -> None:
        told = None
        while True:
            self._wake.wait(_CHECK_EVERY_S)
            self._wake.clear()
            if self._is_closed:
                return
            problem = self._pairing and self._offer(self._pairing)
            if problem and problem != told:
                self._tell("warning", str(problem))
            told = problem

    def _offer(self, pairing: Pairing) -> str | None:
        try:
            self._microphones.offer(pairing.rate_hz)
            if pairing.microphone.is_plug and self._microphones.is_the_default():
                return (
                    "the virtual microphone is the system's default, so stream-asa may be hearing "
                    "itself. Choose a real one with 'pactl set-default-source'."
                )
        except UserError as error:
            return str(error)
        return None
