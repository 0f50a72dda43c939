"""`scan` finds how a model is evaded and what guards would win back, and writes a page."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ta_defense.api.evaluate import checked_plan
from ta_defense.attacks import require_attacks, resolve_attacks
from ta_defense.data.examples import Dataset
from ta_defense.data.loading import load_dataset
from ta_defense.data.unlabelled import Unlabelled, has_no_labels, read_unlabelled
from ta_defense.records.summaries import summaries
from ta_defense.resources import active_profile
from ta_defense.schemas.plan import EvalPlan, flag_of
from ta_defense.support.budget import Budget
from ta_defense.support.errors import InputError, unknown
from ta_defense.support.files import require_folder, write_whole
from ta_defense.support.patching import collector_paused
from ta_defense.support.progress import say
from ta_defense.transforms.catalog import EVASIONS
from ta_defense.victims.kinds import find_victims
from ta_defense.victims.spec import VictimSpec

if TYPE_CHECKING:
    from ta_defense.scanning.report import Report

OUT, PAGE = Path("scan"), "scan.html"
MINUTES, ROWS = 10, 200
SEARCHES = ("padding", "deepwordbug", "pwws")
SHARED_OPTIONS = (
    *("dataset", "flagged", "false_positive_rate", "threshold", "protect", "max_queries"),
    *("text_columns", "label_column", "encoding", "no_header", "task", "label_map"),
    *("split", "seed", "audit", "perturb", "max_words_changed", "device", "resources"),
)
"""These options of `eval` mean the same in a scan."""
_OPTIONS = (*SHARED_OPTIONS, "minutes", "n", "attacks", "out")


def scan(models: object, *, no_labels: bool = False, **options: Any) -> list[dict[str, Any]]:
    """Scan one model or a list, write `scan.html` in `out`, and return what `scan --json` prints.

    The rows are those of `evaluate`: each model's own, and then those of `MODEL+GUARD`. The options
    are `scan`'s, such as `dataset`, `flagged`, `minutes` (10), `n` (200) and `out` (`./scan`).
    """
    reports, page = scan_reports(models, no_labels=no_labels, **options)
    say(f"Wrote {page}, which quotes your texts.")
    return rows_of(reports)


def rows_of(reports: list["Report"]) -> list[dict[str, Any]]:
    written = (each for report in reports for each in report.records)
    return [row | {"record": str(path)} for record, path in written for row in summaries(record)]


def scan_reports(models: object, *, no_labels: bool, **options: Any) -> tuple[list["Report"], Path]:
    """Scan the models, and return their reports with the path of the page."""
    if strays := [name for name in options if name not in _OPTIONS]:
        raise unknown("option", strays[0], _OPTIONS)
    given = checked_plan(**options)
    out = given.out if "out" in given.model_fields_set else OUT
    plan = given.model_copy(update={"n": given.n or ROWS, "out": out / "records"})
    budget = Budget.of(plan.minutes or MINUTES, plan.max_queries)
    require_folder(plan.out)
    searches, rewrites = resolve_attacks(plan.attacks or SEARCHES)
    resources = active_profile(plan.resources)
    require_attacks(searches, resources)
    named = list(models) if isinstance(models, list | tuple) else [models]
    if not named:
        raise InputError("Name a model to scan.")
    specs, as_typed = _found(named)
    data = _data(plan, no_labels)

    with collector_paused():  # These import TextAttack, which takes seconds.
        from ta_defense.evaluation.evaluating import Evaluation
        from ta_defense.models.loading import pick_device
        from ta_defense.scanning.next_steps import Asked
        from ta_defense.scanning.page import page_of
        from ta_defense.scanning.running import scan_all

    device = pick_device(plan.device)
    evaluation = Evaluation(plan, searches, rewrites or EVASIONS, resources, device)
    asked = Asked(as_typed, given, no_labels, out)
    reports = []
    for report in scan_all(specs, data, evaluation, asked, budget):
        reports.append(report)
        write_whole(out / PAGE, page_of(reports))  # A later model's fault must not cost this page.
    return reports, out / PAGE


def _data(plan: EvalPlan, no_labels: bool) -> Dataset | Unlabelled | None:
    if no_labels and (plan.dataset is None or not Path(plan.dataset).is_file()):
        raise InputError("--no-labels needs a file of texts. Give one with --dataset.")
    if plan.dataset is None:
        return None
    path = Path(plan.dataset)
    if not no_labels:
        try:
            return load_dataset(plan.dataset, **plan.reading)
        except InputError:
            if not has_no_labels(path, plan.reading):
                raise
        say(f"Found no labels in {path.name}. If a column has them, name it with --label-column.")
    for name in ("false_positive_rate", "label_map", "label_column", "split"):
        if getattr(plan, name):
            raise InputError(
                f"{flag_of(name)} is for labelled data, and {path.name} is read with "
                "no labels. Leave it out."
            )
    return read_unlabelled(path, plan.reading)


def _found(named: list[object]) -> tuple[list[VictimSpec], list[str | None]]:
    """Find the models, each with what the user called it, for the commands to run next."""
    each_alone = [find_victims([model])[0] for model in named]
    specs = find_victims(each_alone)  # This drops repeats, and tells namesakes apart.
    given = (
        named[[replace(each, name=spec.name) for each in each_alone].index(spec)] for spec in specs
    )
    return specs, [str(model) if isinstance(model, str | Path) else None for model in given]
