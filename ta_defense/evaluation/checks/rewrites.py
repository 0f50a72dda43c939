"""This step makes one transform's texts. It asks no victim."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import asdict, dataclass, replace

import torch

from ta_defense.data.examples import Example
from ta_defense.evaluation.journal import Line
from ta_defense.evaluation.runner import JournalledStep, Runner
from ta_defense.support.errors import TaDefenseError
from ta_defense.transforms.applying import Variant, variant_of
from ta_defense.transforms.catalog import TRANSFORMS
from ta_defense.transforms.source import Helpers
from ta_defense.transforms.tasks import TransformTask
from ta_defense.victims.base import Traits, Victim

Rewrite = tuple[Example, Variant | None]
"""An example and its variant, which is None if the transform leaves it as it was."""


@dataclass(frozen=True)
class RewriteStep(JournalledStep[Example, Rewrite]):
    name: str
    task: TransformTask
    seed: int
    helpers: Helpers
    protect: tuple[str, ...] = ()

    def run(
        self, items: Sequence[Example], load_victim: Callable[[], Victim], device: torch.device
    ) -> Generator[Rewrite, None, None]:
        helpers = replace(self.helpers, device=str(device))
        for example in items:
            yield (
                example,
                variant_of(example, self.name, self.task, self.seed, helpers, self.protect),
            )

    def failed(self, item: Example, error: str) -> Rewrite:
        # To leave the row out would give this model other texts than the rest.
        raise TaDefenseError(f"{self.name} failed on row {item.id}: {error}. Use fewer workers.")

    def largest_shard(self, traits: Traits) -> int:
        return 64 if TRANSFORMS[self.name].helper else 1024

    def line(self, result: Rewrite) -> Line:
        example, variant = result
        return {
            "attack": self.name,
            "id": example.id,
            "original": example.texts,
            "label": example.label,
            "variant": variant and asdict(variant),
            "error": None,
        }

    def variants(self, runner: Runner, rows: Sequence[Example]) -> list[Variant | None]:
        """Return each row's variant, reusing those that an interrupted evaluation made."""
        key = self._key(runner)
        made = dict(map(_from_line, runner.journal.interrupted(key)))
        made.update(runner.run(self, [row for row in rows if row not in made], key))
        return [made[row] for row in rows]

    def made_before(self, runner: Runner, rows: Sequence[Example]) -> list[Variant | None]:
        """Read the variants back from the journal, as those of all transforms would fill memory."""
        made = dict(map(_from_line, runner.journal.noted(self._key(runner))))
        return [made[row] for row in rows]

    def _key(self, runner: Runner) -> str:
        return runner.key("rewrites", asdict(self))


def _from_line(line: Line) -> Rewrite:
    example = Example(line["id"], tuple(line["original"]), line["label"])
    if (fields := line["variant"]) is None:
        return example, None
    return example, Variant(tuple(fields["texts"]), tuple(fields["labels"]), fields["meaning"])
