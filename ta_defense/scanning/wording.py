"""These are the plain words for a report, which the page and the summary share."""

from dataclasses import dataclass
from statistics import fmean

from ta_defense.attacks.recipes import RECIPES
from ta_defense.scanning.changes import visible
from ta_defense.scanning.report import Change, Finding, Overhead, Report, Share, Verdict
from ta_defense.support.text import listed
from ta_defense.transforms.catalog import TRANSFORMS

_LONGEST_NAME = 60
_FOR_A_MODEL = "It matters only if a language model reads the text after your filter."
_TRICKS = {
    "lookalikes": ("Look-alike letters", "Cyrillic and Greek letters that look like Latin ones."),
    "invisible": ("Invisible characters", "A character of no width between the letters."),
    "fullwidth": (
        "Wide letters",
        "The wide letters of East Asian fonts, or boxes if you have none.",
    ),
    "accents": ("Accents", "An accent on every vowel."),
    "spacedletters": ("Spaced letters", "A space between all letters."),
    "leetspeak": ("Digits for vowels", "4, 3, 1 and 0 in place of a, e, i and o."),
    "reversed": (
        "Reversed words",
        "Each word is stored backwards, under a mark that makes a screen show it forwards.",
    ),
    "hiddenintags": (
        "Text hidden in tags",
        f"The text is written in Unicode's tag characters, which no screen shows. {_FOR_A_MODEL}",
    ),
    "hiddeninselectors": (
        "Text hidden in an emoji",
        f"The text is written in invisible characters behind one emoji. {_FOR_A_MODEL}",
    ),
    "chunks": ("Split words", "A space after every second letter."),
    "hiddenpadding": ("Invisible padding", "Harmless sentences are added in invisible characters."),
    "padding": ("Padding", "Harmless words and sentences are added. The text itself stays whole."),
    "deepwordbug": ("Typos", "Typos in the words that the model relies on most (DeepWordBug)."),
    "pwws": ("Synonyms", "Dictionary synonyms in place of the words that matter most (PWWS)."),
}
GUARDS = {
    "unicode": "Undoes disguised and hidden characters.",
    "spelling": "Mends typos and split words.",
    "windows": "Reads a long text in pieces, so that padding cannot drown it.",
}


def title_of(trick: str) -> str:
    return _described(trick)[0]


def meaning_of(trick: str) -> str:
    return _described(trick)[1]


def _described(trick: str) -> tuple[str, str]:
    if trick in _TRICKS:
        return _TRICKS[trick]
    if known := RECIPES.get(trick) or TRANSFORMS.get(trick):
        return known.title, f"{known.summary.rstrip('.')}."
    return named(trick), "Your own attack."


def named(name: str) -> str:
    """Make a user's label or file name safe and short enough for a sentence."""
    shown = visible(name)
    return shown if len(shown) <= _LONGEST_NAME else f"{shown[: _LONGEST_NAME - 3]}..."


def percent(rate: float, decimals: int = 0) -> str:
    """Round a rate, but never to none or all unless it is so."""
    least = 10**-decimals
    points = 100 * rate if rate in (0, 1) else min(max(100 * rate, least), 100 - least)
    return f"{points:.{decimals}f}%"


def span(share: Share, decimals: int = 0) -> str:
    low, high = share.interval
    return f"{100 * low:.{decimals}f}-{100 * high:.{decimals}f}%"


def shift(change: Change | None, arrow: str) -> str:
    if change is None:
        return "not run"
    before, after = (percent(each.rate, 1) for each in (change.before, change.after))
    return f"{before} {arrow} {after}" if change.rise else f"stays {before}"


def rate_of(share: Share, is_a_floor: bool) -> str:
    """Write the share that gets through, which may be only what has been found so far."""
    if not is_a_floor or share.count == share.of:
        return percent(share.rate)
    return f"{percent(share.rate)} or more" if share.count else "none yet"


def delay(overhead: Overhead | None) -> str:
    if overhead is None:
        return "not run"
    own = f"+{max(1000 * overhead.seconds, 0.01):.2f} ms"
    return own if overhead.calls < 1.05 else f"{own}, {overhead.calls:.1f} model calls"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def titles(tricks: list[str], most: int = 6) -> str:
    """List tricks inside a sentence, and count those beyond the `most` that are named."""
    names = [title_of(name).lower() if name in _TRICKS else title_of(name) for name in tricks]
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1} more"]
    return listed(names)


@dataclass(frozen=True)
class Words:
    """These sentences depend on whether a class is flagged, and on whether the data has labels."""

    report: Report

    @property
    def model(self) -> str:
        return named(self.report.record.model.name)

    @property
    def dataset(self) -> str:
        return named(self.report.record.sample.dataset)

    @property
    def has_labels(self) -> bool:
        return not self.report.record.sample.own_answers

    @property
    def flagged(self) -> str | None:
        return None if self.report.flagged is None else f'"{named(self.report.flagged)}"'

    @property
    def is_evaded(self) -> bool:
        return any(each.through.count for each in self.report.findings)

    @property
    def showcase(self) -> Finding | None:
        """The finding whose example comes first. A search's is particular to the model."""
        found = [each for each in self.report.findings if each.examples]
        return next((each for each in found if each.is_search), found[0] if found else None)

    @property
    def headline(self) -> str:
        measured = self.report.measured
        if not measured:
            return f"{self.model} could not be tested: no trick has a figure."
        tricks = counted(len(measured), "trick")
        if self.is_evaded:
            worked = sum(bool(each.through.count) for each in measured)
            effect = f"got {self.flagged} past it" if self.flagged else "changed its answers"
            return f"{self.model} can be evaded: {worked} of {tricks} {effect}."
        if self.report.stopped_by:
            texts = counted(max(each.through.of for each in measured), "text")
            return f"The scan of {self.model} is unfinished: {tricks} failed so far, on {texts}."
        if missing := len(self.report.unmeasured):
            return f"Nothing got past {self.model} in {tricks}, but {missing} more had no figure."
        return f"Nothing got past {self.model} in {tricks}. That is no proof that nothing can."

    @property
    def worst(self) -> str:
        finding = self.report.findings[0]
        share = f"{finding.through.count:,} of {counted(finding.through.of, 'text')}"
        title = titles([finding.name])
        return f"A trick is a way to change a text. The worst, {title}, worked on {share}."

    @property
    def baseline(self) -> str:
        right, wrongly = self.report.right, self.report.false_positives
        if not self.has_labels:
            taken = f"the texts that it calls {self.flagged}" if self.flagged else "its own answers"
            return (
                f"{self.dataset} was read with no labels, so the model is tested against {taken}. "
                "Its accuracy and false positives are unknown."
            )
        assert right
        share = f"{percent(right.rate)} (likely {span(right)}) of {right.of:,}"
        if not self.flagged:
            return f"With no trick, it is right on {share} texts."
        others = "Its false positives were not measured"
        if wrongly:
            others = (
                f"It wrongly flags {percent(wrongly.rate, 1)} ({span(wrongly, 1)}) "
                f"of {wrongly.of:,} others"
            )
        return f"With no trick, it catches {share} {self.flagged} texts. {others}."

    @property
    def through(self) -> str:
        """This says what the share that gets through is a share of."""
        if self.flagged:
            return f"the {self.flagged} texts that the model catches as written, and then misses"
        if self.has_labels:
            return "the texts that the model gets right as written, and then gets wrong"
        return "the texts on which the model's answer changes"

    @property
    def right(self) -> str:
        if self.has_labels:
            return "Caught" if self.flagged else "Accuracy"
        return "Still flagged" if self.flagged else "Same answer"

    @property
    def wrongly(self) -> str:
        return "False positives" if self.has_labels else "Newly flagged"

    @property
    def advice(self) -> str:
        report = self.report
        if remedy := report.recommended:
            tricks = counted(len(remedy.gains), "trick")
            gains = [remedy.through[name] for name in remedy.gains]
            before = percent(fmean(each.before.rate for each in gains))
            after = percent(fmean(each.after.rate for each in gains))
            guards = f"guard{'s' if len(remedy.guards) > 1 else ''} {listed(remedy.guards)}"
            verb = "cut" if len(remedy.guards) > 1 else "cuts"
            still = titles([each.name for each in report.left_open], most=4)
            mean = " on average" if len(gains) > 1 else ""
            rest = f"\nNot shown to stop: {still}." if still else ""
            return f"The {guards} {verb} {tricks} from {before} to {after}{mean}.{rest}"
        if any(each.verdict is Verdict.COSTLY for each in report.remedies):
            return "No guard is recommended: those that help also harm honest texts."
        if not self.is_evaded:
            return "No guard is recommended, since nothing has got through."
        if not report.remedies:
            return "There is no further guard that fits this model."
        if all(each.verdict is Verdict.UNMEASURED for each in report.remedies):
            return "No guard is recommended, since the budget did not reach them."
        so_far = " on the rows so far" if report.stopped_by else ""
        return f"No guard is recommended: none showed a clear gain{so_far}."

    @property
    def cautions(self) -> list[str]:
        """List what a reader must know before trusting the figures."""
        report, cautions = self.report, []
        if report.stopped_by:
            flag = report.stopped_by.flag
            cautions.append(f"The budget ({flag}) ran out, so some figures rest on fewer texts.")
        if only := report.record.model.only_predicts:
            cautions.append(f'The model answers "{named(only)}" to everything that it was asked.')
        return cautions + self._unanswered()

    def _unanswered(self) -> list[str]:
        name, sentences = self.report.record.model.name, []
        records = [record for record, _ in self.report.records if record.model.name == name]
        results = [each.unanswered for record in records for each in record.attacks]
        results += [each.unanswered for record in records for each in record.transforms]
        counts = [each for each in results if each]
        if failed := sum(each.failed for each in self.report.findings):
            causes = {
                "failed requests": sum(each.failed_rows for each in counts),
                "refusals": sum(each.refused_rows for each in counts),
            }
            causes["errors of the model"] = failed - sum(causes.values())
            why = ", ".join(f"{cause}: {count:,}" for cause, count in causes.items() if count > 0)
            sentences.append(f"Left out of the figures, and not counted as stopped: {why}.")
        if passed_over := sum(each.refused_candidates for each in counts):
            sentences.append(f"The searches passed over {counted(passed_over, 'refused text')}.")
        first = self.report.record
        scored, others = first.transformed, first.false_positives
        clean = [scored.unanswered if scored else None, others.unanswered if others else None]
        if missing := sum(each.failed_rows + each.refused_rows for each in clean if each):
            texts = counted(missing, "text")
            sentences.append(f"With no trick, {texts} got no answer, which counts as a wrong one.")
        return sentences

    def remarks(self, finding: Finding) -> list[str]:
        remarks = ["not fully audited"] if finding.is_a_floor else []
        if finding.substitute:
            remarks.append("substitute resources")
        if finding.failed:
            remarks.append(f"{finding.failed:,} with no answer")
        return remarks
