"""TextAttack is shown one label of a multi-label model, as a classifier of two classes."""

from scipy.special import logit
from torch import Tensor

from ta_defense.data.label_matching import two_classes
from ta_defense.data.label_views import label_index
from ta_defense.inference.predictor import Predictor
from ta_defense.models.heads import two_logit_tensor
from ta_defense.wrappers.classifier import ClassifierWrapper


class OneLabelWrapper(ClassifierWrapper):
    """The second of its two logits is the higher where the label passes its threshold."""

    def __init__(self, predictor: Predictor, label: str) -> None:
        super().__init__(predictor)
        self._index = label_index(label, predictor.labels, "This")
        label = predictor.labels[self._index]
        self.labels = two_classes(label)
        self._boundary = float(logit(predictor.thresholds[label]))

    def _class_logits(self, logits: Tensor) -> Tensor:
        return two_logit_tensor(logits[:, self._index] - self._boundary)
