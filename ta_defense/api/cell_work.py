"""One cell of a suite: what is left of it, and doing that."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ta_defense.api.evaluate import evaluate
from ta_defense.api.train import resolved_recipe, train
from ta_defense.data.challenges import locate_challenge
from ta_defense.data.loading import load_dataset
from ta_defense.digests import digest_of
from ta_defense.errors import InputError, TaDefenseError
from ta_defense.files import write_whole
from ta_defense.inference.run_folder import RECIPE_FILE, RUN_FILE, is_run, read_run
from ta_defense.recipe import Recipe
from ta_defense.record import Origin, read_record, write_record
from ta_defense.resources import active_profile
from ta_defense.suite import Cell, Evaluation
from ta_defense.summaries import is_void


@dataclass
class CellWork:
    """A hidden file among the records names the run and the records of each finished evaluation.

    So a cell stays done where the records are kept and the run folder is not.
    """

    suite: str
    cell: Cell
    recipe: Recipe
    run: Path
    out: Path
    resources: str | None

    def status(self) -> str:
        if is_run(self.run):
            self._check_run()
        if all(map(self._records, self.cell.evaluations)):
            return "already done"
        return "to evaluate" if is_run(self.run) else "to train"

    def finish(self, running: dict[str, Any], spreading: dict[str, Any]) -> None:
        cell = self.cell
        left = [each for each in cell.evaluations if not self._records(each)]
        for challenge in filter(None, (each.challenge for each in left)):
            locate_challenge(challenge)  # Now, and not after hours of training.
        if not is_run(self.run):
            named = running | {key: getattr(cell, key) for key in ("model", "dataset", "seed")}
            train(cell.recipe, out=self.run, settings=cell.settings, resume=True, **named)
        for each in (each for each in cell.evaluations if not self._records(each)):
            options = each.model_dump() | running | spreading
            rows = evaluate(self.run, out=self.out, **options)
            if broken := [row["attack"] for row in rows if is_void(row)]:
                raise TaDefenseError(f"{broken[0]} raised an error on every example. See its log.")
            names = dict.fromkeys(Path(row["record"]).name for row in rows)
            for path in (self.out / name for name in names):
                origin = Origin(suite=self.suite, cell=cell.name)
                write_record(path, read_record(path).model_copy(update={"origin": origin}))
            write_whole(self._receipt(each), "\n".join([self._run_digest(), *names, ""]))

    def all_records(self) -> list[Path]:
        return [record for each in self.cell.evaluations for record in self._records(each)]

    def _run_digest(self) -> str:
        return hashlib.sha256((self.run / RUN_FILE).read_bytes()).hexdigest()

    def _receipt(self, evaluation: Evaluation) -> Path:
        trained = self.recipe.model_dump(exclude={"description"}, exclude_defaults=True)
        asked = evaluation.model_dump(exclude_defaults=True)
        digest = digest_of(trained, asked, active_profile(self.resources))
        return self.out / f".{self.cell.name}-{digest[:10]}.done"

    def _records(self, evaluation: Evaluation) -> list[Path]:
        if not self.out.is_dir() or not (receipt := self._receipt(evaluation)).is_file():
            return []
        run, _, names = receipt.read_text(encoding="utf-8").partition("\n")
        records = [self.out / name for name in names.split()]
        same_run = not is_run(self.run) or run == self._run_digest()
        return records if same_run and all(map(Path.is_file, records)) else []

    def _check_run(self) -> None:
        stored = resolved_recipe(self.run / RECIPE_FILE, None, None, None, {})
        ours, theirs = (r.model_dump(exclude={"description"}) for r in (self.recipe, stored))
        # A run's recipe has its defenses' defaults filled in.
        filled = {k: stored.defenses.get(k, {}) | v for k, v in self.recipe.defenses.items()}
        run = read_run(self.run)
        if ours | {"defenses": filled} != theirs or (
            Path(run.data.source).is_absolute()
            and load_dataset(self.recipe.dataset).fingerprint() != run.data.fingerprint
        ):
            raise InputError(f"{self.run} was trained with other settings or data. Move it away.")
