"""The guard `unicode` undoes the disguises that change a text's characters and not its words."""

from typing import ClassVar, Literal

from ta_defense.guards.base import Guard, GuardContext
from ta_defense.guards.disguises import undisguised


class Unicode(Guard):
    """This guard gives the model a text as its reader gets it."""

    name: ClassVar[str] = "unicode"

    hidden: Literal["decode", "remove"] = "decode"
    """What becomes of hidden text. A language model reads it, and a person does not."""

    def rewrite(self, text: str, context: GuardContext) -> str:
        return undisguised(text, decodes=self.hidden == "decode")
