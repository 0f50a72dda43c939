"""Guards that a user names are made ready for one victim."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ta_defense.data.examples import ModelInput
from ta_defense.guards.base import Guard, GuardContext, fitted_guards
from ta_defense.guards.choosing import chosen_guards, with_flagged
from ta_defense.guards.registry import build_guard, is_built_in
from ta_defense.guards.storage import StoredGuard, resolve_guards
from ta_defense.victims.spec import VictimSpec

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase


def guards_for(
    spec: VictimSpec,
    guards: str | Sequence[str | Guard],
    *,
    flagged: str | None = None,
    texts: Sequence[ModelInput] = (),
    tokenizer: "PreTrainedTokenizerBase | None" = None,
) -> tuple[Guard, ...]:
    """Return the named guards, fitted, in working order with those that the victim has.

    Args:
        guards: names such as `"unicode,spelling"`, or a list of names and `Guard` objects.
        flagged: the victim's own name for the class that an attacker would disguise.
        texts: honest texts, whose words `spelling` learns. Keep out those that will be attacked.
        tokenizer: the victim's, for a user's guard that needs one to rewrite `texts`.
    """
    chosen = [with_flagged(guard, flagged) for guard in chosen_guards(guards, {})]
    stored = spec.stored_guards()
    together = resolve_guards(stored, [_with_stored_settings(each, stored) for each in chosen])
    return fitted_guards(together, texts, GuardContext(tokenizer))


def _with_stored_settings(guard: Guard, stored: list[StoredGuard]) -> Guard:
    """Fill the settings that were not given from the stored guard of the same name, if any."""
    earlier = next((each.settings for each in stored if each.name == guard.name), None)
    if earlier is None or not is_built_in(guard):
        return guard
    kept = {key: value for key, value in earlier.items() if key not in guard.learned}
    return build_guard(guard.name, kept | guard.model_dump(exclude_unset=True))
