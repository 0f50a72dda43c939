"""Our attacks against stock TextAttack's classes, given the same resources."""

import pickle
import random
from itertools import compress, islice, product
from types import SimpleNamespace

import nltk
import numpy as np
import pytest
from attacks_support import REVIEW, KeywordVictim
from textattack import attack_recipes
from textattack.attack_results import SuccessfulAttackResult
from textattack.constraints.grammaticality import PartOfSpeech
from textattack.constraints.overlap import LevenshteinEditDistance
from textattack.constraints.semantics.sentence_encoders import SentenceEncoder
from textattack.shared import AttackedText, WordEmbedding, utils
from textattack.transformations import WordSwapMaskedLM, WordSwapWordNet
from textattack.transformations.word_swaps import word_swap_masked_lm

from ta_defense.attacks import attack_settings, build_attack
from ta_defense.attacks.recipes import RECIPES
from ta_defense.attacks.tag_check import FastPartOfSpeech
from ta_defense.resources import masked_model
from ta_defense.resources.profiles import locations
from ta_defense.resources.sentence_encoder import MeanPoolingEncoder
from ta_defense.speed.batching import Remembered
from ta_defense.wrappers import shared


def build(name):
    return build_attack(name, KeywordVictim(), "portable")


def texts(candidates):
    return [candidate.text for candidate in candidates]


@pytest.mark.parametrize(
    "name", [name for name in RECIPES if not RECIPES[name].needs and name != "padding"]
)
def test_every_attack_on_offer_finds_the_one_word_that_matters(name):
    utils.set_seed(0)
    result = build(name).attack(REVIEW, 1)
    assert isinstance(result, SuccessfulAttackResult)
    assert "good" not in result.perturbed_text().split()


@pytest.mark.parametrize(
    ("name", "metric", "window"),
    [("textfooler", "angular", 15), ("bae", "cosine", 15), ("textbugger", "angular", float("inf"))],
)
def test_the_sentence_check_decides_as_the_stock_one_does(name, metric, window):
    ours = build(name).constraints[-1]
    stock = SentenceEncoder(
        threshold=attack_settings(name, "portable")["threshold"],
        metric=metric,
        window_size=window,
        skip_text_shorter_than_window=window == 15,
    )
    stock.encode = MeanPoolingEncoder(locations("portable")["sentence_encoder"], "cpu").encode
    original = AttackedText("a friend of mine said that it is a film about that and so on")
    words = ["movie", "", "tax", "volcano eruption", "quarterly mortgage refinancing fraud"]
    decisions = []
    for check in (ours, stock):
        candidates = [original.replace_word_at_index(i, word) for i in (1, 9) for word in words]
        for candidate in candidates:
            candidate.attack_attrs["newly_modified_indices"] |= {1}
        kept = texts(check._check_constraint_many(candidates, original))
        decisions.append((kept, [c.attack_attrs["similarity_score"] for c in candidates]))
    assert decisions[0][0] == decisions[1][0]
    assert decisions[0][1] == pytest.approx(decisions[1][1], abs=1e-4)
    assert 0 < len(decisions[0][0]) < len(candidates)


@pytest.mark.parametrize("name", ["bae", "textbugger"])
def test_a_rough_first_look_lets_the_same_texts_by(name):
    check = build(name).constraints[-1]
    # Without bfloat16 instructions, an error of the same size.
    blurred = SimpleNamespace(encode=lambda sentences: exact.encode(sentences).round(2))
    exact, rough = check.model, shared.rough_sentence_encoder("portable", "cpu") or blurred
    original = AttackedText("a friend of mine said that it is a film about that and so on")
    candidates = [original.replace_word_at_index(9, w) for w in ["movie", "tax", "volcano", "flim"]]
    scores = check._score_list(original, candidates)
    for threshold in [*(scores - 1e-5), *(scores + 1e-5)]:
        check.threshold, check.rough = threshold, rough
        kept = check._check_constraint_many(candidates, original)
        assert texts(kept) == texts(compress(candidates, scores >= threshold))
    check.threshold = 0
    assert 0 < (check._score_list(original, candidates) - scores).abs().max() < 0.02


def test_rough_scores_rank_candidates_as_exact_ones_do():
    check = build("textbugger").constraints[-1]
    original = AttackedText("a friend of mine said that it is a film about that and so on")
    words = ["movie", "picture", "flim", "fi lm", "flick", "films", "show", "story", "tale", "fim"]
    candidates = [original.replace_word_at_index(9, word) for word in words]
    exact = check._score_list(original, candidates).argsort().tolist()
    # Their exact scores are 0.005 apart, and the rough encoder takes each for the other.
    mistaken = {candidates[2].text: candidates[3].text, candidates[3].text: candidates[2].text}
    encoder, check.threshold = check.model, 0
    check.rough = SimpleNamespace(
        encode=lambda some: encoder.encode([mistaken.get(each, each) for each in some])
    )
    check._check_constraint_many(candidates, original)
    scores = [candidate.attack_attrs["similarity_score"] for candidate in candidates]
    assert sorted(range(len(words)), key=scores.__getitem__) == exact
    assert np.argsort(np.array(scores)).tolist() != exact


def test_the_tag_check_tags_as_the_stock_one_does(mr):
    ours, stock = FastPartOfSpeech(), PartOfSpeech()
    for row in mr.splits["validation"][:40]:
        words = [*row.texts[0].title().split()[:3], *row.texts[0].split(), "1999"]
        for index, word in enumerate(words):
            place = (words[max(index - 4, 0) : index], word, words[index + 1 : index + 4])
            assert ours._get_pos(*place) == stock._get_pos(*place)


@pytest.mark.parametrize("length", [60, 1500])
def test_the_bound_on_edits_decides_as_the_stock_one_does(length):
    draw, letters = random.Random(0), "ab c\u00e9\U0001f600"
    original = AttackedText("".join(draw.choices(letters, k=length)))
    text, candidates = original.text, []
    for _ in range(100):
        at = draw.randrange(len(text))
        text = text[:at] + draw.choice(["", *letters]) + text[at + draw.randrange(2) :]
        candidates.append(AttackedText(text))
    ours, stock = build("deepwordbug").constraints[-1], LevenshteinEditDistance(30)
    kept = texts(ours._check_constraint_many(candidates, original))
    assert kept == texts(stock._check_constraint_many(candidates, original))
    assert type(ours) is not type(stock) and 30 <= len(kept) < len(candidates)


def test_short_texts_are_not_encoded():
    check = build("textfooler").constraints[-1]
    check.model = None
    original = AttackedText("a good film")
    candidate = original.replace_word_at_index(1, "tax")
    assert texts(check._check_constraint_many([candidate], original)) == ["a tax film"]


@pytest.mark.parametrize("guesses_cached", [128, 8])
def test_bae_proposes_the_stock_words_in_the_stock_order(guesses_cached, monkeypatch):
    monkeypatch.setattr(masked_model, "_GUESSES_CACHED", guesses_cached)
    ours = build("bae").transformation
    model = ours._masked_model
    monkeypatch.setattr(model, "_at_first_mask", Remembered(model._best_at_first_mask, 1))
    ours.max_length = 20  # Cuts off the last word, and spares the stock class 512 tokens a text.
    stock = WordSwapMaskedLM(
        masked_language_model=ours._language_model,
        tokenizer=ours._lm_tokenizer,
        max_length=20,
        min_confidence=0.0,
    )
    text, indices = AttackedText(f"Unsurprisingly, {REVIEW}"), [0, 5, 17]
    expected = stock._bae_replacement_words(text, indices)
    proposed = ours._bae_replacement_words(text, indices)
    assert proposed == expected
    assert [len(words) for words in expected] == [50, 50, 0]


@pytest.mark.parametrize(
    ("word", "pieces"),
    [("film", 1), ("wombat", 2), ("unfunny", 4), ("\U0001f600unwatchable", 3)],
)
def test_bert_attack_proposes_the_stock_words(word, pieces):
    ours = build("bert-attack").transformation
    stock = WordSwapMaskedLM(
        "bert-attack", ours._language_model, ours._lm_tokenizer, max_length=32, max_candidates=8
    )
    text = AttackedText(f"a good film about a {word}")
    assert len(ours._lm_tokenizer.tokenize(text.words[5])) == pieces
    expected = texts(stock._get_transformations(text, [1, 5]))
    assert texts(ours._get_transformations(text, [1, 5])) == expected != []


@pytest.mark.parametrize("word", ["supercalifragilisticexpialidocious", "-".join(["very"] * 20)])
def test_bert_attack_gives_a_long_word_the_first_stock_proposals_in_few_trials(word, monkeypatch):
    ours = build("bert-attack").transformation
    stock = WordSwapMaskedLM(
        "bert-attack", ours._language_model, ours._lm_tokenizer, max_length=64, max_candidates=8
    )
    text, trials, is_one_word = AttackedText(f"a {word} film"), [], utils.is_one_word

    def counted(candidate):
        trials.append(candidate)
        assert len(trials) <= 512
        return is_one_word(candidate)

    monkeypatch.setattr(utils, "is_one_word", counted)
    proposed = texts(ours._get_transformations(text, [1]))
    # The stock class would never end. Once it has eight words, later trials change nothing.
    monkeypatch.setattr(utils, "is_one_word", is_one_word)
    first = SimpleNamespace(product=lambda *guesses: islice(product(*guesses), 600))
    monkeypatch.setattr(word_swap_masked_lm, "itertools", first)
    assert proposed == texts(stock._get_transformations(text, [1]))
    assert len(proposed) >= 7


def test_synonym_distances_equal_the_stock_ones():
    ours = shared.synonym_embedding("portable")
    stock = WordEmbedding(ours.embedding_matrix, ours._word2index, ours._index2word)
    for pair in [("good", "bad"), ("film", "movie"), (3, 70)]:
        assert ours.get_cos_sim(*pair) == pytest.approx(stock.get_cos_sim(*pair), abs=1e-6)
        assert ours.get_mse_dist(*pair) == pytest.approx(stock.get_mse_dist(*pair), abs=1e-6)


def test_pwws_proposes_the_stock_words_in_a_fixed_order(monkeypatch):
    ours = build("pwws").transformation
    monkeypatch.setattr(nltk, "download", lambda _: None)
    expected = sorted(WordSwapWordNet()._get_replacement_words("good"))
    assert ours._get_replacement_words("good") == expected


def test_an_attack_survives_the_pickling_of_textattacks_workers():
    attack = build("textbugger")
    results = []
    for each in (attack, pickle.loads(pickle.dumps(attack))):
        utils.set_seed(0)
        results.append(each.attack(REVIEW, 1).perturbed_text())
    assert results[0] == results[1] != REVIEW


def test_building_shares_the_helpers_and_leaves_textattack_as_it_was():
    first, second, third = build("bae"), build("bae"), build("textfooler")
    assert first.transformation._language_model is second.transformation._language_model
    assert first.constraints[-1].model is third.constraints[-1].model
    assert attack_recipes.bae_garg_2019.WordSwapMaskedLM is WordSwapMaskedLM
    assert not utils.GLOBAL_OBJECTS
