"""Real parts at small size. `make test` prepares the portable resources first."""

import gc
import os
import re
from collections import Counter
from dataclasses import replace
from functools import cache

import pytest
import torch
import transformers
from click.testing import CliRunner
from support import write_csv

import ta_defense
from ta_defense.cli import main
from ta_defense.data.splits import shuffled
from ta_defense.resources import use_nltk_data, word_vectors
from ta_defense.resources.hub import model_folder
from ta_defense.support.patching import replaced

os.environ.pop("TA_DEFENSE_DATA", None)
os.environ["CUDA_VISIBLE_DEVICES"] = ""  # The tests' own tensors and tolerances are the CPU's.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # Keeps Ray on the loopback address.
use_nltk_data()

_TINY = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}


@pytest.fixture(scope="session")
def mr():
    return ta_defense.load_dataset("mr")


@pytest.fixture(scope="module", autouse=True)
def lasting_objects_frozen():
    """Loading a victim collects garbage, which would scan every imported library each time."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def common_vectors(easy_file, pair_file):
    """Word models trained in this process start from the real vectors of 2,000 common words.

    Updating and saving the whole vocabulary would take most of their time.
    """

    @cache
    def common(profile):
        reviews = ta_defense.load_dataset("mr").splits["train"]
        counts = Counter(word for review in reviews for word in review.input.split())
        kept = {word for word, _ in counts.most_common(2000)}
        kept.update(re.findall(r"\w+", (easy_file.read_text() + pair_file.read_text()).lower()))
        whole = word_vectors(profile)
        rows = [row for row, word in enumerate(whole.words) if word in kept]
        return replace(whole, words=[whole.words[row] for row in rows], matrix=whole.matrix[rows])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ta_defense.api.train.word_vectors", common)
        patch.setattr("ta_defense.training.certifying.word_vectors", common)
        yield


@pytest.fixture(scope="session")
def texts(mr):
    return [example.input for example in shuffled(mr.splits["test"], 0)[:12]]


@pytest.fixture(scope="session")
def easy_file(tmp_path_factory):
    """300 short reviews that any model learns in a few steps."""
    things = ["film", "plot", "cast", "music", "ending", "script"]
    openers = ["the", "honestly the", "i think the", "to me the", "in the end the"]
    words = {
        "good": ["great", "wonderful", "superb", "lovely", "excellent"],
        "bad": ["awful", "terrible", "boring", "dreadful", "poor"],
    }
    rows = [
        (f"{opener} {thing} was {word}", label)
        for opener in openers
        for thing in things
        for label in words
        for word in words[label]
    ]
    return write_csv(tmp_path_factory.mktemp("data") / "reviews.csv", ["text", "label"], rows)


@pytest.fixture(scope="session")
def pair_file(tmp_path_factory):
    """128 pairs, with a class and a score from 0.5 to 4.5 that both depend on both texts."""
    moods = {"great": 3, "lovely": 1, "boring": -1, "awful": -3}
    rows = [
        (
            f"I found the {thing} {ours}",
            f"S said it was {theirs}",
            "yes" if total > 0 else "no",
            2.5 + 0.4 * total,
        )
        for thing in ["film", "plot", "cast", "music", "ending", "script", "story", "acting"]
        for ours in moods
        for theirs in moods
        for total in [moods[ours] + (2 if moods[theirs] > 0 else -2)]
    ]
    header = ["premise", "hypothesis", "label", "rating"]
    return write_csv(tmp_path_factory.mktemp("data") / "pairs.csv", header, rows)


@pytest.fixture(scope="session")
def encoders(tmp_path_factory):
    """Folders of untrained, tiny encoders without heads, by architecture."""
    root = tmp_path_factory.mktemp("encoders")
    bert_vocabulary = model_folder("sentence-transformers/all-MiniLM-L6-v2")
    reviews = [example.input for example in ta_defense.load_dataset("mr").splits["validation"]]
    roberta = transformers.RobertaTokenizerFast(tokenizer_object=_roberta_pieces(reviews))
    tokenizers = {
        "bert": transformers.BertTokenizerFast.from_pretrained(bert_vocabulary),
        "distilbert": transformers.DistilBertTokenizerFast(str(bert_vocabulary / "vocab.txt")),
        "roberta": roberta,
    }
    for kind, tokenizer in tokenizers.items():
        width = {"hidden_dim": 64} if kind == "distilbert" else {"intermediate_size": 64}
        config = transformers.AutoConfig.for_model(
            kind, vocab_size=len(tokenizer), pad_token_id=tokenizer.pad_token_id, **_TINY, **width
        )
        config.max_position_embeddings, tokenizer.model_max_length = 130, 128
        config.initializer_range = 0.05  # Large enough that every input moves the output.
        torch.manual_seed(0)
        transformers.AutoModel.from_config(config).save_pretrained(root / kind)
        tokenizer.save_pretrained(root / kind)
    return {kind: root / kind for kind in tokenizers}


def _roberta_pieces(texts):
    from tokenizers import ByteLevelBPETokenizer, processors

    pieces = ByteLevelBPETokenizer()
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    pieces.train_from_iterator(texts, vocab_size=2000, special_tokens=special, show_progress=False)
    pieces.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    return pieces._tokenizer


@pytest.fixture(scope="session")
def runs(tmp_path_factory, easy_file, encoders):
    """A SIWCon run of each model family, trained on the easy file."""
    root = tmp_path_factory.mktemp("runs")
    small = {"epochs": 4, "batch_size": 8, "learning_rate": 3e-3}
    return {
        name: ta_defense.train(
            "siwcon", model=model, dataset=easy_file, out=root / name, settings=small
        )
        for name, model in {"lstm": "lstm", "cnn": "cnn", "bert": encoders["bert"]}.items()
    }


@pytest.fixture(params=["lstm", "cnn", "bert"])
def run(request, runs):
    return runs[request.param]


@pytest.fixture
def interrupting_epoch_three(monkeypatch):
    """A context in which training gets Ctrl-C. In the whole test, the last epoch is the one kept,
    or equal weights would say nothing of the resumed one."""
    trainer = ta_defense.DefenseTrainer
    training_step, end_epoch = trainer.training_step, trainer._end_epoch

    def interrupted(self, *step):
        if len(self.history) == 2:
            raise KeyboardInterrupt
        return training_step(self, *step)

    def improving(self, scores):
        end_epoch(self, scores | {"accuracy": len(self.history) / 10})

    monkeypatch.setattr(trainer, "_end_epoch", improving)
    return replaced(trainer, "training_step", interrupted)


@pytest.fixture
def shorten_audits(monkeypatch):
    """Call it with the most queries that a stage of the audit may make in this process."""
    from ta_defense.search.stages.base import AUDIT_SETTINGS

    def shorten(queries):
        for stage in ("threat_queries", "labels_queries", "random_queries"):
            monkeypatch.setitem(AUDIT_SETTINGS, stage, queries)

    return shorten


@pytest.fixture(autouse=True)
def empty_working_folder(tmp_path, monkeypatch):
    """Keeps the default `runs` and `results` out of the checkout, where a user's own may be."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli():
    """Runs a command. An uncaught exception fails the test."""

    def invoke(*arguments, **options):
        return CliRunner().invoke(
            main, list(map(str, arguments)), catch_exceptions=False, **options
        )

    return invoke
