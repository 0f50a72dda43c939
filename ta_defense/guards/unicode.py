"""The guard `unicode` undoes the disguises that change a text's characters and not its words."""

from typing import ClassVar, Literal

from ta_defense.data.examples import ModelInput, model_input, sides_of
from ta_defense.guards.base import GuardContext, rewrite_inputs
from ta_defense.guards.disguises import undisguised
from ta_defense.guards.disguises.hidden import hides_text
from ta_defense.guards.readings import ReadingGuard


class Unicode(ReadingGuard):
    """This guard gives the model a text as its reader gets it."""

    name: ClassVar[str] = "unicode"

    hidden: Literal["decode", "remove"] = "decode"
    """What becomes of hidden text. A language model reads it, and a person does not."""

    def rewrite(self, text: str, context: GuardContext) -> str:
        return undisguised(text, decodes=self.hidden == "decode")

    def reads_both_ways(self, text: ModelInput) -> bool:
        """Say whether an input is also read without its hidden text, which may be padding."""
        is_wary = self.flagged is not None and self.hidden == "decode"
        return is_wary and any(map(hides_text, sides_of(text)))

    def readings(self, text: ModelInput, context: GuardContext) -> list[ModelInput]:
        readings = rewrite_inputs([self], [text], context)
        if self.reads_both_ways(text):
            visible = [undisguised(side, decodes=False) for side in sides_of(text)]
            readings.append(model_input(visible))
        return readings
