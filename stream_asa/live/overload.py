"""Decides what to shed while the chain cannot keep up, and when to bring it back."""

_WINDOW_S = 0.25
_TOO_BUSY, _ROOMY, _AIM = 0.85, 0.4, 0.6
_MOST_PER_BLOCK = 4.0  # of its length: one stall is no overload
_LEAST_EFFORT = 0.01
_FIRST_PATIENCE_S, _LAST_PATIENCE_S = 2.0, 64.0


class Shedding:
    """The budgets go first and come back last."""

    def __init__(self, has_budget: bool, has_optional: bool) -> None:
        self._has_budget, self._has_optional = has_budget, has_optional
        self.effort, self.drops_optional = 1.0, False
        self._busy_s = self._audio_s = self._roomy_s = 0.0
        self._was_too_busy = False
        self._patience_s, self._since_restored_s = _FIRST_PATIENCE_S, _LAST_PATIENCE_S

    def note(self, busy_s: float, audio_s: float) -> None:
        self._busy_s += min(busy_s, _MOST_PER_BLOCK * audio_s)
        self._audio_s += audio_s
        if max(self._busy_s, self._audio_s) < _WINDOW_S:
            return
        load = self._busy_s / self._audio_s
        self._roomy_s = self._roomy_s + self._audio_s if load < _ROOMY else 0.0
        self._since_restored_s += self._audio_s
        self._busy_s = self._audio_s = 0.0
        if load > _TOO_BUSY and self._was_too_busy:
            self._shed(load)
        elif self._roomy_s > self._patience_s:
            self._restore()
        self._was_too_busy = load > _TOO_BUSY

    def _shed(self, load: float) -> None:
        if self._since_restored_s < self._patience_s:  # there was no room after all
            self._patience_s = min(2 * self._patience_s, _LAST_PATIENCE_S)
            self._since_restored_s = _LAST_PATIENCE_S
        if self._has_budget and self.effort > 0:
            lower = self.effort * min(0.5, _AIM / load)
            self.effort = lower if lower >= _LEAST_EFFORT else 0.0
        else:
            self.drops_optional = self._has_optional

    def _restore(self) -> None:
        if self.drops_optional:
            self.drops_optional, self._roomy_s, self._since_restored_s = False, 0.0, 0.0
        elif self.effort < 1:
            self.effort, self._since_restored_s = min(max(2 * self.effort, _LEAST_EFFORT), 1), 0.0
