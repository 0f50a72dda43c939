"""Models, the predictor and the wrappers."""

import random
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers
from textattack.models.wrappers import HuggingFaceModelWrapper, ModelWrapper

import ta_defense
from ta_defense import InputError, Predictor
from ta_defense.inference.reduced import ReducedPredictor
from ta_defense.inference.search import SearchPredictor
from ta_defense.models.bilstm import BiLSTM
from ta_defense.speed.int8 import Int8Linear, fast_int8


def test_our_lstm_layer_equals_pytorchs():
    torch.manual_seed(0)
    ours, theirs = BiLSTM(6, 4), torch.nn.LSTM(6, 4, bidirectional=True)
    their_gate_order = torch.arange(16).view(4, 4)[[0, 1, 3, 2]].flatten()
    for way, suffix in enumerate(["l0", "l0_reverse"]):
        getattr(theirs, f"weight_ih_{suffix}").data = ours.from_input[way].T[their_gate_order]
        getattr(theirs, f"weight_hh_{suffix}").data = ours.from_state[way].T[their_gate_order]
        getattr(theirs, f"bias_ih_{suffix}").data = ours.bias[way, 0][their_gate_order]
        getattr(theirs, f"bias_hh_{suffix}").data.zero_()
    vectors = torch.randn(4, 5, 6)
    mask = torch.tensor([[1, 1, 0, 0, 0], [1, 1, 1, 1, 1], [0, 0, 1, 1, 1], [0] * 5]).bool()
    states = ours(vectors, mask)
    for row in range(3):
        torch.testing.assert_close(states[row, mask[row]], theirs(vectors[row, mask[row]])[0])
    assert not states[~mask].any()


def test_our_lstm_layers_first_and_second_derivatives_equal_finite_differences():
    torch.manual_seed(0)
    layer = BiLSTM(2, 2).double()
    mask = torch.tensor([[1, 1, 0], [1, 1, 1], [0, 0, 1], [0, 0, 0]]).bool()

    def states(vectors, from_state):
        return torch.func.functional_call(layer, {"from_state": from_state}, (vectors, mask))

    inputs = (torch.randn(4, 3, 2).double().requires_grad_(), layer.from_state)
    assert torch.autograd.gradcheck(states, inputs)
    assert torch.autograd.gradgradcheck(states, inputs, fast_mode=True)


def test_padding_and_batch_order_never_change_a_prediction(run, texts):
    predictor = Predictor(run)
    inputs = [*texts, "", "!!!", "good", "word " * 700]
    alone = np.concatenate([predictor.logits([text]) for text in inputs])
    assert np.isfinite(alone).all()
    assert len(np.unique(alone[:, 0])) > len(texts)
    order = random.Random(0).sample(range(len(inputs)), len(inputs))
    together = predictor.logits([inputs[index] for index in order])
    np.testing.assert_allclose(together, alone[order], atol=1e-5)


@pytest.mark.parametrize("kind", ["xlnet", "gpt2"])
def test_padding_does_not_reach_a_model_that_reads_its_last_token(encoders, texts, kind):
    side = "left" if kind == "xlnet" else "right"
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoders["bert"], padding_side=side)
    width = {"d_model": 8} if kind == "xlnet" else {"n_embd": 8}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(tokenizer), n_layer=1, n_head=2, **width
    )
    model = transformers.AutoModelForSequenceClassification.from_config(config).eval()
    alone = torch.cat([model(**tokenizer(text, return_tensors="pt")).logits for text in texts])
    np.testing.assert_allclose(Predictor(model, tokenizer).logits(texts), alone.detach(), atol=1e-6)


def test_every_model_takes_embeddings_in_place_of_ids(run, texts):
    predictor = Predictor(run)
    batch = predictor.tokenizer(texts, padding=True, return_tensors="pt")
    embeddings = predictor.model.get_input_embeddings()(batch.pop("input_ids"))
    logits = predictor.model(inputs_embeds=embeddings, **batch).logits.detach()
    np.testing.assert_allclose(logits, predictor.logits(texts), atol=1e-5)


def test_the_attacks_probe_is_one_unknown_token(runs):
    tokenizer = Predictor(runs["lstm"]).tokenizer
    assert tokenizer.tokenize("The [UNK] fiilm, great!") == [
        "the",
        "[UNK]",
        "[UNK]",
        "[UNK]",
        "great",
        "[UNK]",
    ]


def test_a_moved_run_predicts_the_same(run, texts, tmp_path):
    copy = shutil.copytree(run, tmp_path / "copy")
    moved = copy.rename(tmp_path / "it's moved")
    np.testing.assert_array_equal(Predictor(moved).logits(texts), Predictor(run).logits(texts))


def test_a_transformer_run_is_an_ordinary_model(runs, texts):
    pipeline = transformers.pipeline("text-classification", str(runs["bert"]))
    assert [row["label"] for row in pipeline(texts)] == Predictor(runs["bert"]).predict(texts)


def test_the_wrapper_gives_the_stock_wrappers_logits_without_padding_to_the_limit(runs, texts):
    wrapper = ta_defense.load(runs["bert"])
    assert isinstance(wrapper, ta_defense.SIWConWrapper) and isinstance(wrapper, ModelWrapper)
    expected = HuggingFaceModelWrapper(wrapper.model, wrapper.tokenizer)(texts)
    widths = []
    wrapper.model.get_input_embeddings().register_forward_hook(
        lambda _module, ids, _output: widths.append(ids[0].shape[1])
    )
    torch.testing.assert_close(wrapper(texts), expected, atol=1e-5, rtol=0)
    assert max(widths) == max(len(ids) for ids in wrapper.tokenizer(texts)["input_ids"])


def test_get_grad_is_the_gradient_of_the_loss_on_the_predicted_label(run):
    wrapper, text = ta_defense.load(run), "the plot was dull"
    with torch.no_grad():
        result = wrapper.get_grad(text)
    assert all(parameter.grad is None for parameter in wrapper.model.parameters())
    embeddings = wrapper.model.get_input_embeddings()(result["ids"]).detach().requires_grad_()
    logits = wrapper.model(inputs_embeds=embeddings).logits
    torch.nn.functional.cross_entropy(logits, logits.argmax(1)).backward()
    np.testing.assert_allclose(result["gradient"], embeddings.grad[0], atol=1e-6)
    assert np.abs(result["gradient"]).max() > 1e-5
    assert len(wrapper.tokenize([text])[0]) == len(result["gradient"])


def test_inputs_with_the_same_tokens_tie_exactly_across_calls(runs, texts):
    plain = Predictor(runs["lstm"])
    search = SearchPredictor(plain.model, plain.tokenizer, packed=True)
    first = search.logits([*texts, "the fiilm was great"])
    np.testing.assert_array_equal(search.logits(["the flim was great"])[0], first[-1])
    np.testing.assert_allclose(first[:-1], plain.logits(texts), atol=1e-5)


needs_int8 = pytest.mark.skipif(not fast_int8(torch.device("cpu")), reason="needs AVX2")


@needs_int8
def test_an_int8_layer_is_close_to_its_original_whatever_the_batch_or_the_outliers():
    torch.manual_seed(0)
    linear, rows = torch.nn.Linear(256, 64).requires_grad_(False), torch.randn(64, 256)
    rows[:, 7] *= 500
    quick = Int8Linear(linear, rows[:16])
    assert 1e-4 < (quick(rows.clone()) - linear(rows)).abs().max() < 0.05
    louder = torch.cat([rows[:16], 100 * rows[16:]])
    assert torch.equal(quick(louder)[:16], quick(rows)[:16])


@pytest.mark.parametrize("precision", ["bf16", pytest.param("int8", marks=needs_int8)])
def test_a_reduced_search_is_float32_near_the_boundary(runs, texts, precision):
    plain = Predictor(runs["bert"])
    edge = texts[0]
    logits = plain.logits([edge])[0]
    plain.model.classifier.bias.data[0] += float(logits[1] - logits[0]) + 1e-4
    search = ReducedPredictor(SearchPredictor(plain.model, plain.tokenizer, packed=True), precision)
    clear = ["the film was great", "the film was awful"]
    assert 1e-5 < np.abs(search.logits(clear) - plain.logits(clear)).max() < 0.2
    np.testing.assert_allclose(search.logits([edge]), plain.logits([edge]), atol=1e-6)


def test_an_encoder_without_a_head_is_refused(encoders):
    with pytest.raises(InputError, match="no trained classification head"):
        Predictor(encoders["bert"])


def imported_by(code):
    listing = "import sys; print(*{name.split('.')[0] for name in sys.modules})"
    done = subprocess.run(
        [sys.executable, "-c", f"{code}\n{listing}"], capture_output=True, text=True, check=True
    )
    return set(done.stdout.splitlines()[-1].split())


def test_the_predictor_does_not_import_textattack(runs):
    modules = imported_by(
        f"import ta_defense; ta_defense.Predictor({str(runs['lstm'])!r}).predict(['a'])\n"
        "ta_defense.Predictor(lambda text: [0.5, 0.5]).predict(['a'])"
    )
    assert "torch" in modules and "textattack" not in modules


def test_help_list_and_leaderboard_do_not_import_torch():
    code = (
        "import ta_defense; from ta_defense.cli import main; ta_defense.rank\n"
        "for arguments in (['--help'], ['list']): main(arguments, standalone_mode=False)"
    )
    assert not imported_by(code) & {"torch", "textattack", "transformers"}
