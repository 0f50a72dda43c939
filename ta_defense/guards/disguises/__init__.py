"""Each module undoes one kind of disguise, with the standard library and two tables of data."""

from ta_defense.guards.disguises.accents import without_false_accents
from ta_defense.guards.disguises.direction import in_shown_order
from ta_defense.guards.disguises.hidden import with_hidden_text
from ta_defense.guards.disguises.invisible import without_invisibles
from ta_defense.guards.disguises.leetspeak import without_leetspeak
from ta_defense.guards.disguises.look_alikes import without_look_alikes
from ta_defense.guards.disguises.spacing import with_letters_joined
from ta_defense.guards.disguises.styles import in_plain_letters

# Undoing one disguise can show another. The bound keeps the time linear.
_MOST_PASSES = 8


def undisguised(text: str, *, decodes: bool = True) -> str:
    """Return the text as its reader gets it. Hidden text is removed unless this `decodes`."""
    for _ in range(_MOST_PASSES):
        earlier = text
        if not (text.isascii() and text.isprintable()):
            text = in_shown_order(with_hidden_text(text, decodes))
            text = without_invisibles(in_plain_letters(text))
            text = without_false_accents(without_look_alikes(text))
        text = without_leetspeak(with_letters_joined(text))
        if text == earlier:
            break
    return text
