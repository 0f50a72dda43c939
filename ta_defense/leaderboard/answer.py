"""The answer says which row of a table leads, how sure that is, and what the lead costs."""

from dataclasses import dataclass
from typing import NamedTuple

from ta_defense.leaderboard.figures import duration, gain_span, percent, points, span
from ta_defense.leaderboard.ranking import Ranking
from ta_defense.leaderboard.standings import (
    CLEAN,
    FALSE_POSITIVES,
    Cell,
    Comparison,
    Standing,
    Verdict,
)
from ta_defense.support.text import listed

_MOST_NAMED = 3
"""The most tied rows that the answer names."""

_RELATIONS = {Verdict.BETTER: "clear of", Verdict.WORSE: "behind", Verdict.TIE: "not clear of"}


class _Clause(NamedTuple):
    """A clause says how the leader stands against some other rows."""

    verdict: Verdict
    others: str

    def __str__(self) -> str:
        return f"{_RELATIONS[self.verdict]} {self.others}"


@dataclass(frozen=True)
class Answer:
    leader: Standing
    score: Cell
    """The leader's score. Its `comparison` is with the leader's baseline."""
    runner_up: Standing | None
    """The next row of the leader's band. Its `lead_of_first` compares the two."""
    tied: list[Standing]
    """The rows that the leader is not clear of."""
    outscored_by: Standing | None
    """The best row of the lower band, if its score is above the leader's."""
    clean: Cell | None
    """The leader's clean accuracy, on the most rows that it and its baseline both have."""
    leaning_attack: str | None
    """The title of the attack under which the leader leans most, if it leans."""

    @property
    def sentences(self) -> list[str]:
        """Return who leads, then what that costs, then what a reader must not miss."""
        if self.runner_up and not self.score.ranked.rate:
            found = ["No row leads, since the first rows all score 0."]
        else:
            found = [self._lead(), self._cost(), self._lean()]
        return [sentence for sentence in (*found, self._higher_score()) if sentence]

    def _lead(self) -> str:
        leader, figure = self.leader, self.score.ranked
        is_level = self.runner_up is not None and self.runner_up.place == leader.place
        verb = "shares the lead with" if is_level else "leads with"
        lead = f"{leader.label} {verb} a score of {percent(figure.rate)} ({span(figure.interval)})"
        clauses = [each for each in (self._against_the_rest(), self._against_baseline()) if each]
        if len(clauses) < 2:
            return f"{', '.join([lead, *map(str, clauses)])}."
        first, second = clauses
        if first.verdict is not second.verdict:
            return f"{lead}, {first}, but {second}."
        joined = ", nor" if first.verdict is Verdict.TIE else " and"
        return f"{lead}, {first}{joined} of {second.others}."

    def _against_the_rest(self) -> _Clause | None:
        """Say whom the leader is clear of, but for a baseline that has a clause of its own."""
        baseline = self.leader.baseline if self.score.comparison else None
        if tied := [each.label for each in self.tied if each is not baseline]:
            if len(tied) > _MOST_NAMED:
                tied[_MOST_NAMED - 1 :] = [f"{len(tied) - _MOST_NAMED + 1} more"]
            return _Clause(Verdict.TIE, listed(tied, "or"))
        second = self.runner_up
        if second and second is not baseline and second.lead_of_first:
            return _Clause(Verdict.BETTER, f"{second.label} ({percent(second.score)})")
        return None

    def _against_baseline(self) -> _Clause | None:
        baseline, gain = self.leader.baseline, self.score.comparison
        if not (baseline and gain):
            return None
        low, high = gain.interval
        seems_clear = gain.verdict is Verdict.TIE and not low <= 0 <= high
        why = ", before the correction for many comparisons" if seems_clear else ""
        return _Clause(gain.verdict, f"{baseline.label} ({_change(gain)}{why})")

    def _cost(self) -> str:
        leader, parts = self.leader, []
        if self.clean and (change := self.clean.comparison):
            rate, rows = percent(self.clean.figure.rate), self.clean.figure.rows
            parts.append(f"gets {rate}% of {rows:,} clean rows right ({_change(change)})")
        if (false := leader.cells.get(FALSE_POSITIVES)) and (change := false.comparison):
            parts.append(f"has {percent(false.figure.rate)}% false positives ({_change(change)})")
        if leader.baseline and (seconds := leader.training_seconds):
            ratio = f" ({leader.time_ratio:.1f} times as long)" if leader.time_ratio else ""
            parts.append(f"trains in {duration(seconds)}{ratio}")
        return f"It {listed(parts)}." if parts else ""

    def _lean(self) -> str:
        if not (lean := self.leader.lean):
            return ""
        return (
            f"It holds mostly in one class: under {self.leaning_attack} it keeps "
            f"{percent(lean.rate)}% of {lean.label}, and {percent(lean.rest)}% of the rest."
        )

    def _higher_score(self) -> str:
        if not (other := self.outscored_by):
            return ""
        return f"{other.label} scores {percent(other.score)}, but loses too much on clean rows."


def _change(comparison: Comparison) -> str:
    return f"{points(comparison.gain)} points, {gain_span(comparison)}"


def answer_of(ranking: Ranking) -> Answer | None:
    """Return the answer, or None unless two rows have a rank."""
    board, standings = ranking
    placed = [each for each in standings if each.place]
    if len(placed) < 2 or not board.has_summary():
        return None
    leader, second = placed[:2]
    assert leader.overall is not None
    higher = [each for each in placed if (each.score or 0) > (leader.score or 0)]
    widest = leader.widest_clean
    is_widest = widest and (widest.comparison or not leader.baseline)
    return Answer(
        leader,
        leader.overall,
        second if second.band == leader.band else None,
        [each for each in placed if each.ties_with_first],
        higher[0] if higher else None,
        widest if is_widest else leader.cells.get(CLEAN),
        board.attacks[leader.lean.attack].title if leader.lean else None,
    )
