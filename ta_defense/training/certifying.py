"""The recipe `certified` fits word sums beside a trained classifier, and chooses their trade."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ta_defense.attacks.threat_lists import changes_of
from ta_defense.certificates.fitting import fitted_sums
from ta_defense.certificates.lexicon import Lexicon
from ta_defense.certificates.packing import packed
from ta_defense.certificates.trade import Point, chosen_point, curve_of, lowered_by
from ta_defense.certificates.vocabulary import features_of, vocabulary_of
from ta_defense.data.examples import Example
from ta_defense.guards.certified import Certificate, Certified, certifier_of
from ta_defense.inference.predictor import Predictor
from ta_defense.inference.run_folder import CERTIFICATE_FILE
from ta_defense.resources import word_vectors
from ta_defense.support.progress import say
from ta_defense.threats.named import NamedThreat
from ta_defense.training.combining import attach_guards
from ta_defense.training.lineage import Lineage
from ta_defense.training.plan import Plan, Rows

CURVE_FILE = "certificate.png"


def network_plan(plan: Plan) -> Plan:
    """Return the plan of the network alone, which is trained as if there were no sums."""
    return replace(plan, guards=plan.guards[1:]) if certifier_of(plan.guards) else plan


def with_vectors_of_sums(lineage: Lineage, plan: Plan) -> Lineage:
    """Note that the sums start from substitute word vectors, if they do."""
    vectors = word_vectors(plan.resources)
    return replace(lineage, substitute_vectors=vectors.name) if vectors.substitute else lineage


def certify(plan: Plan, rows: Rows, predictor: Predictor, folder: Path) -> None:
    """Give the predictor's model its word sums, and write their report and curve in `folder`."""
    guard = certifier_of(plan.guards)
    assert guard is not None
    say(f"Fitting word sums against {guard.threat}")
    changes = changes_of(NamedThreat.parse(guard.threat), plan.resources)
    (texts, labels), (held_texts, held_labels) = map(_columns, (rows.train, rows.validation))
    vectors = word_vectors(plan.resources)
    vocabulary = vocabulary_of(texts, vectors.words)
    lexicon = Lexicon(list(vocabulary), reads_typos=changes.typos)
    features, classes = features_of(vocabulary, vectors), len(predictor.labels)
    fits = list(fitted_sums(texts, labels, classes, lexicon, changes, features))

    network_logits = predictor.logits(held_texts)
    points = [
        point
        for number, sums in enumerate(fits)
        for point in curve_of(number, sums, held_texts, np.array(held_labels), network_logits)
    ]
    chosen = chosen_point(points, guard.max_clean_drop / 100)
    tables = packed(lowered_by(fits[chosen.fit], chosen))
    attach_guards(predictor.model, [guard.model_copy(update={"tables": tables})])
    _report(guard, points, chosen, folder)


def report_test(
    predictor: Predictor, examples: Sequence[Example], predicted: list[int], folder: Path
) -> None:
    """Add the figures of the test rows, which were given these classes, to the report."""
    texts, labels = _columns(examples)
    guard = certifier_of(predictor.guards)
    assert guard is not None
    answers = guard.certificates(texts, predicted, predictor.labels)
    rows = list(zip(answers, (predictor.labels[i] for i in labels), strict=True))
    figures = _figures(rows)
    figures["classes"] = {
        name: _figures(own)
        for name in predictor.labels
        if (own := [row for row in rows if row[1] == name])
    }
    report = json.loads((folder / CERTIFICATE_FILE).read_bytes())
    _write(report | {"test": figures}, folder)
    weakest = min(figures["classes"], key=lambda n: figures["classes"][n]["certified_accuracy"])
    say(
        f"On test, {figures['certified_accuracy']:.1%} of rows are certified and right, and "
        f"{figures['classes'][weakest]['certified_accuracy']:.1%} in the weakest class, {weakest}."
    )
    if figures["certified_share"]:
        say(
            f"{figures['certified_share']:.1%} get a certificate, and "
            f"{figures['accuracy_among_certified']:.1%} of those are right."
        )


def _columns(examples: Sequence[Example]) -> tuple[list[str], list[int]]:
    return [each.texts[0] for each in examples], [int(each.label) for each in examples]


def _figures(rows: Sequence[tuple[Certificate, str]]) -> dict[str, Any]:
    certified = [answer.label == label for answer, label in rows if answer.certified]
    return {
        "n": len(rows),
        "clean_accuracy": sum(answer.label == label for answer, label in rows) / len(rows),
        "certified_accuracy": sum(certified) / len(rows),
        "certified_share": len(certified) / len(rows),
        "accuracy_among_certified": sum(certified) / len(certified) if certified else None,
    }


def _report(guard: Certified, points: Sequence[Point], chosen: Point, folder: Path) -> None:
    from ta_defense.training.trade_plot import draw_trade  # Other recipes need no Matplotlib.

    def shown(point: Point) -> dict[str, float]:
        return {"clean_accuracy": point.clean, "certified_accuracy": point.certified}

    network = chosen.clean + chosen.drop
    frontier: list[Point] = []
    for point in sorted(points, key=lambda each: (-each.clean, -each.certified)):
        if not frontier or point.certified > frontier[-1].certified:
            frontier.append(point)
    validation = shown(chosen) | {"network_accuracy": network, "curve": list(map(shown, frontier))}
    settings = {"threat": guard.threat, "max_clean_drop": guard.max_clean_drop}
    _write(settings | {"validation": validation}, folder)
    draw_trade(frontier, chosen, guard.threat, guard.max_clean_drop, folder / CURVE_FILE)
    say(
        f"On validation, accuracy goes from {network:.1%} to {chosen.clean:.1%}, and "
        f"{chosen.certified:.1%} is certified. {CURVE_FILE} shows the other trades."
    )
    if not chosen.certified:
        say("Warning: no validation row is certified. Raise max_clean_drop, or narrow the threat.")


def _write(report: dict[str, Any], folder: Path) -> None:
    (folder / CERTIFICATE_FILE).write_text(json.dumps(report, indent=1), encoding="utf-8")
