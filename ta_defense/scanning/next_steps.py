"""Choose what to do after a scan, and write each step as a command that runs as it is printed."""

import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from ta_defense.certificates.words import has_chinese
from ta_defense.data.split_names import LONE_SPLIT
from ta_defense.data.splits import partition
from ta_defense.evaluation.jobs import DatasetJob
from ta_defense.evaluation.samples import Sample
from ta_defense.models.interface import family_of
from ta_defense.scanning.candidates import Candidates
from ta_defense.scanning.changes import is_unseen
from ta_defense.scanning.report import Report, Step
from ta_defense.schemas.plan import EvalPlan, flag_of, option_of
from ta_defense.support.errors import InputError
from ta_defense.support.files import safe_name
from ta_defense.support.text import listed
from ta_defense.threats.named import NEIGHBOURS, SOURCES, SYNONYMS, TYPOS
from ta_defense.victims.folder_spec import FolderSpec
from ta_defense.victims.local.onnx_spec import OnnxSpec
from ta_defense.victims.one_label import OneLabel
from ta_defense.victims.python_specs import FileSpec
from ta_defense.victims.spec import VictimSpec

_READING = ("text_columns", "label_column", "encoding", "no_header", "task", "label_map")
_THREAT_OF = {"deepwordbug": TYPOS, "pruthi": TYPOS, "pwws": SYNONYMS, "textfooler": NEIGHBOURS}
# Word sums need data: fitted to 1,200 rows of MR, they certified almost nothing.
_FEWEST_ROWS_TO_CERTIFY = 3000


@dataclass(frozen=True)
class Asked:
    """This is the scan as the user asked for it."""

    models: Sequence[str | None]
    """The path or name of each model. An object from Python has none."""
    plan: EvalPlan
    """Only the options that the user gave are set."""
    no_labels: bool
    out: Path

    def scan(self, models: Sequence[str | None], out: Path) -> str | None:
        given = [name for name in EvalPlan.model_fields if name in self.plan.model_fields_set]
        options = _options(self.plan, [name for name in given if name != "out"])
        if self.no_labels:
            options.append("--no-labels")
        return _command("scan", *map(_as_argument, models), *options, "--out", str(out))


@dataclass(frozen=True)
class Adviser:
    """An adviser knows how one scanned model was named and read."""

    asked: Asked
    model: str | None
    sample: Sample
    candidates: Candidates

    @property
    def spec(self) -> VictimSpec:
        return self.candidates.spec

    @property
    def job(self) -> DatasetJob:
        return self.candidates.job

    def steps(self, report: Report, records: Path) -> list[Step]:
        """List the steps, of which the summary shows the first few."""
        steps = [*self._guarding(report)]
        if report.stopped_by:
            again = self.asked.scan(self.asked.models, self.asked.out)
            steps.append(Step("For firmer figures, let this scan go on", again))
        needs_training = any(each.is_search and each.examples for each in report.left_open)
        if needs_training and not report.record.sample.own_answers:
            steps.append(self._training(report) or self._saving_examples(records))
        return steps

    def _guarding(self, report: Report) -> Iterator[Step]:
        if not (remedy := report.recommended):
            return
        run = self._new_path("guarded", Path("runs"))
        options = ["--with", ",".join(remedy.guards)]
        learns = "spelling" in remedy.guards
        # Such a model may not say what its classes are, and then the data does.
        needs_classes = isinstance(self.spec, FileSpec | OnnxSpec) and self._can_train_on_data()
        reads_data = needs_classes or (learns and self.candidates.learns_from_dataset)
        if (flagged := self.candidates.flagged) is not None and remedy.guards != ("spelling",):
            # `guard` takes a name that both the model and the data have for the data's.
            is_shared = reads_data and flagged in self.job.dataset.labels
            options += ["--flagged", str(report.flagged) if is_shared else flagged]
        if reads_data:
            options += self._data_options()
        command = _command("guard", _as_argument(self.model), *options, "--out", str(run))
        yield Step(f"Put {listed(remedy.guards)} in front of the model", command)
        if not command:
            return
        asked = self.asked
        if needs_classes and not learns and self.job.sample.split == LONE_SPLIT:
            # A run is otherwise scanned on the tenth of its data that it holds out.
            asked = replace(asked, plan=asked.plan.model_copy(update={"split": LONE_SPLIT}))
        yield Step("Then scan the guarded model", asked.scan([str(run)], asked.out / run.name))

    def _can_train_on_data(self) -> bool:
        try:
            partition(self.job.dataset)
        except InputError:
            return False
        return not self.job.sample.own_answers

    def _training(self, report: Report) -> Step | None:
        # Training needs a model and data that are both multi-label, or both not.
        if isinstance(self.job.victim, OneLabel) != self.sample.is_multi_label:
            return None
        if not isinstance(self.spec, FolderSpec) or not self._can_train_on_data():
            return None
        guards = report.recommended.guards if report.recommended else ()
        if threat := self._threat_to_certify(report):
            recipe, ending, settings = "certified", "certified", ["--set", f"threat={threat}"]
            purpose = f"Certify it against {listed(threat.split('+'))}"
        else:
            recipe, ending, settings = "harden", "hardened", []
            purpose = "Train it against the searches that still get through"
        options = ["--recipe", "+".join([*guards, recipe]), *settings, "--model", self.model]
        options += self._data_options()
        uses_flagged = not threat or any(name != "spelling" for name in guards)
        if report.flagged is not None and uses_flagged:
            options += ["--flagged", "1" if self.sample.named_by_flag else report.flagged]
        run = self._new_path(ending, Path("runs"))
        command = _command("train", *options, "--out", str(run))
        return Step(f"{purpose} (not measured here)", command)

    def _threat_to_certify(self, report: Report) -> str:
        """Name the threats of the open searches, if `certified` suits better than `harden`.

        It does on a transformer, where `harden` has shown little gain, if the data is enough.
        """
        victim, data = self.job.victim, self.job.dataset
        if family_of(victim.model) != "transformer" or victim.word_sums:
            return ""
        if isinstance(victim, OneLabel) or len(data.text_columns) > 1:
            return ""
        rows = partition(data).rows(data, "train")[1]
        if sum(not has_chinese(row.texts[0]) for row in rows) < _FEWEST_ROWS_TO_CERTIFY:
            return ""
        needed = {_THREAT_OF.get(each.name) for each in report.left_open}
        return "+".join(source for source in SOURCES if source in needed)

    def _saving_examples(self, records: Path) -> Step:
        file = self._new_path("evasions", self.asked.out, ".csv")
        purpose = "Save the texts that got through, to train the model on (not measured here)"
        return Step(purpose, _command("examples", _as_argument(str(records)), "--out", str(file)))

    def _data_options(self) -> list[str]:
        plan, run = self.asked.plan, self.spec.run
        if plan.dataset is None and run and run.data:
            own = {"label_map": run.data.label_map or None, **run.data.reading}
            plan = EvalPlan.of(dataset=self.job.dataset.source, **own)
        return _options(plan, ("dataset", *_READING))

    def _new_path(self, ending: str, folder: Path, suffix: str = "") -> Path:
        stem = f"{safe_name(Path(self.spec.name).stem)[-40:].strip('-') or 'model'}-{ending}"
        names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        return next(path for name in names if not (path := folder / f"{name}{suffix}").exists())


def _options(plan: EvalPlan, names: Iterable[str]) -> list[str]:
    """Write these fields of a plan as the command line takes them, but for their defaults."""
    words: list[str] = []
    for name in names:
        value, option, flag = getattr(plan, name), option_of(name), flag_of(name)
        if value == EvalPlan.model_fields[name].default:
            continue
        if option.parse is bool:
            words.append(flag)
        elif option.parse is dict:
            words += [flag, ",".join(map("=".join, value.items()))]
        elif option.parse is list:
            words += [word for item in value for word in (flag, str(item))]
        else:
            words += [flag, str(value).removesuffix(".0") if option.parse is float else str(value)]
    return words


def _as_argument(path: str | None) -> str | None:
    return f"./{path}" if path and path.startswith("-") else path


def _command(*words: str | None) -> str | None:
    """Join the words for a shell. There is no command if a word, such as the model, is unknown."""
    known = [word for word in words if word is not None]
    return " ".join(["ta-defense", *map(_quoted, known)]) if len(known) == len(words) else None


def _quoted(word: str) -> str:
    if not any(map(is_unseen, word)):
        return shlex.quote(word)
    # In $'...' the shell reads escapes, so no control character needs to be printed.
    kept = (
        chr(byte) if 32 <= byte < 127 and chr(byte) not in "\\'!" else f"\\{byte:03o}"
        for byte in os.fsencode(word)
    )
    return f"$'{''.join(kept)}'"
