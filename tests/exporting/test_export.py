"""Exported folders, opened by transformers and ONNX Runtime, against the runs they came from."""

import ast
import json
import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from support import write_csv

import ta_defense
from ta_defense import DPMWrapper, Predictor
from ta_defense.exporting import folder as exporting
from ta_defense.exporting import settings
from ta_defense.exporting.folder import WRITERS
from ta_defense.standalone.onnx_classifier import Classifier
from ta_defense.support.patching import replaced

STORED = Path(__file__).parents[1] / "stored"
HOSTILE = "<b>[x](y)</b> | `{{ 7*7 }}` \"'"
PAIR_MODES = ("interaction", "representation")
TEXTS = [
    "the film was wonderful",
    "the plot was dr\u0435\u0430dful",
    "the cast was supreb",
    "and " * 200 + "the ending was terrible",
    "[PAD] [END] \u00ff",
    "",
]


@pytest.fixture(scope="module", autouse=True)
def own_code_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        cache = str(tmp_path_factory.mktemp("modules"))
        patch.setattr(transformers.dynamic_module_utils, "HF_MODULES_CACHE", cache)
        yield


@pytest.fixture(scope="module")
def guarded(runs, easy_file, tmp_path_factory):
    """A transformer behind every guard that can be exported, with a record beside it."""
    root = tmp_path_factory.mktemp("guarded")
    inner = ta_defense.guard(
        runs["bert"], "unicode,spelling,windows", flagged="bad", out=root / "a"
    )
    run = ta_defense.train("certified", model=inner, dataset=easy_file, out=root / "proved")
    (row,) = ta_defense.evaluate(run, "deepwordbug", n=2, audit=False, out=root / "results")
    record = Path(row["record"])  # The attacks that do use substitutes are slow to load.
    record.write_text(record.read_text().replace('"substitute":false', '"substitute":true'))
    return run


@pytest.fixture(scope="module")
def exports(guarded):
    """These skip their own slow check, which .ci/check-install runs for transformers."""
    results = guarded.parent / "results"
    with replaced(exporting, "check_export", lambda *_: ""):
        return {
            format: ta_defense.export(guarded, format, out=guarded.parent / format, results=results)
            for format in WRITERS
        }


def bare_session(graph):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime.InferenceSession(graph)


def auto_classes(folder, **options):
    return (
        transformers.AutoModelForSequenceClassification.from_pretrained(folder, **options),
        transformers.AutoTokenizer.from_pretrained(folder, **options),
    )


def test_the_guards_change_the_answers_that_these_tests_compare(guarded):
    predictor = Predictor(guarded)
    assert predictor.predict(TEXTS[:4]) == ["good", "bad", "good", "bad"]
    assert not np.allclose(predictor.logits(TEXTS), predictor.network_logits(TEXTS), atol=0.1)


def test_the_pipeline_gives_the_runs_labels_and_certificates(guarded, exports):
    folder = str(exports["transformers"])
    classify = transformers.pipeline("text-classification", folder, trust_remote_code=True)
    for found, own in zip(
        classify(TEXTS, batch_size=4), ta_defense.predict(guarded, TEXTS), strict=True
    ):
        assert found.pop("score") == pytest.approx(own["probabilities"][own["label"]], abs=1e-4)
        assert found == {key: own[key] for key in ("label", "certified", "margin")}


def test_a_model_and_its_tokenizer_keep_the_guards_however_they_are_called(guarded, exports):
    opened = auto_classes(exports["transformers"], trust_remote_code=True)
    for each in opened:
        each.save_pretrained("again")
    for model, tokenizer in [opened, auto_classes("again", trust_remote_code=True)]:
        cut = {"padding": "max_length", "truncation": True, "max_length": 8}
        logits = model(**tokenizer(TEXTS, return_tensors="pt", **cut)).logits
        np.testing.assert_allclose(logits, Predictor(guarded).logits(TEXTS), atol=1e-4)
    with pytest.raises(ValueError, match="its own tokenizer"):
        model(**Predictor(guarded).tokenizer(TEXTS[:1], return_tensors="pt"))


def test_nothing_opens_the_network_without_its_guards(guarded, exports):
    for opener in (transformers.AutoModelForSequenceClassification, transformers.AutoTokenizer):
        with pytest.raises(ValueError, match="trust_remote_code"):
            opener.from_pretrained(exports["transformers"], trust_remote_code=False)
    (graph,) = exports["onnx"].glob("*.onnx")
    tokens = Predictor(guarded).tokenizer(TEXTS[:1], return_tensors="np")
    with pytest.raises(ValueError, match="classifier_py"):
        bare_session(graph).run(None, dict(tokens))


def test_the_onnx_classifier_answers_as_predict_does(guarded, exports):
    answers = Classifier(exports["onnx"]).predict(TEXTS)
    for found, own in zip(answers, ta_defense.predict(guarded, TEXTS), strict=True):
        assert found.pop("probabilities") == pytest.approx(own.pop("probabilities"), abs=1e-4)
        assert found | {"text": own["text"]} == own


@pytest.mark.parametrize("format", WRITERS)
def test_a_folder_names_what_it_needs_and_holds_no_data(guarded, exports, easy_file, format):
    files = [file for file in exports[format].rglob("*") if file.is_file()]
    assert not {".jsonl", ".digests", ".pyc"} & {file.suffix for file in files}
    assert len({file.stat().st_mode for file in files}) == 1  # A server's user can read them all.
    private = [str(guarded.parents[1]), sys.prefix, "the film was", str(easy_file)]
    for content in map(Path.read_bytes, files):
        assert not [text for text in private if text.encode() in content]
    trees = [ast.parse(file.read_bytes()) for file in files if file.suffix == ".py"]
    nodes = [node for tree in trees for node in tree.body]
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    names += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    required = re.findall(r"^[\w-]+", (exports[format] / "requirements.txt").read_text(), re.M)
    # Transformers itself requires the last two.
    provided = {*sys.stdlib_module_names, *required, "classifier_code", "safetensors", "yaml"}
    assert {name.partition(".")[0] for name in names} <= provided


def test_the_card_has_this_runs_figures_and_marks_substitutes(guarded, exports):
    card = (exports["onnx"] / "README.md").read_text()
    certified = json.loads((guarded / "certificate.json").read_text())["test"]["certified_accuracy"]
    assert f"{certified:.1%} are certified and right" in card
    assert "DeepWordBug\\*" in card and "On substitute resources" in card
    assert "not measured" not in card


def test_a_card_leaves_out_other_models_and_keeps_labels_as_text(cli, guarded, runs):
    rows = [
        (f"{n} a {word} film", label)
        for n in range(9)
        for word, label in [("fine", HOSTILE), ("dull", "no")]
    ]
    data = write_csv(Path("odd.csv"), ["text", "label"], rows)
    run = ta_defense.train(
        "normal", model="cnn", dataset=data, out="proved", settings={"epochs": 1}
    )
    shutil.copytree(guarded.parent / "results", "results")  # Their model has the same name.
    Path("empty").mkdir()
    assert cli("export", run, "--format", "onnx", "--out", "empty").stdout == "empty\n"
    card = Path("empty/README.md").read_text()
    assert "Under attack: not measured." in card and "substitute for GloVe" in card
    assert "<b>" not in card and "[x](y)" not in card and "{{ 7\\*7 }}" in card
    assert HOSTILE in Classifier("empty").labels
    feed = dict(Predictor(run).tokenizer(TEXTS[:1], return_tensors="np"))
    (logits,) = bare_session("empty/model.onnx").run(None, feed)
    np.testing.assert_allclose(logits, Predictor(run).logits(TEXTS[:1]), atol=1e-4)


def predictor_of(kind, runs, encoders):
    torch.manual_seed(0)
    if kind in runs:
        return Predictor(runs[kind])
    if kind in PAIR_MODES:
        wrapper = DPMWrapper.from_encoder(encoders["roberta"], 3, mode=kind)
        return Predictor(wrapper.model.eval(), wrapper.tokenizer)
    outputs = {"regression": 1, "multi_label_classification": 3}[kind]
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        encoders["distilbert"], problem_type=kind, num_labels=outputs
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoders["distilbert"])
    return Predictor(model, tokenizer, guards=[ta_defense.Windows()])


@pytest.mark.parametrize("format", WRITERS)
@pytest.mark.parametrize(
    "kind", ["lstm", "cnn", "bert", *PAIR_MODES, "regression", "multi_label_classification"]
)
def test_every_kind_of_network_gives_its_own_logits(runs, encoders, tmp_path, kind, format):
    predictor = predictor_of(kind, runs, encoders)
    inputs = list(zip(TEXTS, TEXTS[::-1], strict=True)) if kind in PAIR_MODES else TEXTS
    WRITERS[format](predictor, tmp_path)
    if format == "onnx":
        logits = Classifier(tmp_path).logits(inputs)
    else:
        model, tokenizer = auto_classes(tmp_path, trust_remote_code=kind != "bert")
        batch = tokenizer(inputs, padding=True, truncation=True, return_tensors="pt")
        logits = model(**batch).logits.detach()
    np.testing.assert_allclose(logits, predictor.logits(inputs), atol=1e-4)


def test_an_export_that_lost_a_guard_fails_its_check_and_leaves_nothing(cli, runs, monkeypatch):
    run, whole = (
        ta_defense.guard(runs["cnn"], "unicode,windows", out="run"),
        settings.classifier_config,
    )
    monkeypatch.setattr(
        settings, "classifier_config", lambda p: whole(p) | {"guards": whole(p)["guards"][:1]}
    )
    result = cli("export", run, "--format", "onnx", "--out", "new/folder")
    assert result.exit_code == 1 and "unlike the run" in result.stderr
    assert [path.name for path in Path().iterdir()] == ["run"]


def test_what_cannot_be_carried_is_refused_by_name(cli, runs, encoders):
    def refusal(run, out="out"):
        result = cli("export", run, "--format", "transformers", "--out", out)
        assert result.exit_code == 2 and not Path("out").exists()
        return result.stderr

    own = shutil.copytree(runs["cnn"], Path("own"))
    config = json.loads((own / "config.json").read_text())
    (own / "config.json").write_text(json.dumps(config | {"guards": [{"name": "unleet"}]}))
    assert "the guard unleet" in refusal(own)
    assert "the guard ranmask" in refusal(STORED / "run-1-ranmask")
    Path("mine.py").write_text("def model(texts):\n    return [[0.3, 0.7] for _ in texts]\n")
    assert "carry mine" in refusal(ta_defense.guard("mine.py", "unicode", out="around"))
    assert "not a run folder" in refusal(encoders["bert"])
    assert "not empty" in refusal(runs["cnn"], out=own)
