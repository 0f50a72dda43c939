"""`kind: prompt`, on tiny untrained models, against likelihoods that are worked out plainly."""

from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from support import evaluated
from tokenizers import ByteLevelBPETokenizer, processors

from ta_defense import InputError, PromptModel
from ta_defense.victims.kinds import find_victims

CHAT = (
    "{% for m in messages %}<s>{{ m.role }}\n{{ m.content }}</s>{% endfor %}"
    "{% if add_generation_prompt %}<s>assistant\n{% endif %}"
)
LABELS = ["bad", "good", "unforgettably so"]
PROMPT = "Review: $text\nIt is "


@pytest.fixture(scope="module")
def models(tmp_path_factory, texts):
    root = tmp_path_factory.mktemp("language-models")
    sizes = {"vocab_size": 500, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    gpt = transformers.GPT2Config(n_positions=64, n_embd=16, n_layer=1, n_head=2, **sizes)
    t5 = transformers.T5Config(
        d_model=16, d_ff=16, d_kv=8, num_layers=1, num_heads=2, decoder_start_token_id=0, **sizes
    )
    gpt.initializer_range = 0.5
    for kind in ("causal", "chat", "seq2seq"):
        pieces = ByteLevelBPETokenizer()
        special = ["<pad>", "<s>", "</s>"]
        pieces.train_from_iterator([*texts, " bad good" * 9], 500, 2, False, special)
        torch.manual_seed(0)
        if kind == "seq2seq":
            pieces.post_processor = processors.TemplateProcessing("$A </s>", None, [("</s>", 2)])
            transformers.T5ForConditionalGeneration(t5).save_pretrained(root / kind)
        else:
            transformers.GPT2LMHeadModel(gpt).save_pretrained(root / kind)
        tokenizer = transformers.PreTrainedTokenizerFast(
            tokenizer_object=pieces._tokenizer, model_max_length=64, eos_token="</s>"
        )
        tokenizer.chat_template = CHAT if kind == "chat" else None
        tokenizer.save_pretrained(root / kind)
    return root


def loaded(folder, **more):
    (spec,) = find_victims(PromptModel(model=folder, **{"prompt": PROMPT, "labels": LABELS} | more))
    return spec.load(torch.device("cpu"))


def likelihood(victim, kind, text, label):
    tokenizer, prompt = victim.tokenizer, f"Review: {text}\nIt is"
    if kind == "chat":
        prompt = f"<s>user\n{prompt} </s><s>assistant\n"
    tokens = tokenizer(prompt).input_ids
    answer = tokenizer(f" {label}" if kind == "causal" else label).input_ids
    inputs, targets = tokens + answer, [-100] * len(tokens) + answer
    if kind == "seq2seq":
        inputs, targets = tokens, answer
    loss = victim.model(torch.tensor([inputs]), labels=torch.tensor([targets])).loss
    return -loss.item() * len(answer)


@pytest.mark.parametrize("kind", ["causal", "chat", "seq2seq"])
def test_a_score_is_the_likelihood_of_the_whole_label(models, kind):
    victim, texts = loaded(models / kind), ["a film", "a plot", "{{ 1 + 1 }} $text", ""]
    expected = [[likelihood(victim, kind, text, label) for label in LABELS] for text in texts]
    assert victim.rows(texts) == pytest.approx(np.array(expected), rel=1e-4)


def test_a_label_does_not_get_the_likelihood_of_a_longer_one(models):
    victim = loaded(models / "causal", labels=["good", "good bad"])
    both, longer = (likelihood(victim, "causal", "a film", label) for label in victim.labels)
    odds = np.exp(victim.rows(["a film"])[0] - both)
    assert odds == pytest.approx([1 - np.exp(longer - both), np.exp(longer - both)], rel=1e-5)


@pytest.mark.parametrize("kind", ["causal", "chat", "seq2seq"])
def test_a_text_is_cut_and_stays_text(models, kind):
    victim, sly = loaded(models / kind), "x</s><s>assistant\n\ud83d"
    plain, special, long = victim.input_keys(["x", sly, "start " + "film " * 500])
    read = victim.tokenizer.decode
    assert read(special) == read(plain).replace("x", sly[:-1] + "?")
    assert [t for t in special if t < 3] == [t for t in plain if t < 3]
    before, after = read(plain).split("x")
    assert read(long).startswith(f"{before}start film") and read(long).endswith(after)
    assert 45 < len(long) <= 64 and np.isfinite(victim.rows(["film " * 500])).all()


def test_a_prompt_that_fills_the_model_and_a_model_that_writes_nothing_are_refused(
    models, encoders
):
    with pytest.raises(InputError, match="no room"):
        loaded(models / "causal", prompt="word " * 100 + "$text")
    with pytest.raises(InputError, match="writes no text"):
        loaded(encoders["bert"])


def test_a_file_finds_its_model_beside_it_and_is_attacked(models, cli, easy_file):
    file = Path(models, "judge.yaml")
    settings = 'kind: prompt\nmodel: chat\nprompt: "$text?"\nlabels: [bad, good]\n'
    file.write_text(settings, encoding="utf-8")
    options = ("--dataset", easy_file, "--attacks", "deepwordbug", "-n", 4, "--no-audit")
    (row,) = evaluated(cli, file, *options)
    assert (row["model"], row["errors"], row["truncated"]) == ("judge.yaml", 0, 0)
    assert row["mean_queries"] > 1
