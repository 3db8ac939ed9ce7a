"""The control process's hold on the engine process."""

from collections.abc import Callable, Iterator
from queue import Empty, SimpleQueue

from stream_asa.child import Child, Ended, Failed
from stream_asa.errors import UserError
from stream_asa.live.messages import Launch, Restart, Started, Status
from stream_asa.presets.schema import Preset

# Patience is counted in waits, not by the clock, so that Ctrl-Z or a sleep is not a fault.
_WAIT_S = 0.05
_SLOW_START_S, _START_PATIENCE_S = 4.0, 300.0  # a first start compiles
_SILENCE_PATIENCE_S = 5.0
_STOP_GRACE_S = 1.0


class Supervisor:
    def __init__(self, preset: Preset) -> None:
        self._preset = preset
        self._playing = False
        self._launch(may_restart=True)

    def _launch(self, may_restart: bool) -> None:
        self._messages: SimpleQueue[object] = SimpleQueue()
        self._engine = Child("stream_asa.live.engine_process", self._messages.put)
        self._engine.send(Launch(self._preset, may_restart))

    def unmute(self) -> None:
        self._engine.send(self._preset.gains())

    def close(self) -> None:
        self._engine.stop(_STOP_GRACE_S if self._playing else 0)

    def wait_for_start(self, on_slow: Callable[[], None]) -> Started:
        for waits in range(round(_START_PATIENCE_S / _WAIT_S)):
            if waits == round(_SLOW_START_S / _WAIT_S):
                on_slow()
            if isinstance(message := self._receive(), Started):
                self._playing = True
                return message
            if isinstance(message, Restart):
                self._engine.stop()
                self._launch(may_restart=False)
        raise UserError("the sound device did not open. Check the audio server, then start again.")

    def statuses(self) -> Iterator[Status]:
        """Each status that follows new audio. Raises when the audio stops."""
        frames, waited_s = 0, 0.0
        while waited_s < _SILENCE_PATIENCE_S:
            message = self._receive()
            waited_s += _WAIT_S
            if isinstance(message, Status) and message.frames > frames:
                frames, waited_s = message.frames, 0.0
                yield message
        raise UserError(
            "the device has stopped giving audio. Check its cable and the audio server, "
            "then start again."
        )

    def _receive(self) -> object:
        try:
            message = self._messages.get(timeout=_WAIT_S)
        except Empty:
            return None
        if isinstance(message, Failed):
            raise UserError(message.message)
        if isinstance(message, Ended):
            raise UserError(
                f"the engine process died (exit code {message.exit_code}). Start again; with "
                "STREAM_ASA_DEBUG=1 set, the audio libraries' own messages are shown."
            )
        return message
