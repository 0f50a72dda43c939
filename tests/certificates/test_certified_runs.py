"""The recipe `certified`, from a user's file to `predict`, `eval` and the tables."""

import json
from dataclasses import asdict, replace

import numpy as np
import pytest
import torch
from support import evaluated, log_of, weights, write_csv

import ta_defense
from ta_defense import InputError, Predictor
from ta_defense.api.train import defenses_and_guards, resolved_recipe
from ta_defense.attacks.threat_lists import changes_of
from ta_defense.certificates.vocabulary import vocabulary_of
from ta_defense.certificates.word_list import Section
from ta_defense.certificates.word_sums import WordSums
from ta_defense.data.examples import Example
from ta_defense.evaluation.checks.certificate import certified_examples, covers
from ta_defense.guards.certified import Certified
from ta_defense.search.attack_setup import AttackSetup
from ta_defense.search.engine import BETWEEN_TEXTS
from ta_defense.threats.named import NamedThreat
from ta_defense.victims.decisions import Flagging
from ta_defense.victims.network import NetworkVictim

TEXTS = ["the film was wonderful", "The plot was DREADFUL!", "it was", "", "superb 电影"]


@pytest.fixture(scope="module")
def certified(runs, easy_file, tmp_path_factory):
    out = tmp_path_factory.mktemp("certified") / "run"
    return ta_defense.train("certified", model=runs["cnn"], dataset=easy_file, out=out)


def setup_of(name, **options):
    return AttackSetup(name, "portable", torch.device("cpu"), **options)


def test_a_trained_classifier_is_kept_and_its_trade_is_reported(certified, runs):
    assert weights(certified) == weights(runs["cnn"])
    report = json.loads((certified / "certificate.json").read_text())
    validation, test = report["validation"], report["test"]
    assert validation["network_accuracy"] - validation["clean_accuracy"] <= 0.03
    assert min(each["certified_accuracy"] for each in test["classes"].values()) > 0.7
    assert test["accuracy_among_certified"] == 1
    assert (certified / "certificate.png").read_bytes().startswith(b"\x89PNG")
    assert "tables" not in (certified / "recipe.yaml").read_text()


def test_certify_and_predict_agree_with_the_models_own_answers(certified, cli):
    predictor = Predictor(certified)
    answers = predictor.certify(TEXTS)
    assert [each.label for each in answers] == predictor.predict(TEXTS)
    assert [each.label for each in answers[:2]] == ["good", "bad"]
    assert [each.certified for each in answers] == [True, True, False, False, False]
    assert answers[0].margin > 0 >= answers[2].margin and answers[4].margin is None
    printed = cli("predict", certified, input=TEXTS[0] + "\n").stdout
    assert json.loads(printed).items() >= asdict(answers[0]).items()
    assert predictor.certify([]) == []
    assert predictor.certify(iter(TEXTS)) == answers


def test_other_guards_stand_behind_the_sums(certified):
    class Contrary(ta_defense.Guard):
        name = "contrary"

        def logits(self, inputs, classify, context):
            return -100 * classify(inputs)

    predictor = Predictor(certified, guards=[Contrary()])
    assert predictor.predict(TEXTS[:2]) == ["good", "bad"]
    assert predictor.certify(TEXTS[:2]) == Predictor(certified).certify(TEXTS[:2])
    guarded = Predictor(ta_defense.guard(certified, "unicode,windows", out="guarded"))
    assert guarded.certify(TEXTS[:2]) == predictor.certify(TEXTS[:2])


@pytest.mark.parametrize("name", ["unicode", "spelling", "windows"])
def test_a_recipe_may_name_another_guard_first(name):
    _, guards = defenses_and_guards(resolved_recipe(f"{name}+certified", "cnn", "mr", None, {}))
    assert [guard.name for guard in guards] == ["certified", name]


def test_a_certified_run_is_trained_further_and_certified_anew(certified, easy_file, cli):
    options = ("--model", certified, "--dataset", easy_file, "--set", "epochs=1", "--out", "anew")
    result = cli(
        "train", "--recipe", "unicode+ranmask+certified", *options, "--set", "threat=any:1"
    )
    assert "lacks the guard" not in result.stderr
    guards = Predictor("anew").guards
    assert [guard.name for guard in guards] == ["certified", "unicode", "ranmask"]
    assert guards[0].word_sums.changes.any_words == 1


def test_a_new_model_of_three_classes_is_trained_with_guards_and_certified(certified, tmp_path):
    topics = {"film": "actor scene plot", "music": "song band sound", "food": "dinner taste meal"}
    rows = [
        (f"{opener} {words} {number}", label)
        for label, words in topics.items()
        for opener in ("the", "a", "some", "that")
        for number in range(10)
    ]
    data = write_csv(tmp_path / "topics.csv", ["text", "label"], rows)
    settings = {"threat": "any:1", "epochs": 1}
    run = ta_defense.train("ranmask+certified", model="cnn", dataset=data, settings=settings)
    predictor = Predictor(run)
    assert [guard.name for guard in predictor.guards] == ["certified", "ranmask"]
    assert predictor.predict(list(topics.values())) == list(topics)
    # One free word can replace the only word, so no sound bound certifies it.
    assert not predictor.certify(["song"])[0].certified
    borrowing = Predictor(run, guards=Predictor(certified).guards)
    for ask in (borrowing.certify, borrowing.predict):
        with pytest.raises(InputError, match="trained for 2 classes, but this model has 3"):
            ask(TEXTS[:1])


def test_eval_gives_a_floor_only_for_the_attacks_that_are_covered(certified, cli):
    options = (certified, "-n", 6, "--attacks")
    (typos,) = evaluated(cli, *options, "deepwordbug")
    lines = log_of(typos)
    proved = [line for line in lines if line.get("audit", {}).get("verdict") == "certified"]
    answers = Predictor(certified).certify([line["original"][0] for line in lines])
    assert len(proved) == sum(each.certified for each in answers) > 0
    assert not any(line["audit"]["queries"] for line in proved)
    assert typos["certified_accuracy"] == len(proved) / 6 <= typos["audited_accuracy"]
    assert sum(c["certified_accuracy"] * c["n"] for c in typos["classes"].values()) == len(proved)
    for form in ("md", "html"):
        assert "certified floor" in cli("leaderboard", "results", "--format", form).stdout
    (synonyms,) = evaluated(cli, *options, "pwws", "--no-audit")
    assert synonyms["certified_accuracy"] is None


def test_a_false_certificate_stops_eval(certified, cli, monkeypatch, tmp_path):
    rows = [("a wonderful film", "bad"), ("an awful plot", "good")]
    data = write_csv(tmp_path / "rows.csv", ["text", "label"], rows)
    monkeypatch.setattr(WordSums, "least_leads", lambda self, texts, _: np.ones((len(texts), 2)))
    result = cli("eval", certified, "--dataset", data, "--attacks", "deepwordbug")
    assert "A certificate is false" in result.stderr and result.exit_code == 1


def test_what_a_threat_covers():
    def covered(threat, name, **options):
        return covers(changes_of(NamedThreat.parse(threat), "portable"), setup_of(name, **options))

    assert covered("synonyms+typos", "pwws") and covered("typos", "pruthi")
    assert covered("any:4", "charmer", max_edits=2) and not covered("any:3", "charmer", max_edits=2)
    assert not covered("any:3", "deepwordbug") and not covered("typos+synonyms", "textfooler")
    assert not any(covered("typos+synonyms", name) for name in ("textbugger", "bae", "padding"))


def test_other_synonyms_do_not_inherit_the_claim(certified):
    changes = changes_of(NamedThreat.parse("synonyms"), "portable")
    older = replace(changes.word_lists["synonyms"], sections=[Section({"good": "fine"}, [])])
    assert not covers(replace(changes, word_lists={"synonyms": older}), setup_of("pwws"))
    (guard,) = Predictor(certified).guards
    renamed = Certified(threat="synonyms", tables=guard.tables)
    with pytest.raises(InputError, match="certified for typos, and not for synonyms"):
        Predictor(certified, guards=[renamed]).certify(TEXTS)


def test_eval_minds_thresholds_and_textattacks_split_mark(certified):
    predictor = Predictor(certified)
    victim, setup = NetworkVictim(predictor.model, predictor.tokenizer, "fp32"), setup_of("pruthi")
    good, text = predictor.labels.index("good"), "wonderful superb excellent"
    plain, marked = Example(0, (text,), good), Example(1, (f"{BETWEEN_TEXTS} {text}",), good)
    assert all(each.certified for each in predictor.certify([plain.input, marked.input]))
    assert certified_examples(victim, setup, [plain, marked]) == {plain}
    margin = predictor.certify([text])[0].margin
    for shift, expected in ((margin - 0.01, {plain}), (margin, set())):
        assert (
            certified_examples(victim.deciding(Flagging(good, shift)), setup, [plain]) == expected
        )
    # The network reads both as one unknown word, but the sums do not.
    assert len(set(victim.input_keys(["wonderfxl", "dreadfxl"]))) == 2


def test_the_vocabulary_holds_no_private_string():
    words = ["one", "two", "three", "four", "five", "six"]
    texts = [f"{w} zorbly {w}s {w}x 07700900123 {w}y ann@example.org {w}z" for w in words]
    vocabulary = vocabulary_of([*texts, "my password is hunterhunter film"], ["film", "plot"])
    assert set(vocabulary) == {"zorbly", "film", "plot", "http", "https", "www", "com"}
    assert vocabulary["film"] == vocabulary["plot"]  # One use leaves no trace in the order.


@pytest.mark.parametrize("before", [",", " 07700900123"])
def test_a_name_that_always_follows_one_mark_or_shape_is_not_stored(before):
    words = ["one", "two", "three", "four", "five", "six"]
    assert "zorbly" not in vocabulary_of([f"{w} {w}s{before} Zorbly {w}x {w}y" for w in words], [])


def test_what_cannot_be_certified_is_refused_by_name(runs, pair_file, easy_file, tmp_path):
    rows = [(text * count, str(count % 2)) for text in ("!?", "电影 ") for count in range(1, 21)]
    unreadable = write_csv(tmp_path / "unreadable.csv", ["text", "label"], rows)
    for message, options in {
        "pairs of texts": {"dataset": pair_file},
        "regression": {"dataset": pair_file, "text_columns": ["premise"], "label_column": "rating"},
        "Chinese characters or no words": {"dataset": unreadable},
        "Did you mean synonyms": {"dataset": easy_file, "settings": {"threat": "synonym"}},
        "any:3": {"dataset": easy_file, "settings": {"threat": "any:0"}},
    }.items():
        with pytest.raises(InputError, match=message):
            ta_defense.train("certified", **options)
    with pytest.raises(InputError, match="has no certificate"):
        Predictor(runs["cnn"]).certify(TEXTS)
    with pytest.raises(InputError, match="must be trained"):
        ta_defense.guard(runs["cnn"], "certified", out="guarded")
