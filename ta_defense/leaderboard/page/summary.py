"""Put a view's answer at its top: a headline, the sentences behind it, and the leader's figures."""

from dataclasses import dataclass, field

from ta_defense.leaderboard.answer import Answer, answer_of
from ta_defense.leaderboard.figures import duration, percent, span
from ta_defense.leaderboard.page.cells import Gain, Mark, Value
from ta_defense.leaderboard.page.views import View
from ta_defense.leaderboard.ranking import Ranking
from ta_defense.leaderboard.standings import Standing


@dataclass(frozen=True)
class Summary:
    headline: str
    sentences: list[str]
    figures: dict[str, Value] = field(default_factory=dict)


def summary_of(view: View) -> Summary:
    if answer := answer_of(Ranking(view.board, view.standings)):
        if answer.runner_up and not answer.leader.score:
            return Summary("Nothing holds", answer.sentences)
        return Summary(_headline(answer), answer.sentences, _figures(answer))
    if not view.board.has_summary():
        return _without_ranks(view.standings)
    first = view.standings[0]
    if first.place and first.overall:
        score = first.overall.ranked
        return Summary(
            f"{first.label} scores {percent(score.rate)} ({span(score.interval)})",
            ["No other row has a rank here, so there is no leader to name."],
        )
    return Summary("No row has a rank", ["The notes under the table say why."])


def _without_ranks(standings: list[Standing]) -> Summary:
    """Sum up a challenge or the evasions, whose parts are too unlike each other to be averaged."""
    names = {name for each in standings for name in each.transforms}
    if len(names) != 1:
        reason = "These tests are not averaged into a score, so each stands alone below."
        return Summary("These rows are not ranked", [reason])
    cells = {each: cell for each in standings for cell in each.transforms.values()}
    best, cell = max(cells.items(), key=lambda each: each[1].figure.rate)
    sentence = f"It gets {percent(cell.figure.rate)}% ({span(cell.figure.interval)})"
    if best.baseline and cell.comparison:
        gain = Gain.of(cell.comparison)
        verdict = "not clear of" if gain.mark is Mark.TIE else "clear of"
        sentence += f", {verdict} {best.baseline.label} ({gain.text} points, {gain.interval})"
    return Summary(f"{best.label} has the highest figure", [f"{sentence}."])


def _headline(answer: Answer) -> str:
    leader = answer.leader.label
    if answer.runner_up and answer.runner_up.place == answer.leader.place:
        return f"{leader} shares first place"
    if answer.tied:
        return f"{leader} is first, but not clearly"
    return f"{leader} leads"


def _figures(answer: Answer) -> dict[str, Value]:
    leader, score = answer.leader, answer.score
    figures = {"Score": Value(percent(score.ranked.rate), span(score.ranked.interval))}
    if leader.baseline and score.comparison:
        figures[f"Over {leader.baseline.label}"] = Value(gain=Gain.of(score.comparison))
    if answer.clean and answer.clean.comparison:
        figures["Clean accuracy"] = Value(gain=Gain.of(answer.clean.comparison))
    if seconds := leader.training_seconds:
        ratio = f"{leader.time_ratio:.1f}x baseline" if leader.time_ratio else ""
        figures["Training"] = Value(duration(seconds), ratio)
    return figures
