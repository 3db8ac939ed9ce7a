"""The one live state. The terminal, MIDI, the page and the preset's file all go through it."""

import threading
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from stream_asa.child import failure
from stream_asa.control.link import Event, Link
from stream_asa.control.loop import Job, Loop
from stream_asa.control.microphones import MicrophoneKeeper
from stream_asa.control.planning import make_plan, outputs_in_reach
from stream_asa.control.recorder import Recorder, check_folder
from stream_asa.control.show import Setup
from stream_asa.control.watcher import Watcher
from stream_asa.errors import UserError, choices
from stream_asa.live.advice import Adviser
from stream_asa.live.devices import outputs_to_open
from stream_asa.live.messages import Plan, Prepared, Started, Status, Waiting
from stream_asa.live.supervisor import EngineLostError
from stream_asa.presets import saving, sources
from stream_asa.presets.loading import load
from stream_asa.presets.midi import Control
from stream_asa.presets.schema import Preset

_WATCH_TICKS = 3
_DEFAULT_TAKES = Path("stream-asa-takes")
_PLAYS_ON = "The previous preset is still playing."


@dataclass(frozen=True)
class Options:
    preset: str
    assignments: Sequence[str] = ()
    record: Path | None = None
    microphones: Sequence[str] = ()
    spare_outputs: int = 0
    recording: Path | None = None
    """To play in a loop, in place of any device."""


@dataclass(frozen=True)
class Notice:
    number: int
    kind: str
    """info, warning or error."""
    text: str


class Surface:
    """Something that shows the state, or changes it. It is called on the desk's thread."""

    def hear(self, event: Started | Status) -> None:
        """Whatever the engine says."""

    def refresh(self) -> None:
        """After the state has changed."""

    def tick(self) -> None:
        """Twenty times a second."""

    def close(self) -> None:
        """Once the desk's thread has ended."""


class Desk:
    """Other threads may read its attributes, and must `post` anything else."""

    def __init__(self, options: Options) -> None:
        self._options, self.first_preset = options, options.preset
        self.notices: deque[Notice] = deque(maxlen=200)
        self._telling = threading.Lock()
        preset, self._watcher = self._read(options.preset)
        self.playing = self.wanted = Setup.of(options.preset, preset).holding(options.assignments)
        """They differ while a new chain warms up."""
        self._reach = outputs_in_reach(preset)
        self._fallback: tuple[Setup, Started] | None = None
        for stream in options.microphones:
            if stream not in (streams := self.playing.targets.streams):
                raise UserError(
                    f"--virtual-mic {stream}: no such stream. {choices(stream, streams)}"
                )
        if options.record:
            check_folder(options.record)
        self._microphones = (
            MicrophoneKeeper(options.microphones, self.tell) if options.microphones else None
        )
        self.surfaces: list[Surface] = []
        self.loop = Loop(self._tick, self._flush, self._attempt)
        self.post = self.loop.post
        pipes = self._microphones.pipes if self._microphones else ()
        self.link = Link(self.post, self._hear, pipes, options.recording)
        self.is_held: bool | None = None
        self.is_watched = False
        """Whether a surface wants the audio."""
        self.recorder: Recorder | None = None
        self._wants_take, self._closers = bool(options.record), list[threading.Thread]()
        self._is_stale = self._is_lost = False
        self._ticks = 0

    def start(self) -> None:
        self.link.start(self.playing.preset.audio, self._plan(self.playing))
        self.loop.start()

    def close(self) -> None:
        try:
            self.loop.stop()
            self.link.stop()
            self.loop.drain()  # the engine's last audio, for the take
            self._end_take()
            for closer in self._closers:
                closer.join()
        finally:
            self.link.stop()
            for surface in self.surfaces:
                surface.close()
            if self._microphones:
                self._microphones.close()

    def tell(self, kind: str, text: str) -> None:
        """From any thread."""
        with self._telling:
            self.notices.append(
                Notice(self.notices[-1].number + 1 if self.notices else 1, kind, text)
            )

    def notices_after(self, number: int) -> list[Notice]:
        with self._telling:
            return [notice for notice in self.notices if notice.number > number]

    @property
    def is_on_jack(self) -> bool:
        return bool(self.link.started and self.link.started.pairing.output.is_on("JACK"))

    def value(self, target: str) -> Any:
        if target in ("record", "save"):
            return target == "record" and self._wants_take
        return self.shown(target).value(target)

    def shown(self, target: str) -> Setup:
        """The setup whose value of the target counts."""
        is_same_preset = self.wanted.name == self.playing.name
        return self.wanted if is_same_preset and self.wanted.targets.has(target) else self.playing

    def change(self, target: str, value: Any) -> None:
        if target == "record":
            self._wants_take, self._is_stale = bool(value), True
            self._follow_take()
        elif target == "save":
            if value:
                self.save(time.strftime("live %Y-%m-%d %H-%M-%S"))
        else:
            is_one = self.playing is self.wanted
            playing = self.playing.changed(target, value)
            if is_one or self.wanted.targets.has(target):
                self._want(playing if is_one else self.wanted.changed(target, value))
            if self.playing is not self.wanted and playing.key == self.playing.key:
                self._check_outputs(playing.preset)
                self.playing = playing
            self._is_stale = True

    def release(self) -> None:
        """Lets the outputs play after a muted start."""
        self.is_held, self._is_stale = False, True

    def watch(self, is_watched: bool) -> None:
        self.is_watched, self._is_stale = is_watched, True

    def switch(self, name: str) -> None:
        name = self.first_preset if self._is_first(name) else name
        try:
            preset, watcher = self._read(name)
            self._want(self.wanted.switched(name, preset))
        except UserError as error:
            raise UserError(f"{error}\n{_PLAYS_ON}") from None
        self._watcher = watcher
        self._reach = max(self._reach, outputs_in_reach(preset))

    def assign(self, control: Control) -> None:
        """In place of whatever that control, or its target, was mapped to."""

        def learned(setup: Setup) -> Setup:
            midi = setup.preset.midi.with_control(control)
            return replace(setup, preset=setup.preset.model_copy(update={"midi": midi}))

        is_one, self.playing = self.playing is self.wanted, learned(self.playing)
        self.wanted, self._is_stale = self.playing if is_one else learned(self.wanted), True

    def save(self, name: str, replace: bool = False) -> None:
        midi = self.playing.preset.midi.only_for(self.playing.targets.has)
        path = saving.save(self.playing.preset.model_copy(update={"midi": midi}), name, replace)
        self.tell("info", f"Saved the live settings as {path}")

    def _is_first(self, name: str) -> bool:
        return sources.find(name).resolve() == sources.find(self.first_preset).resolve()

    def _read(self, name: str) -> tuple[Preset, Watcher]:
        # Before the reading, so that a save in between is not missed. A pipe can be read only once.
        watcher = Watcher(sources.files(name) if sources.find(name).is_file() else ())
        preset = load(name, self._options.assignments if self._is_first(name) else ())
        watcher.add(file for entry in preset.chain for file in entry.settings_files())
        return preset, watcher

    def _reload(self) -> None:
        try:
            self._watcher.check_whole()
            preset, watcher = self._read(self.wanted.name)
            self._want(self.wanted.reloaded(preset))
        except UserError as error:
            self._watcher.add(sources.files(self.wanted.name))
            raise UserError(f"{error}\n{_PLAYS_ON}") from None
        self._watcher = watcher
        self.tell("info", f"Reloaded {self.wanted.name}")
        self._reach = outputs_in_reach(self.wanted.preset)

    def _plan(self, setup: Setup) -> Plan:
        options, sends_audio = self._options, self._wants_take or self.is_watched
        spare = max(options.spare_outputs, self._reach)
        return make_plan(setup, options.microphones, spare, self.is_held, sends_audio)

    def _check_outputs(self, preset: Preset) -> None:
        if self.link.started and preset.audio == self.playing.preset.audio:
            outputs_to_open(self.link.started.pairing.output, preset.routes)

    def _want(self, setup: Setup) -> None:
        self._check_outputs(setup.preset)
        before, self.wanted, self._is_stale = self.wanted, setup, True
        if setup.preset.audio != self.playing.preset.audio:
            self._fallback = (self.playing, self.link.started) if self.link.started else None
            self._restart(setup, None)
        elif setup.key == self.playing.key:
            if before.key != setup.key:
                self.link.prepare(None)
            self._adopt()
        elif setup.key != before.key:
            self.link.prepare(self._plan(setup))
            if setup.name != before.name:
                self.tell("info", f"Warming up {setup.name}")

    def _adopt(self) -> None:
        before, self._is_stale = self.playing, True
        self.playing = self.wanted = self.wanted.heeding(before)
        if before.key != self.playing.key:  # now, before any later chain displaces this one
            self.link.play(self._plan(self.playing))
        for stream in set(self._options.microphones) & set(before.targets.streams):
            if stream not in self.playing.targets.streams:
                self.tell("warning", f"there is no '{stream}' now, so its microphone is silent.")
        if before.name != self.playing.name:
            self.tell("info", f"Now playing {self.playing.name}")
        if heirs := sorted(self.playing.heirs - set(before.targets.streams)):
            self.tell("warning", f"a stream was muted, so these start muted: {', '.join(heirs)}.")

    def _restart(self, setup: Setup, same_as: Started | None) -> None:
        """On other devices the howl guard decides anew, but a muted start stays muted."""
        self.playing = self.wanted = setup
        self.is_held, self._is_lost = self.is_held or (None if same_as is None else False), False
        self.link.start(setup.preset.audio, self._plan(setup), same_as)
        if self.recorder:
            self.recorder.note_new_engine()

    def _attempt(self, job: Job) -> None:
        try:
            job()
        except EngineLostError:
            raise
        except Exception as error:  # no fault of a control may stop the show
            text = failure(error).message
            if not self.notices or self.notices[-1].text != text:  # a knob can repeat itself
                self.tell("error", text)
                self._is_stale = True

    def _flush(self) -> None:
        if self._is_stale:
            self._is_stale = False
            self.link.play(self._plan(self.playing))
            for surface in self.surfaces:
                surface.refresh()

    def _tick(self) -> None:
        self._ticks += 1
        self.link.tick()
        if self.recorder and self.recorder.has_failed:
            self.change("record", False)
        for surface in self.surfaces:
            surface.tick()
        if self._ticks % _WATCH_TICKS == 0 and self._watcher.has_changed():
            self._reload()

    def _hear(self, event: Event) -> None:
        match event:
            case EngineLostError():
                self._lose(event)
            case Prepared(problem=None):
                self._adviser.note_new_chain()
                self._adopt()
            case Prepared(problem=problem):
                self.wanted = self.playing
                self._watcher = Watcher(sources.files(self.playing.name))
                raise UserError(f"{problem}\n{_PLAYS_ON}")
            case Waiting(reason):
                self.tell("warning", f"still waiting: {reason}")
            case Started():
                self._begin(event)
            case Status():
                if self.recorder:
                    self.recorder.add(event)
                for text in self._adviser.hear(event):
                    self.tell("warning", text)
        if isinstance(event, Started | Status):
            for surface in self.surfaces:
                surface.hear(event)

    def _begin(self, started: Started) -> None:
        self.is_held, self._fallback, self._is_stale = started.is_held, None, True
        self._adviser = Adviser(self.playing.preset.audio.input_channel, started.pairing.rate_hz)
        if self._is_lost:
            self.tell("info", f'Sound is back on "{started.pairing.output.name}".')
        self._is_lost = False
        if self.recorder and self.recorder.rate_hz != started.pairing.rate_hz:
            self._end_take()
        self._follow_take()
        if self._microphones:
            self._microphones.follow(started.pairing)

    def _lose(self, error: EngineLostError) -> None:
        self._is_stale = True
        if self.recorder:
            self.recorder.note_new_engine()
        if self._fallback:
            (setup, started), self._fallback = self._fallback, None
            self.tell("error", f"{error}\nGoing back to the previous preset.")
            self._restart(setup, started)
        elif not (self.link.started and self.playing.preset.audio.reconnect):
            raise error
        elif not self._is_lost:
            self._is_lost, pairing = True, self.link.started.pairing
            names = dict.fromkeys(f'"{d.name}"' for d in (pairing.microphone, pairing.output))
            self.tell(
                "error", f"{error} Waiting for {' and '.join(names)}, with the settings kept."
            )

    def _follow_take(self) -> None:
        if not self._wants_take:
            self._end_take()
        elif not self.recorder and self.link.started:
            folder, rate_hz = (
                self._options.record or _DEFAULT_TAKES,
                self.link.started.pairing.rate_hz,
            )
            self.recorder = Recorder(folder, rate_hz, self.tell)

    def _end_take(self) -> None:
        if self.recorder:
            self._closers = [
                *filter(threading.Thread.is_alive, self._closers),
                self.recorder.finish(),
            ]
        self.recorder = None
