"""A folder with an ONNX graph is a victim, which answers as its PyTorch model does."""

import json
import os
import shutil
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from scipy.special import expit
from support import evaluated, log_of, write_csv

import ta_defense
from ta_defense import InputError, Predictor
from ta_defense.victims.folder_spec import FolderSpec
from ta_defense.victims.kinds import find_victims

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
TEXTS = ["the film was great", "", "the plot was aw\u200bful", "so dull " * 300, "a great cast"]


@pytest.fixture(scope="module")
def exported(runs, tmp_path_factory):
    """This is laid out as on the Hub, with the graph in `onnx/` and its weights beside it."""
    folder, network = tmp_path_factory.mktemp("graph"), Predictor(runs["bert"])
    network.model.config.save_pretrained(folder)
    network.tokenizer.save_pretrained(folder)
    batch = dict(network.tokenizer(["a b c", "a"], padding=True, return_tensors="pt"))
    names = ["input_ids", "attention_mask", "token_type_ids"]
    (file := folder / "onnx/model.onnx").parent.mkdir()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.model.eval(),
            tuple(batch[name] for name in names),
            file,
            input_names=names,
            output_names=["logits"],
            dynamic_axes={name: {0: "batch", 1: "length"} for name in names},
            dynamo=False,
        )
    onnx.save(onnx.load(file), file, save_as_external_data=True, location="model.onnx_data")
    return folder


def test_a_graph_gives_its_networks_logits_and_falls_to_the_same_attacks(
    cli, runs, exported, easy_file
):
    expected = Predictor(runs["bert"]).logits(TEXTS)
    np.testing.assert_allclose(Predictor(exported).logits(TEXTS), expected, atol=1e-4)
    plain = shutil.copytree(runs["bert"], "plain", ignore=shutil.ignore_patterns("run.json"))
    arguments = ["--dataset", easy_file, "--attacks", "deepwordbug", "-n", 4, "--no-audit"]
    ours, theirs = (log_of(row) for row in evaluated(cli, exported, plain, *arguments))
    assert [line["verdict"] for line in ours] == [line["verdict"] for line in theirs]


def test_a_quantised_graph_answers_a_text_as_it_does_alone(exported):
    from onnxruntime.quantization import quantize_dynamic

    folder = Path(shutil.copytree(exported, "small"))
    quantize_dynamic(folder / "onnx/model.onnx", file := folder / "onnx/model_quantized.onnx")
    texts = ["the film was great", "the plot was awful"]
    alone = [Predictor(file).logits([text])[0] for text in texts]
    np.testing.assert_array_equal(Predictor(file).logits(texts), alone)
    assert not np.array_equal(Predictor(folder).logits(texts), alone)


@pytest.mark.parametrize("ending", ["Identity", "Sigmoid"])
def test_a_multi_label_graph_may_give_logits_or_probabilities(runs, exported, ending):
    folder = Path(shutil.copytree(exported, "labels"))
    model = onnx.load(file := folder / "onnx/model.onnx")
    model.graph.node.append(onnx.helper.make_node(ending, ["logits"], ["scores"]))
    model.graph.output[0].name = "scores"
    onnx.save(model, file)
    expected = expit(Predictor(runs["bert"]).logits(TEXTS[:3]))
    config = json.loads((folder / "config.json").read_text())
    config["problem_type"] = "multi_label_classification"
    config["label_thresholds"] = {"good": float(expected[[0, 2], 1].mean())}
    (folder / "config.json").write_text(json.dumps(config))
    np.testing.assert_allclose(Predictor(folder).probabilities(TEXTS[:3]), expected, atol=1e-4)
    rows = [(TEXTS[0], 0, 1), (TEXTS[2], 1, 0)]
    data = write_csv(Path("x.csv"), ["text", "bad", "good"], rows)
    (row,) = ta_defense.evaluate(folder, "deepwordbug", dataset=data, flagged="good", audit=False)
    assert (row["clean_accuracy"], row["false_positive_rate"]) == (1, 0)


def test_a_folder_with_pytorch_weights_means_those(runs, exported):
    both = Path(shutil.copytree(runs["bert"], "both"))
    shutil.copytree(exported / "onnx", both / "onnx")
    folder, graph = find_victims([both, both / "onnx/model.onnx"])
    assert isinstance(folder, FolderSpec) and graph.name == "both/model.onnx"


def test_guards_in_the_config_are_applied_and_join_new_ones(runs, exported):
    folder = Path(shutil.copytree(exported, "shipped"))
    config = json.loads((folder / "config.json").read_text()) | {"guards": [{"name": "unicode"}]}
    (folder / "config.json").write_text(json.dumps(config))
    disguised, plain = ["the plot was \uff41wful"], ["the plot was awful"]
    bare = Predictor(exported)
    assert not np.allclose(bare.logits(disguised), bare.logits(plain), atol=0.01)
    np.testing.assert_allclose(Predictor(folder).logits(disguised), bare.logits(plain))

    run = ta_defense.guard(folder, "windows", flagged="bad", out="guarded")
    shutil.rmtree(folder)
    network = Predictor(runs["bert"], guards=Predictor(run).guards)
    assert [guard.name for guard in network.guards] == ["unicode", "windows"]
    np.testing.assert_allclose(Predictor(run).logits(TEXTS), network.logits(TEXTS), atol=1e-4)


def test_a_folder_that_is_not_whole_is_refused(cli, exported):
    assert "no PyTorch weights" in cli("train", "--recipe", "normal", "--model", exported).stderr
    folder = Path(shutil.copytree(exported, "broken"))
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"id2label": dict(enumerate("abc"))}))
    with pytest.raises(InputError, match="3 labels"):
        Predictor(folder)
    (folder / "onnx/model.onnx").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(InputError, match="not a whole ONNX graph"):
        Predictor(folder)
    (folder / "config.json").unlink()
    with pytest.raises(InputError, match=r"no config\.json"):
        Predictor(folder)
