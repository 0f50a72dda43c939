"""An `AttackSetup` names one attack and how to build it. It can be sent to a worker."""

from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from textattack import Attack
from textattack.shared import utils

from ta_defense.attacks import attack_settings, attack_title, build_attack, is_substitute
from ta_defense.attacks.bounds import bounded
from ta_defense.attacks.catalog import find_recipe
from ta_defense.attacks.files import AttackFile, names_a_file
from ta_defense.attacks.sentence_check import SentenceCheck
from ta_defense.attacks.trial import propose_once
from ta_defense.search.attack_threats import parts_of
from ta_defense.support.errors import InputError
from ta_defense.support.patching import replaced
from ta_defense.support.protected import protect_setting
from ta_defense.victims.base import Victim
from ta_defense.victims.decisions import Decision
from ta_defense.victims.wrapper import VictimWrapper
from ta_defense.wrappers.shared import SynonymEmbedding, rough_sentence_encoder


@dataclass(frozen=True)
class AttackSetup:
    name: str
    resources: str
    device: torch.device
    perturb: str | None = None
    """The side of a pair that may change. Single texts have none."""
    query_budget: int | None = None
    max_words_changed: float | None = None
    rough_checks: bool = False
    """Whether checks of meaning may take a rough first look. They let the same texts by."""
    protect: tuple[str, ...] = ()
    max_edits: int | None = None
    file: AttackFile | None = None
    """The user's file that defines the attack, if it is not in the catalogue."""

    @classmethod
    def of(cls, asked: str, *arguments: Any, **options: Any) -> Self:
        """Set up an attack from its name, or from the path of its file."""
        setup = cls(asked, *arguments, **options)
        if names_a_file(asked):
            return replace(setup, name=attack_title(asked), file=AttackFile.read(asked))
        return setup

    @property
    def loads_its_own_models(self) -> bool:
        """Whether each `Attack` that is built may hold helper models that no other shares."""
        return bool(self.file or find_recipe(self.name).needs)

    @property
    def has_helpers(self) -> bool:
        """Whether the attack may run a model beside the victim, which takes seconds to load."""
        if self.loads_its_own_models:
            return True
        recipe = find_recipe(self.name)
        return recipe.masked_model or recipe.sentence_threshold is not None

    def build(self, victim: Victim) -> Attack:
        attack = build_attack(
            self.file or self.name,
            VictimWrapper(victim),
            self.resources,
            perturb=self.perturb or "both",
            score_shift=victim.decision.score_shift,
            protect=self.protect,
            max_edits=self.max_edits,
        )
        if not attack.is_black_box and victim.differentiable is None:
            raise InputError(
                f"{attack_title(self.name)} cannot run: it needs gradients, which only a "
                "PyTorch network in a folder gives. Choose another attack."
            )
        if self.rough_checks:
            for check in attack.constraints:
                if isinstance(check, SentenceCheck):
                    check.rough = rough_sentence_encoder(self.resources, str(self.device))
        return bounded(attack, self.query_budget, self.max_words_changed)

    def check(self, victim: Victim) -> bool:
        """Refuse an attack that cannot run on the victim, and return whether it is a substitute."""
        with replaced(utils, "device", self.device):
            if self.file is None:
                if self.loads_its_own_models:
                    self.build(victim)
                return is_substitute(self.name, self.resources)
            attack = self.build(victim)
            try:
                if attack.is_black_box:  # Otherwise it may ask a model of pairs about one text.
                    propose_once(attack)
            except Exception as error:
                raise self.file.not_working(error) from error
        return self.resources == "portable" and _reads_the_profile(attack)

    def settings(self, decision: Decision) -> dict[str, str | float]:
        """Return what a record says of the attack, so that like is compared with like."""
        chosen = {
            "perturb": self.perturb,
            "score_shift": decision.score_shift,
            "query_budget": self.query_budget,
            "max_words_changed": self.max_words_changed,
            "protect": protect_setting(self.protect),
        }
        given = {name: value for name, value in chosen.items() if value}
        if self.file:
            return {"file_digest": self.file.digest, **given}
        return attack_settings(self.name, self.resources, self.max_edits) | given


def _reads_the_profile(attack: Attack) -> bool:
    """Return whether a file's attack has our synonyms or sentence encoder, from `build_attack`."""
    parts = parts_of(attack)
    synonyms = any(isinstance(getattr(p, "embedding", None), SynonymEmbedding) for p in parts)
    return synonyms or any(isinstance(each, SentenceCheck) for each in attack.constraints)
