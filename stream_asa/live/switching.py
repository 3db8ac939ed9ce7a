"""Keeps a working chain on the air: warms the next, crossfades to it, and replaces a dead one."""

import numpy as np

from stream_asa.child import Send
from stream_asa.dsp.arrays import Floats
from stream_asa.engine.mixer import RAMP_S
from stream_asa.live.messages import FAILS, Plan, Prepared, Report
from stream_asa.live.processor import Part, Processor, Strand
from stream_asa.live.remote_chain import RemoteChain

_SETTLE_S = 0.25  # a new chain listens for this long before it is heard
_LEAVING_RAMPS = 12  # every move of a fader starts the crossfade's ramp again
_HANG_S = 1.0
_STANDBY_HANG_S = 0.25  # it holds up the chain that plays
_RETRY_S = 2.0
_MAX_RENEWALS = 2  # of a chain whose plugin fails without dying


class _Standby:
    """A chain on its way from being built, through listening, to being ready."""

    def __init__(self, chain: RemoteChain) -> None:
        self.chain, self.is_announced = chain, False
        self.strand: Strand | None = None

    def is_ready(self, rate_hz: int) -> bool:
        if self.chain.built and not self.strand:
            self.strand = Strand(self.chain, rate_hz)
        strand = self.strand
        return bool(strand and strand.frames > strand.latency_samples + _SETTLE_S * rate_hz)


class Switcher:
    """All of it runs on the engine's main thread."""

    def __init__(self, processor: Processor, chain: RemoteChain, plan: Plan, send: Send) -> None:
        self._processor, self._plan, self._send = processor, plan, send
        self._rate_hz = processor.rate_hz
        self.playing = Strand(chain, self._rate_hz)
        self.is_held = self.is_stopping = False
        self._wait_samples = self._next_number = 0
        self._next: _Standby | None = None
        self._spare: _Standby | None = None
        self._leaving: list[tuple[Strand, int]] = []
        self._retired: list[RemoteChain] = []
        self._open_calls: dict[RemoteChain, tuple[int, float]] = {}
        self._benched: frozenset[int] = frozenset()
        self._is_mourned, self._retry_in_s, self._renewals = False, 0.0, 0

    def prepare(self, plan: Plan | None, number: int) -> None:
        self._next_number = number
        dropped = self._next
        self._next = _Standby(RemoteChain(plan, self._rate_hz)) if plan else None
        self._drop(dropped)

    def play(self, plan: Plan) -> None:
        if plan.key != self._plan.key:
            assert self._next
            assert self._next.strand
            dropped, self._spare, self._renewals = self._spare, None, 0
            self._benched, self._plan = frozenset(), plan
            self._change_to(self._next.strand)
            self._next = None
            self._drop(dropped)
        self._plan, self.playing.chain.settings = plan, plan.chain
        self.publish()

    def renew(self) -> None:
        """For a chain that reports itself broken."""
        if not self._spare and self._renewals < _MAX_RENEWALS:
            self._renewals += 1
            self._spare = _Standby(RemoteChain(self._plan, self._rate_hz, self._benched))

    def publish(self) -> None:
        """Hands the audio thread what it is to run."""
        plan, processor = self._plan, self._processor
        gains = self._silence(self.playing)
        if not self.is_stopping:
            rows = min(len(plan.gains), processor.outputs) * (not self.is_held)
            gains[:rows], gains[processor.outputs :] = plan.gains[:rows], plan.microphone_gains
        processor.sends_audio = plan.sends_audio
        silent = [Part(strand, self._silence(strand)) for strand in self._others()]
        processor.parts = (Part(self.playing, gains, self._wait_samples), *silent)

    def tend(self, elapsed_s: float) -> None:
        self._close_retired()
        before = [self.playing, *self._others()]
        for strand in before:
            self._watch(strand.chain, elapsed_s)
        self._tend_next()
        self._tend_spare(elapsed_s)
        gone = [s for s, until in self._leaving if self._processor.position > until]
        self._leaving = [entry for entry in self._leaving if entry[0] not in gone]
        if before != [self.playing, *self._others()]:
            self._wait_samples *= bool(self._leaving)
            self.publish()
        self._retired += [strand.chain for strand in gone]

    def close(self) -> None:
        self._close_retired()
        chains = [standby.chain for standby in (self._next, self._spare) if standby]
        for chain in [self.playing.chain, *chains, *(s.chain for s, _ in self._leaving)]:
            chain.close()

    def _others(self) -> list[Strand]:
        waiting = [s.strand for s in (self._next, self._spare) if s and s.strand]
        return waiting + [strand for strand, _ in self._leaving]

    def _silence(self, strand: Strand) -> Floats:
        rows = self._processor.outputs + len(self._plan.microphone_gains)
        return np.zeros((rows, len(strand.chain.streams)), np.float32)

    def _change_to(self, strand: Strand) -> None:
        """Unequal delays would comb-filter in a crossfade, so one fades out before the other in."""
        ramp = round(RAMP_S * self._rate_hz)
        self._wait_samples = ramp * (strand.latency_samples != self.playing.latency_samples)
        self._leaving.append((self.playing, self._processor.position + _LEAVING_RAMPS * ramp))
        self.playing, self._is_mourned, self._retry_in_s = strand, False, 0.0

    def _drop(self, standby: _Standby | None) -> None:
        if standby:
            self.publish()
            self._retired.append(standby.chain)

    def _close_retired(self) -> None:
        """Not at once: the audio thread may be in mid-block, and would wait for them to die."""
        while self._retired:
            chain = self._retired.pop()
            self._open_calls.pop(chain, None)
            chain.close()

    def _watch(self, chain: RemoteChain, elapsed_s: float) -> None:
        call, waited_s = self._open_calls.get(chain, (0, 0.0))
        waited_s = waited_s + elapsed_s if 0 != call == chain.open_call else 0.0
        self._open_calls[chain] = chain.open_call, waited_s
        if waited_s > (_HANG_S if chain is self.playing.chain else _STANDBY_HANG_S):
            chain.kill()

    def _tend_next(self) -> None:
        standby = self._next
        if standby and not standby.is_announced:
            problem = _last_words(standby.chain) if standby.chain.is_dead else standby.chain.problem
            faults = dict(standby.strand.faults) if standby.strand else {}
            failure = next((text for (_, kind), text in faults.items() if kind == FAILS), None)
            if problem := problem or (failure and failure.rpartition(". ")[0] + "."):
                self.prepare(None, self._next_number)
            if problem or standby.is_ready(self._rate_hz):
                standby.is_announced = True
                self._send(Prepared(self._next_number, problem))

    def _tend_spare(self, elapsed_s: float) -> None:
        chain, spare = self.playing.chain, self._spare
        if chain.is_dead and not self._is_mourned:
            self._is_mourned = True
            self._mourn(chain, "Restarting the chain")
        if spare and (spare.chain.problem or spare.chain.is_dead):
            self._mourn(spare.chain, "Trying again")
            self._spare, self._retry_in_s = None, _RETRY_S
            self._drop(spare)
        elif spare and (spare.is_ready(self._rate_hz) or (chain.is_dead and spare.strand)):
            assert spare.strand
            spare.chain.settings, self._spare = self._plan.chain, None
            self._change_to(spare.strand)
        elif chain.is_dead and not spare:
            self._retry_in_s -= elapsed_s
            if self._retry_in_s <= 0:
                self._spare = _Standby(RemoteChain(self._plan, self._rate_hz, self._benched))

    def _mourn(self, chain: RemoteChain, action: str) -> None:
        place = chain.running_place()
        if chain.built and place is not None and place in chain.built.dispensable:
            self._benched |= {place}
            action += " without it"
        words = chain.problem or _last_words(chain)
        self._processor.reports.append(Report(notices=[f"{words} {action}."]))


def _last_words(chain: RemoteChain) -> str:
    place = chain.running_place()
    if place is None or not chain.built:
        return "the chain's process died."
    return f"the plugin '{chain.built.names[place]}' hung or crashed."
