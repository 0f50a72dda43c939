"""Write a report as a short summary for a terminal."""

from collections.abc import Iterator, Sequence

from ta_defense.scanning.changes import Kind, Piece, compared
from ta_defense.scanning.report import Finding, Report, Verdict
from ta_defense.scanning.wording import (
    Words,
    counted,
    delay,
    percent,
    rate_of,
    shift,
    span,
    title_of,
    titles,
)
from ta_defense.support.text import listed

_REWRITES_SHOWN, _STEPS_SHOWN = 3, 2
_EXAMPLE_WIDTH = 88


def summary_of(report: Report) -> str:
    words = Words(report)
    lines = [words.headline, words.baseline, *words.cautions]
    if report.record.model.has_substitute_vectors:
        lines.append("The model's word vectors are a substitute for GloVe.")
    lines += ["", *_findings(report, words), *_example(words.showcase)]
    lines += ["", *_remedies(report, words), "", words.advice]
    for step in report.steps[:_STEPS_SHOWN]:
        lines.append(f"{step.purpose}:\n  {step.command}" if step.command else f"{step.purpose}.")
    return "\n".join(lines)


def _findings(report: Report, words: Words) -> Iterator[str]:
    """Show every search, and the worst rewrites."""
    rest = [each for each in report.measured if not each.is_search][_REWRITES_SHOWN:]
    rows = [_row(each, words) for each in report.measured if each not in rest]
    if rest:
        rates = dict.fromkeys(percent(each.through.rate) for each in (rest[-1], rest[0]))
        rows.append([counted(len(rest), "other disguise"), " to ".join(rates), "", ""])
    if rows:
        yield from _table([["Trick", "Gets through", "95% interval", "Texts"], *rows])
    for reason in dict.fromkeys(each.unmeasured for each in report.unmeasured):
        tricks = [each.name for each in report.unmeasured if each.unmeasured == reason]
        yield f"Not run, as {reason}: {titles(tricks)}."


def _row(finding: Finding, words: Words) -> list[str]:
    through = finding.through
    texts = ", ".join([f"{through.count:,} of {through.of:,}", *words.remarks(finding)])
    return [title_of(finding.name), rate_of(through, finding.is_a_floor), span(through), texts]


def _example(finding: Finding | None) -> Iterator[str]:
    if finding is None:
        return
    example = finding.examples[0]
    sides = zip(example.original, example.texts, strict=True)
    changed = compared(*next(side for side in sides if side[0] != side[1])).after
    yield f"For example: {_line(changed)}"


def _line(pieces: Sequence[Piece]) -> str:
    """Write changes in [brackets], and odd characters by their names or codes."""

    def written(piece: Piece) -> str:
        if piece.kind is Kind.FOREIGN:
            return piece.text.encode("unicode_escape").decode()
        if piece.kind is Kind.HIDDEN:
            return f"<hidden: {piece.text}>"
        return piece.text if piece.kind is Kind.PLAIN else f"<{piece.text}>"

    line = "".join(f"[{written(p)}]" if p.is_changed else written(p) for p in pieces)
    line = line.replace("][", "")
    start = max(0, min(line.find("[") - _EXAMPLE_WIDTH // 3, len(line) - _EXAMPLE_WIDTH))
    end = start + _EXAMPLE_WIDTH
    return ("..." if start else "") + line[start:end] + ("..." if end < len(line) else "")


def _remedies(report: Report, words: Words) -> Iterator[str]:
    has_others = report.false_positives is not None
    rows = [["Guard", "Result", words.right, words.wrongly if has_others else "", "Time per text"]]
    for remedy in report.remedies:
        result = str(remedy.verdict)
        if remedy.verdict is Verdict.HELPS:
            result = f"helps with {counted(len(remedy.gains), 'trick')}"
        if remedy.losses:
            result += f", worse on {len(remedy.losses)}"
        wrongly = shift(remedy.false_positives, "->") if has_others else ""
        rows.append(
            [remedy.name, result, shift(remedy.right, "->"), wrongly, delay(remedy.overhead)]
        )
    if report.remedies:
        yield from _table(rows)
    for reason in dict.fromkeys(report.left_out.values()):
        names = [name for name, each in report.left_out.items() if each == reason]
        yield f"Left out {listed(names)}: {reason}."


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width)
        yield "  ".join(cells).rstrip()
