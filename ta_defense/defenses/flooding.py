"""Flooding is from Ishida et al. (ICML 2020). Liu et al. (ACL 2022) use it as a defense."""

from typing import ClassVar

from pydantic import Field
from torch import Tensor

from ta_defense.defenses.base import Defense, Step
from ta_defense.defenses.label_smoothing import LabelSmoothing


class Flooding(Defense):
    """This defense climbs the loss whenever it is below `level`, which leads to flatter minima.

    Liu et al. also search for the level by how well gradients agree. Here it is a setting.
    """

    fits_multi_label: ClassVar[bool] = True
    loss_order: ClassVar[int] = -1

    level: float = Field(default=0.2, ge=0)

    def loss(self, step: Step, loss: Tensor) -> Tensor:
        return (loss - self.level).abs() + self.level

    def conflict_with(self, other: Defense) -> str | None:
        if isinstance(other, LabelSmoothing):
            return (
                "each keeps the loss from falling, and smoothing's floor would leave flooding "
                "nothing to do"
            )
        return None
