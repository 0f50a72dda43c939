"""`guard`, the guard `windows`, and guards as recipes."""

import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from support import textattack

import ta_defense
from ta_defense import GuardContext, InputError, Predictor, Unicode, Windows
from ta_defense.data.examples import Example
from ta_defense.inference.run_folder import read_run
from ta_defense.search.long_texts import on_the_part_read
from ta_defense.search.outcomes import Outcome
from ta_defense.victims.network import NetworkVictim

STORED = Path(__file__).parents[1] / "stored"
PADDING = "in the end the film " * 200
DISGUISED = ["the flim was \uff41\uff57\uff46\uff55\uff4c", "the plot was w0nd3rful"]
PLAIN = ["the film was awful", "the plot was wonderful"]


@pytest.fixture(scope="module")
def guarded(runs, tmp_path_factory):
    out = tmp_path_factory.mktemp("guarded") / "run"
    return ta_defense.guard(runs["cnn"], "windows,spelling,unicode", flagged="bad", out=out)


def hidden(text):
    return "".join(chr(0xE0000 + ord(character)) for character in text)


def keyword_logits(texts):
    """This model reads 20 words of each side, and says ham unless it sees a prize."""
    seen = [" ".join(" ".join(side.split()[:20]) for side in np.atleast_1d(t)) for t in texts]
    return np.array([[0.0, 3.0] if "prize" in text else [1.0, 0.0] for text in seen])


@pytest.mark.parametrize("flagged", ["spam", None])
def test_windows_find_a_payload_wherever_it_is(flagged):
    guard, context = Windows(flagged=flagged, size=16), GuardContext(None, labels=("ham", "spam"))
    texts = ["so " * at + "prize" + " so" * (600 - at) for at in (0, 15, 16, 333, 599, 600)]
    pairs = [("so so", texts[3]), (texts[-1], "so " * 700)]
    logits = guard.logits([*texts, *pairs, "so " * 600, ""], keyword_logits, context)
    assert logits.argmax(1).tolist() == [1] * 8 + [0, 0]


def test_unicode_flags_a_text_by_either_its_hidden_or_its_visible_words():
    context, padding = GuardContext(None, labels=("ham", "spam")), hidden("so " * 30)
    texts = [f"{padding} prize", ("so", f"{padding} prize"), f"so {hidden('prize')}", padding, ""]

    def flags(guard):
        return guard.logits(texts, keyword_logits, context).argmax(1).tolist()

    assert flags(Unicode(flagged="spam")) == [1, 1, 1, 0, 0]
    assert flags(Unicode()) == [0, 0, 1, 0, 0]
    assert flags(Unicode(flagged="spam", hidden="remove")) == [1, 1, 0, 0, 0]


def test_texts_that_decode_alike_and_show_differently_are_two_inputs(guarded):
    victim = NetworkVictim.from_folder(guarded, "run", torch.device("cpu"), "fp32")
    texts = [
        "awful great great",
        f"awful {hidden('great great')}",
        f"{hidden('awful')} great great",
    ]
    assert set(victim.exact.rewritten(texts)) == {texts[0]}
    assert len(set(victim.input_keys(texts))) == 3
    assert victim.exact.predict(texts)[1] == "bad"


def test_windows_count_the_models_tokens_and_not_words(runs):
    model = Predictor(runs["bert"], guards=[Windows(flagged="bad", size=1000)])
    pieces = model.guards[0].readings("!" * 3000 + "awful" + "?" * 3000, model.guard_context)
    awful = model.tokenizer.convert_tokens_to_ids("awful")
    assert any(awful in ids for ids in model.tokenizer(pieces, truncation=True)["input_ids"])


def test_a_guarded_run_answers_alike_everywhere(cli, runs, guarded):
    texts = [*DISGUISED, PADDING + "was awful"]
    model, before = Predictor(guarded), Predictor(runs["cnn"])
    assert [guard.name for guard in model.guards] == ["unicode", "spelling", "windows"]
    expected = model.logits(texts)
    assert expected[:2] == pytest.approx(before.logits(PLAIN), abs=1e-5)
    assert model.predict(texts) == ["bad", "good", "bad"]
    assert before.logits([texts[2]]) == pytest.approx(before.logits([PADDING]))

    printed = cli("predict", guarded, input="\n".join(texts))
    rows = [
        list(json.loads(line)["probabilities"].values()) for line in printed.stdout.splitlines()
    ]
    assert np.array(rows) == pytest.approx(model.probabilities(texts), abs=1e-5)
    assert "are cut" not in printed.stderr
    wrapper = runpy.run_path(str(guarded / "model.py"))["model"]
    assert wrapper(texts).numpy() == pytest.approx(expected, abs=1e-5)
    assert "Correct 30/30" in textattack("eval", guarded, "-n", "-1")


def test_the_run_keeps_its_data_and_says_that_it_was_guarded_later(runs, guarded):
    old, new = read_run(runs["cnn"]), read_run(guarded)
    assert new.data == old.data and new.recipe == "unicode+spelling+windows around siwcon"
    assert "added after its training" in new.notes[-1] and not new.test
    assert "words" not in (guarded / "recipe.yaml").read_text().partition("guards:")[2]
    assert set(new.files) == {file.name for file in guarded.iterdir()} - {"run.json"}


def test_an_attack_reaches_all_that_windows_read(guarded):
    victim = NetworkVictim.from_folder(guarded, "run", torch.device("cpu"), "fp32")
    texts = [PADDING * 3 + end for end in ("awful", "great", "graet")]
    awful, great, mistyped = victim.input_keys(texts)
    assert awful != great == mistyped
    assert np.array_equal(*victim.word_vectors(["great", "graet"]))
    example, searched = Example(0, (texts[0],), 0), []

    def work(_, part):
        searched.append(part)
        return Outcome(part, "survived", 0)

    on_the_part_read(work, victim, example)
    assert searched == [example]


def test_a_model_that_is_no_run_is_guarded_with_or_without_data(cli, runs, easy_file):
    source = shutil.copytree(runs["bert"], Path("plain"))
    (source / "run.json").unlink()
    assert cli("guard", source, "--with", "unicode", "--out", "bare").stdout == "bare\n"
    assert read_run(Path("bare")).opens_with == "ta_defense.Predictor"
    assert "no data of its own" in cli("eval", "bare", "--attacks", "fullwidth").stderr
    ta_defense.guard("bare", [Windows(size=8)], dataset=easy_file, out="more")
    assert Predictor("more").guards == (Unicode(), Windows(size=8))
    rows = ta_defense.evaluate(["bare", "more"], "fullwidth", dataset=easy_file, n=8)
    assert all(row["accuracy_under_attack"] == row["clean_accuracy"] for row in rows)


def test_a_guard_that_is_named_again_keeps_its_other_settings(guarded):
    again = ta_defense.guard(guarded, "windows", settings={"size": 32}, out="again")
    assert Predictor(again).guards[-1] == Windows(flagged="bad", size=32)


def test_a_lone_surrogate_is_read_and_a_missing_text_is_refused(runs, guarded):
    for model in (Predictor(runs["cnn"]), Predictor(guarded)):
        odd, replaced = ([f"awful {sign}", f"{sign} {PADDING}"] for sign in "\ud800\ufffd")
        assert model.logits(odd) == pytest.approx(model.logits(replaced))
        with pytest.raises(InputError, match="NoneType"):
            model.predict(["awful", None])


def test_a_run_of_format_1_keeps_its_own_guard():
    ta_defense.guard(STORED / "run-1-ranmask", "unicode", out="new")
    assert [guard.name for guard in Predictor("new").guards] == ["unicode", "ranmask"]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--with", "unicod"], "Did you mean unicode"),
        (["--with", ","], "Give a list of guards"),
        (["--with", "unicode,unicode"], "given twice"),
        (["--with", "windows", "--flagged", "bda"], "Unknown class to flag"),
        (["--with", "unicode", "--flagged", "bda"], "Unknown class to flag"),
        (["--with", "windows", "--set", "size=1"], "size"),
        (["--with", "windows", "--set", "sise=9"], "windows.size"),
    ],
)
def test_bad_input_writes_nothing(cli, runs, arguments, complaint):
    result = cli("guard", runs["cnn"], *arguments, "--out", "new")
    assert result.exit_code == 2 and complaint in result.stderr and not Path("new").exists()


def test_a_model_is_never_replaced_by_its_guarded_copy(runs):
    with pytest.raises(InputError, match="kept as it is"):
        ta_defense.guard(runs["cnn"], "unicode", out=runs["cnn"], overwrite=True)


def test_guards_compose_with_a_recipe_by_name_and_as_objects(easy_file):
    options = {"model": "cnn", "dataset": easy_file, "settings": {"epochs": 1}, "flagged": "bad"}
    run = ta_defense.train("spelling+flooding", guards=[Unicode(hidden="remove")], **options)
    assert read_run(run).recipe == "unicode+spelling+flooding"
    model = Predictor(run)
    unicode, spelling = model.guards
    assert unicode.flagged == "bad" and "flagged: bad" in (run / "recipe.yaml").read_text()
    assert unicode.hidden == "remove" and spelling.words.startswith("the was of ")
    assert model.logits(DISGUISED) == pytest.approx(model.network_logits(PLAIN))
