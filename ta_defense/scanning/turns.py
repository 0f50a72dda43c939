"""The checks of a scan take turns, so that a slow one cannot use up the others' time."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from ta_defense.evaluation.recording import Recording
from ta_defense.scanning.allowance import Allowance
from ta_defense.scanning.report import Written
from ta_defense.support.budget import BudgetSpent, Limit
from ta_defense.support.progress import hushed

# A turn takes at most this many times the rows that are done.
_GROWTH = 3
# A turn is planned to cost this share of what its lane can expect to get.
_PLANNED_SHARE = 0.5
# A turn is cut off at this many times its planned cost, but not below this share of what is left.
# The lane's next turn may then take twice as much.
_OVERRUN, _LEAST_CUT_OFF = 4, 0.05
# A sheet's first turn may be this long, so that a slow model's checks get a figure at all.
_FIRST_CUT_OFF = 0.3
# With this many rows audited, a record leaves out the later ones, which were only attacked.
_ENOUGH_AUDITED = 16


class Sheet:
    """A sheet is a recording that is opened at its first turn, since that may ask the victim."""

    def __init__(self, make: Callable[[], Recording], size: int, stack: ExitStack) -> None:
        self._make, self.size, self._stack = make, size, stack
        self.recording: Recording | None = None
        self._written: Written | None = None
        self._state_written: object = None
        self.seconds_to_open = 0.0
        """It is not begun with less time left, since loading resources cannot be interrupted."""

    def opened(self) -> Recording:
        if self.recording is None:
            recording = self._make()
            with hushed():
                self._stack.enter_context(recording.opened(None, lambda: None))
            self.recording = recording
        return self.recording

    def write(self, stopped_by: Limit) -> Written | None:
        """Write the record of the rows so far, if there are any and it would differ."""
        attacked, audited = self.reached(audited=False), self.reached()
        state = attacked, audited, None if audited == self.size else stopped_by
        if attacked and state != self._state_written:
            rows = audited if audited >= _ENOUGH_AUDITED else attacked
            with hushed():
                self._written, self._state_written = self.opened().write(rows, stopped_by), state
        return self._written

    def reached(self, audited: bool = True) -> int:
        return int(min(self.size, self.recording.reached(audited))) if self.recording else 0


@dataclass(eq=False)
class Lane:
    """A lane takes a sheet through its rows, with their audits or without."""

    sheet: Sheet
    audited: bool
    weight: float
    """How much of the allowance it gets, beside the other lanes."""
    leader: "Lane | None" = None
    """The same lane of the unguarded model. A row beyond that one's could not be compared."""
    spent: float = 0
    """The share of the allowance that its rows have cost. Loading a check is left out."""
    _cost_of_a_row: float = 0
    _longest: float = 0
    _is_stuck: bool = False

    @property
    def reached(self) -> int:
        return self.sheet.reached(self.audited)

    @property
    def goal(self) -> int:
        return self.leader.reached if self.leader else self.sheet.size

    @property
    def has_work(self) -> bool:
        return not self._is_stuck and self.reached < self.goal

    def take_a_turn(self, allowance: Allowance, planned: float) -> None:
        """Do as many more rows as are likely to cost the `planned` share of the allowance."""
        is_first = self.sheet.recording is None
        if is_first and allowance.seconds_left < self.sheet.seconds_to_open:
            self._is_stuck, allowance.stopped_by = True, Limit.MINUTES
            return
        least = (_FIRST_CUT_OFF if is_first else _LEAST_CUT_OFF) * allowance.left
        longest = max(_OVERRUN * planned, least, self._longest)
        loads = is_first and self.sheet.seconds_to_open > 0
        has_it_all, mark = longest >= allowance.left, allowance.mark()
        step = self._rows_for(planned)
        try:
            with allowance.turn(longest):
                self._advance(step)
        except BudgetSpent:
            self._is_stuck, self._longest = has_it_all and step == 1, 2 * longest
            self._cost_of_a_row = math.inf
        else:
            self._cost_of_a_row = 0 if loads else allowance.spent_since(mark) / step
        cost = allowance.spent_since(mark)
        self.spent += min(cost, planned / 4) if loads else cost

    def _rows_for(self, share: float) -> int:
        most = min(_GROWTH * self.reached, self.goal - self.reached)
        return int(max(1, min(most, share / self._cost_of_a_row if self._cost_of_a_row else most)))

    def _advance(self, step: int) -> None:
        is_first, recording = self.sheet.recording is None, self.sheet.opened()
        rows: float = self.reached + step
        if is_first:
            rows = max(rows, recording.resumes_from())
        recording.advance(int(min(rows, self.goal)), self.audited)


def take_turns(
    lanes: Sequence[Lane], allowance: Allowance, share: float, on_turn: Callable[[], None]
) -> None:
    """Give turns to the lane that has had least, until they end or use `share` of what is left."""
    granted = allowance.left * share
    until = sum(each.spent for each in lanes) + granted if share < 1 else math.inf
    while allowance.left > 0 and sum(each.spent for each in lanes) < until:
        if not (waiting := [each for each in lanes if each.has_work]):
            return
        lane = min(waiting, key=lambda each: each.spent / each.weight)
        expected = granted * lane.weight / sum(each.weight for each in waiting)
        lane.take_a_turn(allowance, _PLANNED_SHARE * expected)
        on_turn()
