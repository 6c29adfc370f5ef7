"""When is a page done? A state machine with no I/O: observations and times in, a verdict out.

Silence proves nothing: a page is quiet while its timer runs, and never quiet while it polls. So the machine is told
what the page has still to do, and what it shows. Work comes in natures, from the kind that ends to the kind that never
will, and the page's state sets how long each nature is worth waiting for. The emptier the page, the more patience.

Patience runs from the last progress, which is a change of state or more text, so a chain of steps is followed to its
end and a ticker is not. Work that outlives its patience is ignored, and the verdict says so if the page looks the
worse for it.
"""

from dataclasses import dataclass, field, replace
from math import inf
from typing import Literal

State = Literal["blank", "loading", "partial", "sparse", "gaps", "content"]
Nature = Literal["essential", "task", "poll", "clock", "background"]

GRACE_S = 2.05  # Two seconds, and the moment that a timer set for exactly that takes to run.
MAX_SETTLING_S = 12.0
"""From the first real content. It ends the wait on a page that keeps growing."""
THIN_BYTES = 200
PROMISING_PATIENCE_S = 6.0
SURE_PATIENCE_S = 10.2
"""For a redirect, and for a request that the caller's own action made."""

_PATIENCE: dict[State, dict[Nature, float]] = {
    "blank": {"essential": inf, "task": inf, "poll": inf, "clock": 10},
    "loading": {"essential": inf, "task": inf, "poll": inf, "clock": 5},
    "partial": {"essential": 10, "task": 10, "poll": 10, "clock": GRACE_S},
    "sparse": {"essential": inf, "task": 5, "poll": GRACE_S, "clock": GRACE_S},
    "gaps": {"essential": 10, "task": GRACE_S},
    "content": {"essential": 10, "task": GRACE_S},
}
_FINISHED_LOOKING = ("gaps", "content")
_LINGER_S: dict[State, float] = {"blank": 0.5, "loading": 0.5, "partial": 0.3, "sparse": 0.05}
"""How long an unfinished page with nothing to do gets, for work of a kind that cannot be seen."""


@dataclass(frozen=True, slots=True)
class Work:
    key: str
    label: str
    nature: Nature = "task"
    began: float = inf
    """When it was started, if that is known."""
    due: float | None = None
    """When a timer fires."""
    period: float | None = None
    """How often recurring work comes round."""
    untried: bool = False
    """It recurs, but has yet to run for the first time."""
    writes: bool = False
    """Its code changes the page."""
    replaces: bool = False
    """Its code sets an element's content."""
    navigates: bool = False
    patience: float = inf
    """A shorter patience of its own, on a page that looks finished."""
    until: float = inf
    """It stops counting then, on any page."""
    unless_changed_since: float = inf
    """It is over once the page's words have changed after this time."""


@dataclass(frozen=True, slots=True)
class View:
    text: int = 0
    """The bytes of text outside menus and footers."""
    prose: int = 0
    """Of those, the bytes outside headings and the first few links."""
    shape: int = 0
    """A hash of the letters, which a clock does not change."""
    figures: int = 0
    """A hash of the numbers that are not times."""
    media: int = 0
    signs: tuple[str, ...] = ()
    gaps: bool = False
    """It has empty elements that a script could fill."""
    slots: bool = False
    """It has named elements that hold very little, which may be placeholders of a kind that is not known."""
    scripted: bool = True


@dataclass(frozen=True)
class Verdict:
    ready: bool
    state: State
    recheck_at: float
    blocking: tuple[str, ...]
    ignored: tuple[str, ...]
    text: int = 0
    doubt: str | None = None
    """Why a page that is declared ready may not be."""


@dataclass
class Readiness:
    min_text_bytes: int = 32
    stable_s: float = 0.0
    max_patience: float = inf
    """Lowered for an error page or a wall, whose spinner may be all that there will ever be."""
    _view: View | None = None
    _state: State = "blank"
    _rendered: bool = False
    _most_text: int = 0
    _progress: float = -inf
    _first_content: float = inf
    _changed: float = -inf
    _reworded: float = -inf
    _grew: float = -inf
    _busy: float = -inf
    _hold: tuple[float, str] = (-inf, "")
    _since: dict[str, float] = field(default_factory=dict)
    _tasks: frozenset[str] = frozenset()
    _stirred: float = -inf
    _acted: bool = False
    _signs: frozenset[str] = frozenset()
    _old_signs: frozenset[str] = frozenset()
    _old_state: State | None = None

    def mark_activity(self, now: float, acted: bool = False) -> None:
        """Something is being done to the page. What that starts gets fresh patience; what was there already does not.

        acted: it is a caller's action, whose requests are surely no background.
        """
        self._stirred = now
        self._acted = acted
        self._old_state = self._state if self._view else None
        self._old_signs = self._signs
        self._progress = now
        self._first_content = inf
        self._most_text = self._view.text if self._view else 0

    def observe(self, now: float, view: View, work: list[Work]) -> Verdict:
        self._signs = frozenset(view.signs)
        self._old_signs &= self._signs
        view = replace(view, signs=tuple(sign for sign in view.signs if sign not in self._old_signs))
        self._record(now, view, work)
        limits = {item.key: self._limit(item) for item in work}
        waited = [item for item in work if max(now, item.due or now) < limits[item.key]]
        waits = [(limits[item.key], item.label) for item in waited]
        if waited:
            self._busy = now
        answered = self._state == "sparse" and self._rendered
        if view.scripted and self._state in _LINGER_S and self._state != self._old_state and not answered:
            lingers = min(max(self._busy, self._progress), self._horizon("task")) + _LINGER_S[self._state]
            if not waited:
                waits.append((lingers, "the page to fill"))
        waits += [self._hold, (self._changed + self.stable_s, "the text to stay the same")]
        waits = [(until, label) for until, label in waits if until > now]
        keys = {item.key for item in waited}
        ignored = [item for item in work if item.key not in keys and now < item.until]
        recent = [item for item in ignored if item.began >= self._stirred]
        return Verdict(
            ready=not waits,
            state=self._state,
            recheck_at=min((until for until, _ in waits), default=now),
            blocking=tuple(dict.fromkeys(label for _, label in waits)),
            ignored=tuple(dict.fromkeys(item.label for item in ignored)),
            text=view.text,
            doubt=None if waits else self._doubt(now, view, recent),
        )

    def _classify(self, view: View) -> State:
        if view.signs:
            return "loading" if view.prose < THIN_BYTES else "partial"
        if not view.text and not view.media:
            return "blank"
        if view.prose < self.min_text_bytes:
            return "sparse"
        return "gaps" if view.gaps else "content"

    def _record(self, now: float, view: View, work: list[Work]) -> None:
        previous, state = self._view, self._classify(view)
        tasks = frozenset(item.key for item in work if item.nature in ("essential", "task"))
        task_ended = previous is None or bool(self._tasks - tasks)
        periods = [item.period for item in work if item.period is not None]
        grew = view.text > self._most_text and (previous is None or view.shape != previous.shape)
        if previous is None or (state != self._state and (grew or task_ended)) or (grew and task_ended):
            self._progress = now
        if state not in ("blank", "loading"):
            self._first_content = min(self._first_content, now)
        if previous is None or (view.shape, view.figures) != (previous.shape, previous.figures):
            self._changed = now
        if previous and view.shape != previous.shape:
            self._reworded, self._rendered = now, True

        if previous and grew and periods:
            # Recurring work may be adding a piece each round, so the next round is awaited.
            pace = max((period for period in periods if period <= 1), default=0) if not task_ended else 0
            streaming = any(item.nature == "poll" and item.period for item in work)
            gap = min(2 * (now - self._grew), 1.0) if now - self._grew < 1 and not task_ended else 0
            self._hold_for(now, max(pace * 1.2, gap, 0.15 if streaming else 0), "the text to stop growing")
        elif previous and view.figures != previous.figures and any(period <= 0.05 for period in periods):
            self._hold_for(now, 0.12, "a number to stop counting")
        if task_ended:  # A quick loop may be watching for what has just ended.
            self._hold_for(now, max((period for period in periods if period <= 0.12), default=0), "a quick loop")
        if grew:
            self._grew, self._most_text = now, view.text
        self._view, self._state, self._tasks = view, state, tasks
        self._since = {item.key: self._since.get(item.key, now) for item in work}

    def _hold_for(self, now: float, seconds: float, label: str) -> None:
        until = min(now + seconds, self._progress + GRACE_S, self._first_content + MAX_SETTLING_S)
        self._hold = max(self._hold, (until, label))

    def _horizon(self, nature: Nature, least: float = 0) -> float:
        patience = min(max(_PATIENCE[self._state].get(nature, 0), least), self.max_patience)
        return min(self._progress + patience, self._first_content + MAX_SETTLING_S) if patience else -inf

    def _limit(self, item: Work) -> float:
        """The time after which `item` is not worth waiting for."""
        assert self._view
        looks_finished = self._state in _FINISHED_LOOKING
        old = min(item.began, self._since[item.key]) < self._stirred and item.nature != "essential"
        if item.unless_changed_since <= self._reworded or (old and not self._view.signs):
            return -inf
        nature = item.nature
        if item.untried and ((self._state == "gaps" and item.writes) or (item.period or 0) <= 0.12):
            nature = "task"
        if self._state == "sparse" and self._rendered and nature in ("poll", "clock"):
            return -inf  # A script wrote these few words, so they may well be the whole answer.
        # A timer that will write into an empty slot, or into very little, is as good as a spinner.
        wanting = self._state == "gaps" or self._view.prose < THIN_BYTES or (item.replaces and self._view.slots)
        sure = item.navigates or (self._acted and item.due is None)
        least = 0.0
        if nature == "task" and sure:
            least = SURE_PATIENCE_S
        elif nature == "task" and item.writes and wanting:
            least = PROMISING_PATIENCE_S
        limit = min(self._horizon(nature, least), item.until)
        brief = looks_finished or (self._state == "sparse" and self._rendered)
        return min(limit, self._since[item.key] + item.patience) if brief else limit

    def _doubt(self, now: float, view: View, ignored: list[Work]) -> str | None:
        if view.signs:
            return f"the page still shows {view.signs[0]}"
        if essential := next((item for item in ignored if item.nature == "essential" and item.until == inf), None):
            return f"still waiting for {essential.label}"
        tasks = [item for item in ignored if item.nature == "task" and item.patience == inf]
        if self._state == "blank" and (working := [item for item in ignored if item.nature != "background"]):
            return f"the page is blank, and still has {working[0].label} to run"
        if soon := next((item for item in tasks if item.writes and (item.due or now) < now + 8), None):
            return f"{soon.label}, which changes the page, had yet to fire"
        # An open XHR has a warning of its own, and on a page with no gaps is most likely a long poll.
        silent = [item for item in tasks if item.due is None and (self._state != "content" or item.label == "worker")]
        if silent and self._state != "blank":
            return f"{silent[0].label} had yet to answer"
        if now - self._grew < 1 and now >= min(self._progress + GRACE_S, self._first_content + MAX_SETTLING_S):
            return "the page was still growing"
        return None
