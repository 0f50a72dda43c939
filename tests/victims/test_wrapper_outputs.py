"""What a user's wrapper may return, and what is refused."""

from pathlib import Path

import numpy as np
import pytest
import torch

from ta_defense import InputError
from ta_defense.victims.outputs import as_rows
from ta_defense.victims.python_specs import FileSpec
from ta_defense.victims.spec import Loading

TEXTS = ["a long text", "so", "short", "the longest of them all"]
EXPECTED = [[1, len(text)] for text in TEXTS]
WRAPPER = """
import numpy, torch, transformers
from textattack.models.wrappers import ModelWrapper

class Lengths(ModelWrapper):
    def __call__(self, texts):
        rows = numpy.array([[1.0, len(text)] for text in texts])
        return {outputs}

model = Lengths()
"""


def victim_returning(outputs, probes=TEXTS, more=""):
    Path("own.py").write_text(WRAPPER.format(outputs=outputs) + more)
    return FileSpec(name="own", path=Path("own.py"), loading=Loading(tuple(probes))).load("cpu")


@pytest.mark.parametrize(
    "outputs",
    ["rows.squeeze()", "rows[:, None]", "list(torch.tensor(rows, requires_grad=True))"],
)
def test_any_layout_of_one_row_a_text_is_read(outputs):
    assert victim_returning(outputs).rows(TEXTS).tolist() == EXPECTED


@pytest.mark.parametrize("probes", [TEXTS, TEXTS[:1]])
@pytest.mark.parametrize(
    ("outputs", "complaint"),
    [
        ("rows.T", "one row for each text"),
        ("rows.T.squeeze()", "one row for each text"),
        ("rows[:1]", "one row for each text"),
        ("numpy.unique(rows, axis=0)", "one row for each text"),
        ("rows.ravel()", "one row for each text"),
        ("rows[:, :len(texts)]", "1 scores for a text alone, but 2 in a batch"),
        ("[{'label': 'a', 'score': 1}] * len(texts)", "not a table of numbers"),
        ("rows * numpy.nan", "NaN or infinite"),
        ("rows * numpy.inf", "NaN or infinite"),
    ],
)
def test_scores_of_another_shape_or_count_are_refused(outputs, complaint, probes):
    with pytest.raises(InputError, match=f"own.py: .*{complaint}"):
        victim_returning(outputs, probes)


def test_rows_in_another_order_are_refused():
    with pytest.raises(InputError, match="another order"):
        victim_returning("numpy.sort(rows, axis=0)")


def test_every_call_of_a_search_is_checked():
    victim = victim_returning("rows * (numpy.nan if 'odd' in texts else 1)")
    with pytest.raises(InputError, match="NaN"):
        victim.search_scores(["even", "odd"])


def test_the_logarithm_of_zero_is_a_score():
    assert as_rows([[0, -np.inf]], 1).tolist() == [[0, -np.inf]]


def test_a_wrapper_of_a_multi_label_model_must_choose_one_label():
    multi_label = (
        "model.model = torch.nn.Module()\n"
        "model.model.config = transformers.BertConfig(problem_type='multi_label_classification')"
    )
    with pytest.raises(InputError, match="multi-label"):
        victim_returning("rows", more=multi_label)
    assert victim_returning("rows / rows.sum(1, keepdims=True)", more=multi_label).labels


def test_a_wrappers_highest_score_is_its_class_unless_one_label_is_attacked():
    victim = victim_returning("numpy.stack([rows[:, 1] / 100, 1 / rows[:, 1] / 10], 1)")
    assert victim.predictions(TEXTS) == [0, 1, 0, 0]
    spec = FileSpec(name="own", path=Path("own.py"), loading=Loading(tuple(TEXTS), label="1"))
    assert spec.load("cpu").predictions(TEXTS) == [0, 0, 0, 0]


def test_scores_leave_their_device_before_they_become_float64():
    class WithoutFloat64(torch.Tensor):
        """Stands in for a tensor on Apple's MPS."""

        def double(self):
            raise TypeError("Cannot convert a MPS Tensor to float64")

        def cpu(self):
            return self.as_subclass(torch.Tensor)

    assert as_rows(torch.tensor([[1.0, 2.0]]).as_subclass(WithoutFloat64), 1).tolist() == [[1, 2]]
