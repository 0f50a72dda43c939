"""What is recommended, from marks whose answer is known, and how an allowance is kept."""

import numpy as np
import pytest

from ta_defense.scanning.allowance import Allowance
from ta_defense.scanning.marks import Marks, TrickMarks
from ta_defense.scanning.remedies import best_guards, remedy_of, worth_combining
from ta_defense.scanning.report import Verdict
from ta_defense.support.budget import Budget, BudgetSpent, charge

ROWS = 100


def first(count, size=ROWS):
    return np.arange(size) < count


def marks(wrongly=0, audited=ROWS, rows=ROWS, **held):
    """The model holds on the first `held` rows of each trick."""
    tricks = {
        name: TrickMarks(
            first(rows, rows), first(n, rows), first(n, rows), first(0, rows), audited, False
        )
        for name, n in ({"a": 0, "b": 0} | held).items()
    }
    return Marks(tricks, first(ROWS), first(wrongly))


@pytest.mark.parametrize(
    ("guarded", "verdict"),
    [
        # Six wins and no loss have a chance of 2 / 2**6, which is under 5% for one trick alone.
        (marks(a=5), Verdict.UNCLEAR),
        (marks(a=6), Verdict.HELPS),
        (marks(a=6, b=6), Verdict.HELPS),
        (marks(a=5, b=5), Verdict.UNCLEAR),
        (marks(a=90, audited=3), Verdict.UNCLEAR),
        (marks(a=90, wrongly=2), Verdict.HELPS),
        (marks(a=90, wrongly=10), Verdict.COSTLY),
        (Marks.of([]), Verdict.UNMEASURED),
    ],
)
def test_only_a_clear_audited_gain_at_no_clear_cost_helps(guarded, verdict):
    assert remedy_of(("unicode",), marks(), guarded).verdict is verdict


def test_one_lucky_trick_among_several_is_no_gain():
    assert not remedy_of(("unicode",), marks(b=4), marks(a=6)).gains


def test_a_guard_that_loses_more_than_it_wins_does_not_help():
    remedy = remedy_of(("unicode",), marks(b=80), marks(a=30, b=10))
    assert (remedy.gains, remedy.losses, remedy.verdict) == (["a"], ["b"], Verdict.UNCLEAR)


def test_both_figures_are_of_the_rows_that_both_models_faced():
    change = remedy_of(("unicode",), marks(a=10), marks(a=15, rows=20, audited=20)).through["a"]
    assert (change.before.rate, change.after.rate, change.before.of) == (0.5, 0.25, 20)


def test_guards_are_combined_only_where_each_adds_something():
    guarded = {("unicode",): marks(a=100), ("spelling",): marks(a=60), ("windows",): marks(b=50)}
    both = worth_combining(marks(), guarded)
    assert both == ("unicode", "windows")
    redundant = guarded | {("spelling",): marks(a=30, b=50)}
    assert worth_combining(marks(), redundant) == ("unicode", "spelling")
    assert best_guards(marks(), guarded | {both: marks(a=100, b=50)}) == both
    assert best_guards(marks(), guarded | {both: marks(a=100, b=3)}) == ("unicode",)


def test_a_slow_models_call_is_not_begun_if_it_would_end_too_late(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: clock[0])
    allowance = Allowance(Budget(deadline=100), 1)
    with pytest.raises(BudgetSpent), allowance.turn():
        while True:
            charge(32)
            clock[0] += 32  # A second for each text.
    assert clock[0] == 96
