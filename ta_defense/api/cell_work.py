"""`CellWork` finds what is left to do for one cell of a suite, and does it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ta_defense.api.cell_inputs import CellInputs
from ta_defense.api.evaluate import evaluate
from ta_defense.api.train import train
from ta_defense.attacks import resolve_attacks
from ta_defense.attacks.files import AttackFile, names_a_file
from ta_defense.data.challenges import locate_challenge
from ta_defense.data.loading import load_dataset
from ta_defense.inference.run_folder import RECIPE_FILE, RUN_FILE, is_run, read_run
from ta_defense.records.schema import Origin, read_record, write_record
from ta_defense.records.summaries import is_void
from ta_defense.resources import active_profile
from ta_defense.schemas.plan import Measurement
from ta_defense.schemas.recipe import NAMED_SECTIONS, WORD_FAMILIES, Recipe
from ta_defense.schemas.recipe_layers import read_layers, resolve
from ta_defense.schemas.suite import Cell
from ta_defense.support.digests import digest_of, file_digest
from ta_defense.support.errors import InputError, TaDefenseError
from ta_defense.support.files import write_whole
from ta_defense.transforms.catalog import TRANSFORMS
from ta_defense.transforms.tasks import task_of
from ta_defense.victims.folder_spec import folder_digest


@dataclass
class CellWork:
    """This trains and evaluates one cell, and writes a receipt for each finished evaluation.

    A receipt is a hidden file among the records, which names them and the run. So a cell stays done
    where the records are kept and the run folder is not, for as long as its data, its starting
    model and its challenges stay the same.
    """

    suite: str
    cell: Cell
    recipe: Recipe
    run: Path
    out: Path
    resources: str | None
    inputs: CellInputs

    def status(self) -> str:
        if is_run(self.run):
            self._check_run()
        if all(map(self._records, self.cell.evaluations)):
            return "already done"
        return "to evaluate" if is_run(self.run) else "to train"

    def finish(self, running: dict[str, Any], spreading: dict[str, Any]) -> None:
        cell = self.cell
        left = [each for each in cell.evaluations if not self._records(each)]
        for challenge in (name for each in left for name in each.challenges):
            locate_challenge(challenge)  # Now, and not after hours of training.
        if not is_run(self.run):
            self._check_transforms()
            named = running | {key: getattr(cell, key) for key in ("model", "dataset", "seed")}
            train(cell.recipe, out=self.run, settings=cell.settings, resume=True, **named)
        # A newly trained run outdates the records of an earlier one, so `left` may have grown.
        for each in (each for each in cell.evaluations if not self._records(each)):
            options = each.model_dump() | running | spreading
            digests = [file_digest(self.run / RUN_FILE), self.inputs.challenges(each)]
            rows = evaluate(self.run, out=self.out, **options)
            if broken := [row["attack"] for row in rows if is_void(row)]:
                raise TaDefenseError(f"{broken[0]} raised an error on every example. See its log.")
            names = dict.fromkeys(Path(row["record"]).name for row in rows)
            for path in (self.out / name for name in names):
                origin = Origin(suite=self.suite, cell=cell.name)
                write_record(path, read_record(path).model_copy(update={"origin": origin}))
            write_whole(
                self._receipt(each), "\n".join([" ".join(filter(None, digests)), *names, ""])
            )

    def all_records(self) -> list[Path]:
        return [record for each in self.cell.evaluations for record in self._records(each)]

    def _receipt(self, evaluation: Measurement) -> Path:
        trained = self.recipe.model_dump(exclude={"description"}, exclude_defaults=True)
        asked = evaluation.model_dump(exclude_defaults=True)
        attacks = resolve_attacks(evaluation.asked)[0] if evaluation.asked else []
        asked |= {name: AttackFile.read(name).digest for name in attacks if names_a_file(name)}
        digest = digest_of(trained, asked, active_profile(self.resources))
        return self.out / f".{self.cell.name}-{digest[:10]}.done"

    def _records(self, evaluation: Measurement) -> list[Path]:
        if not self.out.is_dir() or not (receipt := self._receipt(evaluation)).is_file():
            return []
        digests, _, names = receipt.read_text(encoding="utf-8").partition("\n")
        run, _, challenge = digests.partition(" ")
        records = [self.out / name for name in names.split()]
        if not records or not all(map(Path.is_file, records)):
            return []
        if is_run(self.run) and run != file_digest(self.run / RUN_FILE):
            return []
        if self.inputs.challenges(evaluation) not in (None, challenge):
            return []
        model = read_record(records[0]).model
        if is_run(self.run) and model.identity and model.identity.files != folder_digest(self.run):
            return []
        return records if self._has_same_inputs(model.trained_on, model.started_from) else []

    def _has_same_inputs(self, data: str | None, start: str | None) -> bool:
        """Compare the digests of what a run was trained from with what is on this machine now."""
        data_now, start_now = (
            self.inputs.data(self.recipe.dataset),
            self.inputs.start(self.recipe.model),
        )
        if data and data_now and not data_now.startswith(data):
            return False
        return start is None or start_now in (None, start)

    def _check_transforms(self) -> None:
        """Refuse, before any training, a transform that does not suit the cell's data."""
        asked = [each.asked for each in self.cell.evaluations if each.asked]
        names = [name for each in asked for name in resolve_attacks(each)[1] if name in TRANSFORMS]
        if not names:
            return
        data = load_dataset(self.recipe.dataset)
        task = task_of(data)
        for transform in (TRANSFORMS[name] for name in names):
            # A trained classifier keeps its own labels' names, which may yet tell the task.
            if self.recipe.model in WORD_FAMILIES or not transform.might_suit(task):
                transform.require_suited(task, data.name)

    def _check_run(self) -> None:
        """Refuse a run in this cell's folder that was trained otherwise than the cell says."""
        stored = resolve(read_layers(self.run / RECIPE_FILE))
        ours, theirs = (r.model_dump(exclude={"description"}) for r in (self.recipe, stored))
        # A run's recipe has the defaults of its defenses and guards filled in.
        for section in NAMED_SECTIONS:
            for name, settings in ours[section].items():
                ours[section][name] = theirs[section].get(name, {}) | settings
        same_guard_order = list(self.recipe.guards) == list(stored.guards)
        run = read_run(self.run)
        same_inputs = run.data and self._has_same_inputs(run.data.fingerprint, run.started_from)
        if ours != theirs or not same_guard_order or not same_inputs:
            raise InputError(f"{self.run} was trained with other settings or data. Move it away.")
