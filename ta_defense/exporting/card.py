"""An export's model card says what the model is, how to call it, and what was measured."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from ta_defense.exporting.for_transformers import needs_code
from ta_defense.guards.certified import certifier_of
from ta_defense.guards.storage import recipe_settings
from ta_defense.inference.predictor import Predictor, texts_per_input
from ta_defense.inference.run_folder import CERTIFICATE_FILE, Run
from ta_defense.leaderboard.boards import boards_of
from ta_defense.leaderboard.formats import render
from ta_defense.leaderboard.tables import markdown_text
from ta_defense.models.interface import labels_of, token_limit
from ta_defense.records.schema import Record, read_record
from ta_defense.support.errors import InputError
from ta_defense.support.progress import say
from ta_defense.victims.folder_spec import folder_digest
from ta_defense.victims.one_label import label_digest


@dataclass(frozen=True)
class Measured:
    """This holds the figures of one run."""

    tables: str
    """The leaderboard's tables of the run's records, in Markdown."""
    certified: dict[str, float]
    """The certificate's figures on the test rows."""

    @classmethod
    def of(
        cls, folder: Path, run: Run, results: Path, thresholds: Mapping[str, float]
    ) -> "Measured":
        records = list(_own_records(folder, results, thresholds))
        tables = render(boards_of(records), "md", False, 0, None) if records else ""
        report = folder / CERTIFICATE_FILE
        is_own = report.name in run.files and report.is_file()
        return cls(tables, json.loads(report.read_bytes()).get("test", {}) if is_own else {})


def _own_records(
    folder: Path, results: Path, thresholds: Mapping[str, float]
) -> Iterator[tuple[Record, Path]]:
    """Find the records of these very weights and guards, whatever the model was called."""
    whole = folder_digest(folder)
    identities = {whole, *(label_digest(whole, *each) for each in thresholds.items())}
    for file in [results] if results.is_file() else sorted(results.rglob("*.json")):
        try:
            record = read_record(file)
        except InputError:
            say(f"Note: the card leaves out {file}, which is no result record.")
            continue
        model = record.model
        if model.identity is None or model.identity.files not in identities:
            continue
        if record.sample.own_answers:
            say(f"Note: the card leaves out {file}, whose data has no labels.")
        elif model.threshold is None and model.calibration is None:
            yield record, file
        else:
            say(f"Note: the card leaves out {file}, whose threshold the export does not apply.")


def model_card(predictor: Predictor, run: Run, measured: Measured, format: str, check: str) -> str:
    """Return the text of the export's README.md."""
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["text"] = lambda value: markdown_text(str(value))
    return templates.get_template("card.md").render(
        run=run,
        format=format,
        check=check,
        measured=measured,
        head=predictor.head,
        labels=labels_of(predictor.model),
        guards={guard.name: recipe_settings(guard) for guard in predictor.guards},
        certifier=certifier_of(predictor.guards),
        takes_pairs=texts_per_input(predictor.model) == 2,
        token_limit=token_limit(predictor.tokenizer),
        needs_code=needs_code(predictor),
        version=version("ta-defense"),
    )
