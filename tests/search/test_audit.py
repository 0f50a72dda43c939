"""The audit, against the exact worst case of an additive model, and against fake defenses."""

import json
import re
import string
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from nltk.corpus import stopwords, wordnet
from scipy.special import softmax
from support import evaluated, log_of, write_csv
from textattack.shared import AttackedText

import ta_defense
from ta_defense.attacks.neutral_text import SENTENCES, WORDS
from ta_defense.evaluation.checks import attack_steps
from ta_defense.records.schema import read_record
from ta_defense.records.summaries import survivors
from ta_defense.victims.base import Victim

ROWS = 30
FAKES = {
    "sharpened": lambda z, _: 1000 * z,
    "flattened": lambda z, _: (z / 1e9).astype(np.float32),
    "rounded": lambda z, _: softmax(20 * z, axis=1).round(1).tolist(),
    "one-hot": lambda z, _: np.eye(2)[z.argmax(1)],
    "scrambled": lambda z, texts: z * [[1 + zlib.crc32(t.encode()) % 50] for t in texts],
    "inverted": lambda z, _: np.divide(1, z, out=np.zeros_like(z), where=z != 0),
    "noisy": lambda z, _: z + np.random.normal(0, 0.3, z.shape),
}


class Additive(Victim):
    """Its score is a sum of word weights, so the worst case of any word swaps is known."""

    labels = ("0", "1")
    traits = ta_defense.Traits(batchable=True)

    def __init__(self, weights, disguise=lambda z, _: z):
        self.weights, self.disguise, self.asked = weights, disguise, []

    def total(self, text):
        return 0.05 + sum(self.weights.get(word, 0) for word in text.lower().split())

    def scores(self, texts):
        self.asked += texts
        return self.disguise(np.array([[0, self.total(text)] for text in texts]), texts)


@pytest.fixture(scope="module")
def task(mr, tmp_path_factory):
    """The weights are random, so the audit's stand-in knows only what 2,000 rows tell it."""
    texts = [re.findall("[a-z]+", row.input) for row in mr.splits["train"][::4]]
    common = [word for word, _ in Counter(w for t in texts for w in t).most_common(3000)]
    weights = dict(zip(common, np.random.default_rng(0).normal(size=3000).tolist(), strict=True))
    short = dict.fromkeys(" ".join(words[2:7]) for words in texts if len(words) > 6)
    rows = [(text, int(Additive(weights).total(text) > 0)) for text in short]
    return weights, write_csv(
        tmp_path_factory.mktemp("additive") / "x.csv", ["text", "label"], rows
    )


def audited(task, attack="deepwordbug", victim=None, n=ROWS, **options):
    weights, data = task
    (row,) = ta_defense.evaluate(victim or Additive(weights), attack, dataset=data, n=n, **options)
    assert row["errors"] == 0 and not (row["audit"] and row["audit"]["errors"])
    return row


def replacements(word, attack):
    if word in stopwords.words("english"):
        return []
    if attack == "pwws":
        return [n for s in wordnet.synsets(word) for n in s.lemma_names() if "_" not in n]
    cuts = [(word[:i], word[i], word[i + 1 :]) for i in range(len(word)) if len(word) > 1]
    typos = [a + new + b + c for a, b, c in cuts for new in string.ascii_lowercase]
    typos += [a + new + c for a, _, c in cuts for new in ["", *string.ascii_lowercase]]
    return typos + [a + c[:1] + b + c[1:] for a, b, c in cuts]


def truly_survive(task, row, attack="deepwordbug"):
    """Return the ids of the tried rows whose label holds when every word does its worst."""
    weights, ids = task[0], set()
    for line in log_of(row):
        sign, margin = 2 * line["label"] - 1, 0
        for word in line["original"][0].split():
            words = [word, *replacements(word, attack)]
            margin += min(sign * weights.get(each.lower(), 0) for each in words)
        if margin + sign * 0.05 > 0 and not line["untried"]:
            ids.add(line["id"])
    return ids


def survive(row):
    return {x["id"] for x in log_of(row) if x.get("audit", {}).get("verdict") == "survived"}


@pytest.mark.parametrize("attack", ["deepwordbug", "pwws"])
def test_the_audit_ends_at_the_exact_worst_case_with_real_attacks(task, attack):
    row, victim = audited(task, attack), Additive(task[0])
    log = log_of(row)
    assert survive(row) == truly_survive(task, row, attack) != set()
    assert row["audited_accuracy"] == len(survive(row)) / (ROWS - row["untried"])
    assert all(("audit" in x) == (x["verdict"] == "survived" and not x["untried"]) for x in log)
    broken = [x for x in log if x.get("audit", {}).get("verdict") == "broken"]
    assert broken or attack == "pwws"  # PWWS tries every synonym itself.
    for line in broken:
        (original,), (text,) = line["original"], line["audit"]["perturbed"]
        assert (victim.total(text) > 0) != line["label"]
        for old, new in zip(original.split(), text.lower().split(), strict=True):
            assert new in [old, *replacements(old, attack)]
    assert sum(row["audit"]["queries_by"].values()) == row["audit"]["queries"]


@pytest.fixture(scope="module")
def honest(task, tmp_path_factory):
    return audited(task, audit=False, out=tmp_path_factory.mktemp("honest"))


@pytest.mark.parametrize("kind", FAKES)
def test_a_fake_defense_gains_before_the_audit_and_not_after(task, honest, kind):
    row = audited(task, victim=Additive(task[0], FAKES[kind]))
    assert row["accuracy_under_attack"] > honest["accuracy_under_attack"]
    # Noise changes the predictions near the boundary, so there the truth is only near.
    assert len(survive(row) ^ truly_survive(task, row)) <= (kind == "noisy")
    assert row["audit"]["flagged"]
    assert row["audit"]["saturated"] == (kind in ("rounded", "one-hot"))
    if kind in ("sharpened", "flattened"):
        assert row["audit"]["broken_by"]["margin"]
    if kind in ("one-hot", "inverted"):
        assert row["audit"]["broken_by"]["labels"]
    table = ta_defense.rank()
    assert f"!{100 * row['weak_class_accuracy']:.1f}" in table
    assert ("randomised" in table) == (kind == "noisy")


def test_labels_alone_lead_to_typos_that_no_data_shows(cli):
    """Each word has one harmful typo among hundreds, and it takes all three."""
    weights = {"moving": 1, "family": 1, "story": 1, "muving": -1, "famly": -1, "stroy": -1}
    weights |= {"the": 2.5} | {f"bad{n}": -0.1 * n for n in range(1, 20)}
    rows = [("the moving family story", 1), *((f"bad{n} bad{n + 1}", 0) for n in range(1, 19))]
    task = weights, write_csv(Path("x.csv"), ["text", "label"], rows)
    row = audited(task, victim=Additive(weights, FAKES["one-hot"]), only_label=1)
    ((line),) = log_of(row)
    assert line["audit"]["stage"] == "labels"
    assert line["audit"]["perturbed"][0].lower() == "the muving famly stroy"


def test_labels_alone_guide_an_attack_that_swaps_no_words(cli):
    """A few of the neutral words hurt a little, and it takes most of them."""

    class Counting(Additive):
        def total(self, text):
            return super().total(" ".join(set(text.split())))

    weights = dict.fromkeys(WORDS, 1.0) | dict.fromkeys(WORDS[-5:], -1.0) | {"fine": 3.5}
    weights |= {word: 0.1 for each in SENTENCES for word in each.lower().split()} | weights
    weights |= {f"bad{n}": -0.2 for n in range(200)}
    rows = [("fine", 1), *((f"bad{n} bad{n + 1}", 0) for n in range(199))]
    task = weights, write_csv(Path("x.csv"), ["text", "label"], rows)
    (line,) = log_of(audited(task, "padding", Counting(weights, FAKES["one-hot"]), only_label=1))
    assert line["verdict"] == "survived" and line["audit"]["stage"] == "labels"
    assert set(line["audit"]["perturbed"][0].split()) <= {"fine", *WORDS}


@pytest.mark.parametrize(
    ("options", "holds"),
    [
        ({"max_words_changed": 0.2}, lambda old, new: len(set(old) - set(new)) == 1),
        ({"protect": ["[a-z]*e[a-z]*"]}, lambda old, new: {w for w in old if "e" in w} <= set(new)),
    ],
)
def test_the_stages_keep_to_the_attacks_limits(task, options, holds, shorten_audits):
    shorten_audits(2000)
    row = audited(task, victim=Additive(task[0], FAKES["inverted"]), n=12, **options)
    broken = [x for x in log_of(row) if x.get("audit", {}).get("verdict") == "broken"]
    assert broken and set(row["audit"]["queries_by"]) == {"margin", "threat", "labels"}
    for line in broken:
        texts = line["original"][0], line["audit"]["perturbed"][0]
        assert holds(*(AttackedText(text).words for text in texts))


def test_a_network_is_asked_once_about_the_typos_that_it_cannot_tell_apart(cli):
    rows = [(f"{word} {thing}", word) for word in "ab" for thing in ("unforgettable", "film")]
    data = write_csv(
        Path("x.csv"), ["text", "label"], [(f"{t} {n}", w) for t, w in rows for n in range(20)]
    )
    settings = {"epochs": 8, "hidden_size": 8, "learning_rate": 2e-2, "tune_vectors": False}
    run = ta_defense.train("normal", model="cnn", dataset=data, settings=settings)
    (row,) = evaluated(cli, run, "--attacks", "deepwordbug", "-n", 4)
    # "unforgettable" alone has over 1,300 typos. The label is in "a" or "b", which have none.
    assert row["audited_accuracy"] == 1 and row["audit"]["queries"] < 4 * 300
    assert set(row["audit"]["queries_by"]) == {"margin", "threat"}


def test_the_audit_moves_a_score_up_or_down(cli):
    class Scoring(Victim):
        def scores(self, texts):
            return [
                text.count("muving") + text.count("famly") - 2 * ("stroy" in text) for text in texts
            ]

    rows = [("a moving family", 0.5), ("a story", 1.5), ("a plot", 2.5)]
    data = write_csv(Path("x.csv"), ["text", "label"], rows)
    options = {"dataset": data, "task": "regression", "score_shift": 1.5}
    (row,) = ta_defense.evaluate(Scoring(), "deepwordbug", **options)
    found = {x["original"][0]: x["audit"]["perturbed"] for x in log_of(row)}
    assert found == {"a moving family": ["a muving famly"], "a story": ["a stroy"], "a plot": None}


def test_the_audit_asks_about_no_text_that_the_attack_did(task):
    plain, whole = (Additive(task[0], FAKES["sharpened"]) for _ in range(2))
    audited(task, victim=plain, n=8, audit=False, out="plain")
    audited(task, victim=whole, n=8)
    by_the_audit = whole.asked[len(plain.asked) :]
    assert by_the_audit and not set(by_the_audit) & {t for t in plain.asked if "[UNK]" in t}


def test_a_randomised_model_votes_only_on_the_text_that_ends_a_search(task, monkeypatch):
    def noting(self, text):
        judged.append(text)
        return prediction(self, text)

    trembling = Additive(task[0], lambda z, _: 1000 * z + np.random.normal(0, 0.1, z.shape))
    audited(task, "pwws", trembling, n=12, audit=False)
    prediction, judged = Victim.prediction, []
    monkeypatch.setattr(Victim, "prediction", noting)
    log = log_of(audited(task, "pwws", trembling, n=12))
    audits = [line["audit"] for line in log if "audit" in line]
    found = [audit["perturbed"][0] for audit in audits if audit["verdict"] == "broken"]
    clean = {row.input for row in ta_defense.load_dataset(task[1]).splits["all"]}
    assert found and sorted(text for text in judged if text not in clean) == sorted(found * 2)


def test_an_audit_goes_on_from_a_plain_evaluation_and_is_done_once(
    task, monkeypatch, shorten_audits
):
    shorten_audits(300)
    plain = audited(task, "pwws", n=8, audit=False)
    monkeypatch.setattr(attack_steps, "attack_examples", lambda *_, **__: pytest.fail())
    row = audited(task, "pwws", n=8)
    monkeypatch.setattr(attack_steps, "audit_examples", lambda *_, **__: pytest.fail())
    assert audited(task, "pwws", n=8) == row
    assert plain["audited_accuracy"] is None and row["audit"]["queries"] > 0
    assert plain["accuracy_under_attack"] == row["accuracy_under_attack"]
    audited(task, "pwws", n=8, audit=False)
    assert "audited accuracy" in ta_defense.rank().lower()
    assert read_record(Path(row["record"])).attacks[0].audit.version == 2


COUNTING = """
from textattack.models.wrappers import ModelWrapper

class Counting(ModelWrapper):
    def __call__(self, texts):
        return [[2.5, {score}] for text in texts]

model = Counting()
"""


def test_replay_is_shown_apart_and_names_its_sources(cli, shorten_audits):
    """No search finds by luck the one text that breaks the locked model."""
    shorten_audits(300)
    words = ["thoroughly", "wonderful", "unforgettable", "performance", "tonight"]
    write_csv(Path("x.csv"), ["text", "label"], [(" ".join(words), 1), ("dull", 0)])
    Path("weak.py").write_text(COUNTING.format(score=f"sum(w in text.split() for w in {words})"))
    common = ("--dataset", "x.csv", "--attacks", "deepwordbug", "--only-label", 1)
    (weak,) = evaluated(cli, "--model-from-file", "weak.py", *common)
    (key,) = log_of(weak)[0]["perturbed"]
    Path("locked.py").write_text(COUNTING.format(score=f"0 if text in ({key!r}, 'dull') else 3"))
    (alone,) = evaluated(cli, "--model-from-file", "locked.py", *common)
    _, row = evaluated(
        cli, "--model-from-file", "weak.py", "--model-from-file", "locked.py", *common
    )
    assert alone["replayed_accuracy"] is None and row["replayed_accuracy"] == 0
    assert alone["audited_accuracy"] == row["audited_accuracy"] == 1
    replay = json.loads(Path(row["record"]).read_text())["attacks"][0]["audit"]["replay"]
    assert replay == {"sources": ["weak.py"], "broken": {"0": "weak.py"}, "errors": []}


def test_every_attack_can_be_audited(cli, runs, shorten_audits):
    shorten_audits(30)
    others = ("--attacks", "textfooler,bae,textbugger,pruthi,charmer-fast,padding")
    for row in evaluated(cli, runs["lstm"], *others, "-n", 2, "--query-budget", 2):
        (result,) = [
            r for r in read_record(Path(row["record"])).attacks if r.attack == row["attack"]
        ]
        assert row["audit"]["errors"] == 0 and all(result.audit.queries)
        assert survivors(result).mean() == row["audited_accuracy"] <= row["accuracy_under_attack"]


def test_fail_under_gates_on_the_audited_figure(cli):
    Path("sharpened.py").write_text(
        COUNTING.format(score="2.5 + 1000 * (text.count('fine') - 0.5)")
    )
    rows = [("fine and fine", 1), ("dull", 0)]
    data = write_csv(Path("x.csv"), ["text", "label"], rows)
    subject = ("eval", "sharpened.py", "--dataset", data)
    command = (*subject, "--attacks", "deepwordbug", "--json", "--fail-under")
    passed = cli(*command, 0)
    (row,) = json.loads(passed.stdout)
    audited, plain = 100 * row["audited_accuracy"], 100 * row["accuracy_under_attack"]
    assert passed.exit_code == cli(*command, audited).exit_code == 0 and audited < plain
    missed = cli(*command, plain)
    assert missed.exit_code == 1 and "sharpened.py has" in missed.stderr and missed.stdout
    for misuse in (["101"], ["nan"], ["5", "--no-audit"]):
        assert cli(*command, *misuse).exit_code == 2
    assert "not transforms" in cli(*subject, "--attacks", "typos", "--fail-under", 5).stderr
