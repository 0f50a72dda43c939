"""Hugging Face classifiers of every kind, against plain transformers on one text at a time."""

import io
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from support import evaluated, write_csv
from tokenizers import Tokenizer, models, pre_tokenizers, processors

import ta_defense
from ta_defense import InputError, Predictor
from ta_defense.models.building import from_checkpoint
from ta_defense.models.interface import encode
from ta_defense.models.loading import load_model
from ta_defense.support.patching import replaced
from ta_defense.victims.network import NetworkVictim

WORDS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
WORDS += ["the", "film", "plot", "was", "great", "awful", "and", "long"]
TEXTS = ["the film was great", "awful", "the plot was long and awful", "the plot was great"]
TEXTS += ["great </s> film", "long and long and long and long and great"]
TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
OWN_SIZES = {
    "bart": {
        **{"encoder_ffn_dim": 16, "decoder_ffn_dim": 16},
        **{"decoder_layers": 1, "decoder_attention_heads": 2},
    },
    "convbert": {"num_hidden_layers": 3, "embedding_size": 16},
    "longformer": {"attention_window": 4},
}
MULTI_LABEL = "multi_label_classification"


def saved(kind="bert", labels=("a", "b"), **settings):
    """A tiny classifier with random weights, whose tokenizer states no limit."""
    rules = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, "<unk>"))
    rules.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    if kind not in ("gpt2", "llama"):
        rules.post_processor = processors.BertProcessing(("</s>", 2), ("<s>", 0))
    fields = {"bert": ["token_type_ids", "attention_mask"], "fnet": []}
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=rules,
        **{"cls_token": "<s>", "pad_token": "<pad>", "sep_token": "</s>", "unk_token": "<unk>"},
        model_input_names=["input_ids", *fields.get(kind, ["attention_mask"])],
    )
    usual = {"vocab_size": len(WORDS), "intermediate_size": 16, "initializer_range": 0.5}
    usual |= {"pad_token_id": 1, "id2label": dict(enumerate(labels))}
    config = transformers.AutoConfig.for_model(
        kind, **TINY | usual | OWN_SIZES.get(kind, {}) | settings
    )
    torch.manual_seed(0)
    transformers.AutoModelForSequenceClassification.from_config(config).save_pretrained(kind)
    tokenizer.save_pretrained(kind)
    return Path(kind)


def opened(folder):
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    return model, transformers.AutoTokenizer.from_pretrained(folder)


@torch.no_grad()
def alone(folder, texts, **options):
    model, tokenizer = opened(folder)
    rows = [model(**tokenizer([text], return_tensors="pt", **options)).logits for text in texts]
    return torch.cat(rows).numpy()


def piped(folder, texts):
    classify = transformers.pipeline("text-classification", str(folder), top_k=None)
    return [{each["label"]: each["score"] for each in classify([text])[0]} for text in texts]


def test_a_multi_label_model_gives_each_label_its_own_probability():
    folder = saved(labels=("rude", "spam", "long"), problem_type=MULTI_LABEL)
    rows, names = ta_defense.predict(folder, TEXTS), Predictor(folder).predict(TEXTS)
    for row, own, expected in zip(rows, names, piped(folder, TEXTS), strict=True):
        assert row["probabilities"] == pytest.approx(expected, abs=1e-5)
        assert set(row["labels"]) == set(own) == {n for n in expected if expected[n] > 0.5}


def test_a_model_of_several_scores_gives_them_as_they_are():
    folder = saved(labels=("valence", "arousal"), problem_type="regression")
    for row, expected in zip(ta_defense.predict(folder, TEXTS), piped(folder, TEXTS), strict=True):
        assert row["scores"] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("command", ["eval", "attack", "train"])
def test_a_multi_label_model_is_not_taken_for_one_of_classes(cli, easy_file, command):
    folder = saved(labels=("bad", "good"), problem_type=MULTI_LABEL)
    arguments = {
        "eval": [folder, "--dataset", easy_file, "--attacks", "deepwordbug", "-n", 1],
        "attack": [folder, "great", "--attacks", "deepwordbug"],
        "train": ["--recipe", "normal", "--model", folder, "--dataset", easy_file],
    }
    result = cli(command, *arguments[command])
    assert result.exit_code == 2 and "bert is a multi-label model" in result.stderr


@pytest.mark.parametrize("kind", ["bert", "roberta", "gpt2"])
def test_a_single_sigmoid_is_two_classes(kind):
    folder = saved(kind, ["toxic"], problem_type=MULTI_LABEL)
    expected = [[1 - row["toxic"], row["toxic"]] for row in piped(folder, TEXTS)]
    model, tokenizer = opened(folder)
    for predictor in (Predictor(folder), Predictor(model, tokenizer)):
        assert predictor.labels == ("not toxic", "toxic")
        np.testing.assert_allclose(predictor.probabilities(TEXTS), expected, atol=1e-5)
    assert model.config.num_labels == 1


def test_a_single_sigmoid_is_attacked_and_trained_as_two_classes(cli):
    folder = saved(labels=["LABEL_0"], problem_type=MULTI_LABEL)
    chances = [row["LABEL_0"] for row in piped(folder, TEXTS)]
    cut_off = np.median(chances)
    rows = [(text, int(p > cut_off)) for text, p in zip(TEXTS, chances, strict=True)]
    data = write_csv(Path("x.csv"), ["text", "label"], rows)
    quick = ("--attacks", "deepwordbug", "--no-audit", "--threshold", cut_off)
    (row,) = evaluated(cli, folder, "--dataset", data, *quick)
    assert (row["clean_accuracy"], row["errors"]) == (1, 0)
    model, tokenizer, kept = from_checkpoint(folder, ["0", "1"])
    assert kept
    np.testing.assert_allclose(
        Predictor(model, tokenizer).probabilities(TEXTS)[:, 1], chances, atol=1e-5
    )


def test_one_unexplained_output_is_what_the_data_needs(cli):
    folder = saved(labels=["LABEL_0"])
    scores, chances = alone(folder, TEXTS)[:, 0], [r["LABEL_0"] for r in piped(folder, TEXTS)]
    rows = ta_defense.predict(folder, TEXTS)
    np.testing.assert_allclose([row["score"] for row in rows], scores, atol=1e-5)
    np.testing.assert_allclose([row["probability"] for row in rows], chances, atol=1e-5)
    data = write_csv(Path("x.csv"), ["text", "score"], zip(TEXTS, scores, strict=True))
    (row,) = evaluated(cli, folder, "--dataset", data, "--attacks", "deepwordbug", "--no-audit")
    assert row["clean_scores"]["pearson"] == pytest.approx(1)
    victim = NetworkVictim.from_folder(
        folder, "bert", torch.device("cpu"), "fp32", has_classes=True
    )
    np.testing.assert_allclose(np.diff(victim.rows(TEXTS))[:, 0], scores, atol=1e-5)


@pytest.mark.parametrize("option", ["--dataset", "--challenge"])
def test_one_unexplained_output_is_a_sigmoid_on_data_of_two_classes(cli, option):
    folder = saved(labels=["LABEL_0"])
    chances = [row["LABEL_0"] for row in piped(folder, TEXTS)]
    cut_off = np.median(chances)
    rows = [(text, int(p > cut_off)) for text, p in zip(TEXTS, chances, strict=True)]
    data = write_csv(Path("x.csv"), ["text", "label"], rows)
    attack = ("--attacks", "deepwordbug", "--no-audit") if option == "--dataset" else ()
    (row,) = evaluated(cli, folder, option, data, *attack, "--threshold", cut_off)
    assert row["clean_accuracy" if attack else "accuracy_under_attack"] == 1


@pytest.mark.parametrize(
    ("kind", "pad"),
    [("gpt2", 2), ("llama", 0), ("llama", -1), ("convbert", 1), ("fnet", 1), ("bart", 1)],
)
def test_a_batch_gives_each_text_the_answer_that_it_gets_alone(kind, pad):
    folder = saved(kind, pad_token_id=pad)
    logits = Predictor(folder).logits([*TEXTS, ""])
    np.testing.assert_allclose(logits[:-1], alone(folder, TEXTS), atol=1e-4)
    assert np.isfinite(logits).all()


def test_a_decoder_is_trained_on_its_last_real_token():
    folder = saved("gpt2", pad_token_id=0)
    model, tokenizer, _ = from_checkpoint(folder, ["a", "b"])
    logits = model(**encode(tokenizer, TEXTS, model.device)).logits.detach()
    np.testing.assert_allclose(logits, alone(folder, TEXTS), atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "positions", "limit"),
    [
        *((kind, 34, 32) for kind in ("roberta", "xlm-roberta", "mpnet", "longformer")),
        *(("bert", 600, 600), ("roberta", 602, 600), ("llama", 2048, 2048)),
    ],
)
def test_a_long_text_is_cut_at_the_models_own_length(kind, positions, limit):
    folder = saved(kind, max_position_embeddings=positions)
    texts = ["the film was great " * 130 + "and the plot awful " * 50]
    expected = alone(folder, texts, truncation=True, max_length=limit)
    for predictor in (Predictor(folder), Predictor(*opened(folder))):
        np.testing.assert_allclose(predictor.logits(texts), expected, atol=1e-4)


def test_predict_reads_a_tab_as_dividing_a_pair():
    folder, pairs = saved(), [("the film was great", "the plot was awful"), ("long", "great")]
    lines = "".join(f"{first}\t{second}\n" for first, second in pairs)
    Path("pairs.txt").write_text(lines)
    expected = torch.tensor(alone(folder, pairs)).softmax(1)
    for source in ("pairs.txt", io.BytesIO(lines.encode())):
        rows = ta_defense.predict(folder, source)
        assert [row["text"] for row in rows] == pairs
        np.testing.assert_allclose([[*r["probabilities"].values()] for r in rows], expected, 1e-4)
    with pytest.raises(InputError, match=r"Line 1 has a tab.* line 3 has none"):
        ta_defense.predict(folder, io.BytesIO(f"{lines}great\n".encode()))


def test_attack_takes_a_ranmask_model_whose_draws_disagree(cli):
    folder, text = saved(random_masking={"share": 0.5, "copies": 1}), "great awful"
    model, _ = opened(folder)
    # Each draw hides one of the two words, and the boundary is put between those two texts.
    halves = alone(folder, ["great <unk>", "<unk> awful"])
    model.classifier.bias.data -= torch.tensor(halves.mean(0))
    model.save_pretrained(folder)
    for seed in range(8):
        np.random.seed(seed)
        result = cli("attack", folder, text, "--attacks", "deepwordbug", "--seed", seed)
        assert result.exit_code == 0 and "queries" in result.stdout


def test_modernbert_neither_compiles_itself_nor_takes_flash_attention(monkeypatch):
    folder = saved("modernbert")
    expected = alone(folder, TEXTS)
    has_flash = transformers.ModernBertPreTrainedModel, "_flash_attn_2_can_dispatch"
    monkeypatch.setattr(*has_flash, lambda *_: True)
    model, _ = load_model(folder)
    assert (model.config.reference_compile, model.config._attn_implementation) == (False, "sdpa")
    np.testing.assert_allclose(Predictor(folder).logits(TEXTS), expected, atol=1e-4)


@pytest.mark.skipif(not hasattr(torch.backends.cudnn, "conv"), reason="needs PyTorch 2.9")
def test_a_users_own_setting_of_tf32_breaks_nothing_and_is_kept():
    folder, convolutions = saved(), torch.backends.cudnn.conv
    for precision in ("ieee", "tf32"):
        predictor, during = Predictor(folder), []
        predictor.model.register_forward_hook(
            lambda *_, seen=during: seen.append(convolutions.fp32_precision)
        )
        with replaced(convolutions, "fp32_precision", precision):
            np.testing.assert_allclose(predictor.logits(TEXTS), alone(folder, TEXTS), atol=1e-4)
            assert (during, convolutions.fp32_precision) == (["ieee"], precision)
