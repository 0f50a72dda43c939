"""Guards can stand in front of any victim, with nothing written to disk."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from ta_defense.data.examples import ModelInput
from ta_defense.guards.base import Classify, Guard, GuardContext, guarded, guarded_mean
from ta_defense.guards.certified import certifier_of
from ta_defense.guards.keys import guarded_keys, once_each
from ta_defense.guards.plugins import full_name
from ta_defense.guards.registry import is_built_in, reads_all
from ta_defense.guards.storage import StoredGuard, checked_guards, merged_guards, resolve_guards
from ta_defense.support.digests import digest_of
from ta_defense.victims.base import Traits, Victim
from ta_defense.victims.outputs import as_logits, from_logits
from ta_defense.victims.spec import VictimSpec

if TYPE_CHECKING:
    import torch

    from ta_defense.victims.descriptions import Server


class GuardedVictim(Victim):
    """This victim is another one behind guards. It gives the same kind of outputs as that one.

    The inner victim charges the budget, so each reading that reaches it is one query.
    """

    inner: Victim
    guards: tuple[Guard, ...]

    def __init__(self, inner: Victim, guards: Sequence[Guard]) -> None:
        if isinstance(inner, GuardedVictim):
            guards = merged_guards(inner.guards, guards)
            inner = inner.inner
        for guard in guards:
            guard.check_labels(inner.labels)
        self.inner, self.guards = inner, tuple(guards)
        self.labels, self.decision = inner.labels, inner.decision
        self.thresholds, self.labels_by_place = inner.thresholds, inner.labels_by_place
        self.model, self.tokenizer = inner.model, inner.tokenizer
        certifier = certifier_of(guards)
        self.word_sums = certifier.word_sums if certifier else None
        self.traits = traits_behind(guards, inner.traits)
        # In float32, a probability could cross a threshold that it only just reaches.
        self._context = GuardContext(
            inner.tokenizer,
            labels=inner.labels,
            multi_label=bool(inner.traits.multi_label),
            dtype=np.float64,
        )
        # The audit asks for some texts' keys and then for their logits. This context hands the
        # rewrites from the one call to the other. It saves time, and changes no answer.
        self._after_keys = self._context

    def scores(self, texts: Sequence[ModelInput]) -> np.ndarray:
        return self._guarded_scores(self._asking_once(self._logits_by(self.inner.rows)), texts)

    def verdict_scores(self, texts: Sequence[ModelInput]) -> np.ndarray:
        return self._guarded_scores(self._logits_by(self.inner.verdict_scores), texts)

    def search_scores(self, texts: Sequence[ModelInput]) -> np.ndarray:
        if self.inner.traits.randomised:
            return self.scores(texts)
        # The inner victim may remember these, and many of an attack's texts are one to it.
        return self._guarded_scores(self._asking_once(self.inner.search_logits), texts)

    def search_logits(self, texts: Sequence[ModelInput]) -> np.ndarray:
        classify = self._asking_once(self.inner.search_logits)
        context, self._after_keys = self._after_keys, self._context
        return guarded_mean(self.guards, classify, context)(texts)

    def input_keys(self, texts: Sequence[ModelInput]) -> Sequence[Hashable]:
        self._after_keys = replace(self._context, rewritten={})
        return guarded_keys(self.guards, self.inner.input_keys, self._after_keys)(texts)

    def _guarded_scores(self, classify: Classify, texts: Sequence[ModelInput]) -> np.ndarray:
        logits = guarded(self.guards, classify, self._context)(texts)
        return from_logits(logits, self.traits.outputs, self.traits.multi_label)

    def _logits_by(self, scores: Callable[[Sequence[ModelInput]], np.ndarray]) -> Classify:
        return lambda texts: as_logits(scores(texts), self.traits.outputs, self.traits.multi_label)

    def _asking_once(self, classify: Classify) -> Classify:
        if self.inner.traits.randomised:
            return classify
        return lambda texts: np.array(once_each(classify, texts))


@dataclass(frozen=True, kw_only=True)
class GuardedSpec(VictimSpec):
    """This loads the victim of another spec, and puts guards in front of it."""

    inner: VictimSpec
    guards: tuple[Guard, ...] = field(compare=False)
    guards_digest: str

    @classmethod
    def around(cls, spec: VictimSpec, guards: Sequence[Guard], name: str) -> VictimSpec:
        """Put fitted guards around a victim. Each stands in for one of its name that is there."""
        guards = checked_guards(guards)
        run = spec.run and spec.run.around([guard.name for guard in guards])
        digest = guards_digest(guards)
        return cls(name=name, run=run, inner=spec, guards=guards, guards_digest=digest)

    def create(self, device: "torch.device") -> Victim:
        return self.create_guarded(device, ())

    def create_guarded(self, device: "torch.device", guards: Sequence[Guard]) -> Victim:
        inner = replace(self.inner, loading=self.loading)
        return inner.create_guarded(device, merged_guards(self.guards, guards))

    def stored_guards(self) -> list[StoredGuard]:
        return list(map(StoredGuard.of, resolve_guards(self.inner.stored_guards(), self.guards)))

    def code(self) -> bytes:
        return self.inner.code() + self.guards_digest.encode()

    def files(self) -> list[Path]:
        return self.inner.files()

    def moved_to(self, folder: Path) -> Self:
        return replace(self, inner=self.inner.moved_to(folder))

    def files_digest(self, victim: Victim) -> str:
        bare = victim.inner if isinstance(victim, GuardedVictim) else victim
        return digest_of(self.inner.files_digest(bare), self.guards_digest)

    @property
    def server(self) -> "Server | None":
        return self.inner.server

    @property
    def run_folder(self) -> Path:
        return self.inner.run_folder


def traits_behind(guards: Sequence[Guard], traits: Traits) -> Traits:
    """Return the traits that a victim has once these guards stand in front of it."""
    return replace(
        traits,
        randomised=traits.randomised or any(guard.randomised for guard in guards),
        transparent=traits.transparent and all(map(is_built_in, guards)),
        reads_all=traits.reads_all or reads_all(guards),
    )


def guards_digest(guards: Sequence[Guard]) -> str:
    return digest_of([(full_name(type(each)), StoredGuard.of(each).settings) for each in guards])
