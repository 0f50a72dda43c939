"""The engine runs TextAttack's own attacks on many examples at once, with verdicts in float32."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial

from textattack import Attack
from textattack.attack_results import FailedAttackResult, SuccessfulAttackResult
from textattack.shared import AttackedText, utils

from ta_defense.attacks.changes import texts_of
from ta_defense.attacks.protection import keeps_every_span
from ta_defense.attacks.word_cache import caching_words
from ta_defense.data.examples import Example
from ta_defense.search.attack_setup import AttackSetup
from ta_defense.search.audit import audit
from ta_defense.search.long_texts import on_the_part_read
from ta_defense.search.outcomes import Outcome, attacked_text, share_changed
from ta_defense.search.refusals import PassingOver, counting_refusals
from ta_defense.search.stand_in import StandIn
from ta_defense.search.untried import proposes_a_change
from ta_defense.speed.scheduler import interleaved
from ta_defense.speed.seeding import example_seed, seeded
from ta_defense.support.errors import row_error
from ta_defense.support.patching import replaced
from ta_defense.victims.base import Victim

# This many searches fill a batch. More would hold more memory, and lose more to an interruption.
_IN_FLIGHT = {"cpu": 24, "cuda": 128}
# Each candidate of a search is a copy of the text, so longer texts than this get fewer searches.
_CHARACTERS_IN_FLIGHT = 250
# Each search has an `Attack` to itself, so those that may load large models get few.
_IN_FLIGHT_WITH_MODELS = 4
# TextAttack's own marker may occur in a text. Unicode keeps these two for such private use.
BETWEEN_TEXTS = "\ufdd0\ufdd1\ufdd0"


def attack_examples(
    setup: AttackSetup,
    victim: Victim,
    examples: Sequence[Example],
    seed: int,
    in_flight: int | None = None,
    idle: list[Attack] | None = None,
) -> Generator[Outcome, None, None]:
    """Yield each example's outcome as it ends. An error on one example is that one's outcome.

    The attacks that are built stay in `idle`, for the next call with this setup and victim.
    """
    return _run(_Searcher.attack, setup, victim, examples, seed, in_flight, idle)


def audit_examples(
    setup: AttackSetup,
    victim: Victim,
    survivors: Sequence[Example],
    seed: int,
    references: Sequence[Example] = (),
    idle: list[Attack] | None = None,
) -> Generator[Outcome, None, None]:
    """Yield each survivor's audit as it ends. A stand-in model is fitted to `references`."""
    work = partial(_Searcher.audit, stand_in=_fitted(tuple(references)))
    return _run(work, setup, victim, survivors, seed, None, idle)


@lru_cache(1)
def _fitted(references: tuple[Example, ...]) -> StandIn:
    return StandIn(references)


def _run(
    work: Callable[["_Searcher", int, Example], Outcome],
    setup: AttackSetup,
    victim: Victim,
    examples: Sequence[Example],
    seed: int,
    in_flight: int | None,
    idle: list[Attack] | None,
) -> Generator[Outcome, None, None]:
    with (
        seeded(0),
        replaced(utils, "device", setup.device),
        replaced(AttackedText, "SPLIT_TOKEN", BETWEEN_TEXTS),
        caching_words(),
    ):
        searcher = _Searcher(setup, victim, [] if idle is None else idle)
        works = (
            partial(work, searcher, example_seed(seed, setup.name, example.id), example)
            for example in examples
        )
        yield from interleaved(works, in_flight or _in_flight(victim, setup, examples))


def _in_flight(victim: Victim, setup: AttackSetup, examples: Sequence[Example]) -> int:
    """Choose how many examples are searched at once."""
    if not victim.traits.batchable:
        return 1
    most = _IN_FLIGHT.get(setup.device.type, _IN_FLIGHT["cpu"])
    if setup.loads_its_own_models:
        most = _IN_FLIGHT_WITH_MODELS
    characters = sum(len(text) for example in examples for text in example.texts)
    return max(2, min(most, most * _CHARACTERS_IN_FLIGHT * len(examples) // max(characters, 1)))


class _Searcher:
    """A searcher lends each example in flight an `Attack`, which holds the state of one search."""

    def __init__(self, setup: AttackSetup, victim: Victim, idle: list[Attack]) -> None:
        victim = PassingOver(victim) if victim.traits.remote else victim
        self._setup, self._victim, self._idle = setup, victim, idle
        if not idle:  # An attack that cannot be built is no example's fault, so it raises here.
            idle.append(setup.build(victim))

    def attack(self, seed: int, example: Example) -> Outcome:
        outcome = counting_refusals(partial(self._whole, self._attack, seed, example), example)
        if outcome.error or outcome.perturbed not in (None, example.texts):
            return outcome
        try:
            with self._borrowed(self._victim) as attack:
                return replace(outcome, untried=not proposes_a_change(attack, example))
        except Exception as error:
            return Outcome(example, "error", outcome.before, error=row_error(error))

    def audit(self, seed: int, example: Example, stand_in: StandIn) -> Outcome:
        work = partial(self._audit, stand_in)
        return counting_refusals(partial(self._whole, work, seed, example), example)

    def _whole(
        self, work: Callable[[int, Victim, Example], Outcome], seed: int, example: Example
    ) -> Outcome:
        """Run a search, and discard its text if a protected span is broken in it.

        Some searches join candidates with no second check, and a user's may skip constraints.
        """
        outcome = on_the_part_read(partial(work, seed), self._victim, example)
        texts = outcome.perturbed or example.texts
        if keeps_every_span(example.texts, texts, self._setup.protect):
            return outcome
        undone = replace(outcome, perturbed=example.texts, after=outcome.before)
        return replace(undone, verdict="survived", words_changed=None, stage=None)

    def _attack(self, seed: int, victim: Victim, example: Example) -> Outcome:
        before = None
        try:
            utils.set_seed(seed)
            before = victim.prediction(example.input)
            if victim.labels and before != example.label:
                return Outcome(example, "misclassified", before)
            outcome, agreed = self._search(victim, example, before, seed)
            # A randomised model disagrees by its draws, which the same seed would only repeat.
            if victim.is_reduced and not agreed and not victim.traits.randomised:
                outcome, _ = self._search(victim.in_float32(), example, before, seed)
            return outcome
        except Exception as error:
            return Outcome(example, "error", before, error=row_error(error))

    def _audit(self, stand_in: StandIn, seed: int, victim: Victim, example: Example) -> Outcome:
        try:
            with self._borrowed(victim) as attack:
                return audit(attack, victim, example, seed, stand_in)
        except Exception as error:
            return Outcome(example, "error", None, error=row_error(error))

    def _search(
        self, victim: Victim, example: Example, before: float, seed: int
    ) -> tuple[Outcome, bool]:
        """Return the outcome by the victim's own verdict, and whether the search agreed with it."""
        original = attacked_text(example)
        with self._borrowed(victim) as attack:
            utils.set_seed(seed)
            result = attack.attack(original, example.label)
            budget = attack.goal_function.query_budget
        final = result.perturbed_result.attacked_text
        after = victim.prediction(final.tokenizer_input)
        broken = victim.decision.differs(before, after) and final.text != original.text
        outcome = Outcome(
            example,
            "broken" if broken else "survived",
            before,
            after,
            texts_of(final),
            queries=max(result.num_queries, 1),
            words_changed=share_changed(original.words, final.words) if broken else None,
            cut_short=not broken and result.num_queries >= budget,
        )
        return outcome, isinstance(result, SuccessfulAttackResult if broken else FailedAttackResult)

    @contextmanager
    def _borrowed(self, victim: Victim) -> Iterator[Attack]:
        # A long text's victim, or a float32 copy, serves one example, so its attack is not kept.
        idle = self._idle if victim is self._victim else []
        attack = idle.pop() if idle else self._setup.build(victim)
        try:
            yield attack
        finally:
            attack.clear_cache()
            idle.append(attack)
