"""RanMASK (Zeng et al., Computational Linguistics 2023) masks words in training and inference."""

from collections.abc import Sequence
from typing import ClassVar

from ta_defense.defenses.base import Defense
from ta_defense.guards.base import Guard
from ta_defense.guards.ranmask import MaskingSettings, RandomMasking


class RanMask(MaskingSettings, Defense):
    """This defense trains through the guard `ranmask`, which the model then keeps."""

    fits_multi_label: ClassVar[bool] = True

    def inference_guards(self) -> Sequence[Guard]:
        return [RandomMasking(share=self.share, copies=self.copies)]
