"""`scan`, on a filter whose weak points are known."""

import json
import re
import shlex
import shutil
import subprocess
from html import unescape
from pathlib import Path

import pytest
from scanning_support import HAM, SPAM, write_filter, write_messages
from servers import Reply, serving
from support import write_csv

import ta_defense
from ta_defense.guards.spelling import Spelling

QUICK = ("--attacks", "fullwidth", "--flagged", "spam")


def commands_in(summary):
    """Return each printed command's arguments, as a shell reads them."""
    for line in re.findall(r"^ *ta-defense (.*)$", summary, re.MULTILINE):
        words = subprocess.check_output(["bash", "-c", f"printf '%s\\0' {line}"], text=True)
        yield words.split("\0")[:-1]


def by_name(rows):
    """Key the rows by the guards, and the trick."""
    return {(row["model"].rpartition(".py")[2].strip("+"), row["attack"]): row for row in rows}


@pytest.fixture
def asked():
    write_messages("messages.csv")
    return write_filter("filter.py")


def test_the_rows_are_those_of_eval(hostile_scan, cli, monkeypatch, tmp_path):
    monkeypatch.chdir(hostile_scan.folder)
    options = ["--attacks", "evasions,deepwordbug", "--no-audit", "--json", "--out", tmp_path]
    result = cli("eval", hostile_scan.model, *hostile_scan.arguments, *options)
    scanned = by_name(hostile_scan.rows)
    for name, row in by_name(json.loads(result.stdout)).items():
        assert row.keys() == scanned[name].keys()
        differing = {key for key in row if row[key] != scanned[name][key]}
        assert differing <= {"seconds", "record"}, name
    assert scanned["", "fullwidth"]["attack_success_rate"] == 1
    assert scanned["unicode", "fullwidth"]["attack_success_rate"] == 0
    for guard in ("unicode", "spelling", "windows"):
        assert scanned[guard, "deepwordbug"]["n"] == len(SPAM)


def test_hostile_names_and_texts_cannot_drive_the_terminal(hostile_scan):
    assert all(map(str.isprintable, hostile_scan.terminal.split("\n")))
    assert "Not shown to stop: split words and typos." in hostile_scan.terminal
    assert "<U+001B>" in hostile_scan.terminal
    summary = [line for line in hostile_scan.terminal.split("\n") if line[:8] != "Scanning"]
    assert len(summary) <= 28 and "ran out" not in hostile_scan.terminal


def test_the_next_commands_run_as_printed(hostile_scan, cli, monkeypatch, tmp_path):
    monkeypatch.chdir(shutil.copytree(hostile_scan.folder, tmp_path / "copy"))
    on_page = re.findall("<pre>(.*?)</pre>", hostile_scan.page.read_text())
    guard, scan, *others = commands_in(unescape(re.sub("<.*?>", "", "\n".join(on_page))))
    assert [guard, scan] == list(commands_in(hostile_scan.terminal)) and others
    assert guard[0] == "guard" and "unicode" in guard[guard.index("--with") + 1]
    for command in (guard, *others):
        assert cli(*command).exit_code == 0, command
    again = cli(*scan, "-n", 2, "--json")
    assert re.search("Left out unicode.*: already part of the model", again.stderr)
    rows = json.loads(again.stdout)
    assert next(row for row in rows if row["attack"] == "fullwidth")["attack_success_rate"] == 0
    assert not Path("hacked").exists()


def test_a_network_is_told_to_harden(runs, cli):
    result = cli("scan", runs["cnn"], "--attacks", "fullwidth,deepwordbug", "--no-audit", "-n", 4)
    assert "substitute for GloVe" in result.stdout
    (train,) = commands_in(result.stdout)
    assert train[:3] == ["train", "--recipe", "harden"]
    assert cli(*train, "--set", "epochs=1", "--set", "batch_size=256").exit_code == 0


def test_a_transformer_is_told_to_certify_where_its_data_is_enough(runs, cli, monkeypatch):
    scan = ["scan", runs["bert"], "--attacks", "fullwidth,deepwordbug", "--no-audit", "-n", 4]
    (train,) = commands_in(cli(*scan).stdout)
    assert train[:3] == ["train", "--recipe", "harden"]
    monkeypatch.setattr("ta_defense.scanning.next_steps._FEWEST_ROWS_TO_CERTIFY", 100)
    (train,) = commands_in(cli(*scan).stdout)
    assert train[:5] == ["train", "--recipe", "certified", "--set", "threat=typos"]
    assert cli(*train).exit_code == 0
    assert ta_defense.Predictor(train[-1]).certify(["the film was great"])[0].label == "good"


def test_a_budget_is_shared_kept_and_gone_on_from(asked, cli):
    options = ["--attacks", "fullwidth,deepwordbug", "--flagged", "spam", "--no-audit", "--json"]
    command = ["scan", "filter.py", "--dataset", "messages.csv", *options, "--max-queries", 800]
    first = cli(*command)
    assert asked() <= 800 and "(--max-queries) ran out" in first.stderr
    rows = by_name(json.loads(first.stdout))
    assert all((guard, "fullwidth") in rows for guard in ("", "unicode", "spelling", "windows"))
    later = by_name(json.loads(cli(*command).stdout))
    searched = [
        sum(row["n"] for (_, trick), row in each.items() if trick == "deepwordbug")
        for each in (rows, later)
    ]
    assert searched[0] < searched[1] and asked() <= 1600


def test_what_was_not_reached_is_not_run_and_not_safe(asked, cli, monkeypatch):
    options = ["--dataset", "messages.csv", "--attacks", "hiddenpadding,pwws", "--flagged", "spam"]
    monkeypatch.setattr("ta_defense.scanning.scanner._SECONDS_TO_LOAD", 3600)
    result = cli("scan", "filter.py", *options)
    assert "Not run, as the scan ended before it: synonyms." in result.stdout
    assert result.stdout.startswith("The scan of filter.py is unfinished")
    assert "That does not mean safe" in Path("scan/scan.html").read_text()
    spent = cli("scan", "filter.py", *options, "--max-queries", 20)
    assert spent.exit_code == 1 and "--max-queries ran out before" in spent.stderr


def test_an_interrupted_scan_goes_on(asked, cli, monkeypatch):
    command = ["scan", "filter.py", "--dataset", "messages.csv", *QUICK]
    with monkeypatch.context() as patch:
        patch.setattr(Spelling, "logits", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        stopped = cli(*command)
    assert stopped.exit_code == 1 and stopped.stderr.count("Run the same command again") == 1
    assert cli(*command).exit_code == 0 and not list(Path("scan").rglob("*.partial.jsonl"))


def test_spelling_learns_no_row_that_it_is_measured_on(asked, monkeypatch):
    words = [a + b for a in ("cold", "warm", "late", "good") for b in (" day", " tea", " bus")]
    rows = [(f"{text} {each}", "spam") for text in SPAM for each in words]
    write_csv(Path("many.csv"), ["text", "label"], rows + [(text, "ham") for text in HAM])
    learned, fitted = set(), Spelling.fitted

    def noting(self, texts):
        learned.update(texts := list(texts))
        return fitted(self, texts)

    monkeypatch.setattr(Spelling, "fitted", noting)
    found = ta_defense.scan("filter.py", dataset="many.csv", flagged="spam", attacks="chunks", n=40)
    log = Path(found[0]["record"]).with_suffix(".jsonl").read_text().splitlines()
    measured = {json.loads(line)["original"][0] for line in log}
    assert len(measured) == 40 and len(learned) > 50 and not learned & {*measured, *HAM}


def test_the_guarded_model_can_be_scanned_at_the_same_false_positive_rate(cli):
    from joblib import dump
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    rows = [(f"{'free cash ' * (1 + n % 9)}{n}", "spam") for n in range(90)]
    rows += [(f"{text} {n}", "ham") for text in HAM[:4] for n in range(25)]
    write_csv(Path("many.csv"), ["text", "label"], rows)
    pipeline = make_pipeline(CountVectorizer(), MultinomialNB())
    dump(pipeline.fit(["hello there", "free cash"], ["ham", "spam"]), "f.pkl")
    options = ["--flagged", "spam", "--attacks", "chunks", "-n", 12, "--false-positive-rate", 0.04]
    guard, scan = commands_in(cli("scan", "f.pkl", "--dataset", "many.csv", *options).stdout)
    assert "spelling" in guard[guard.index("--with") + 1]
    assert (cli(*guard).exit_code, cli(*scan).exit_code) == (0, 0)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "inbox.txt",
            "\n".join(f"{text}, ok, bye" if "anna" in text else text for text in HAM + SPAM),
        ),
        ("inbox.csv", "id,text\n" + "\n".join(f"{i},{t}" for i, t in enumerate(HAM + SPAM))),
    ],
)
def test_a_file_with_no_labels_is_scanned_against_the_models_answers(asked, cli, name, content):
    Path(name).write_text(content)
    result = cli("scan", "filter.py", "--dataset", name, *QUICK, "--json")
    row = json.loads(result.stdout)[0]
    assert (row["n"], row["attack_success_rate"]) == (len(SPAM), 1)
    assert "no labels" in row["notes"][-1] and "labelled by the model" in row["split"]
    for shown in (result.stderr, Path("scan/scan.html").read_text()):
        assert "was read with no labels" in shown and "False positives" not in shown
    ranked = cli("leaderboard", "scan")
    assert ranked.exit_code == 2 and "no labels" in ranked.stderr


def test_a_multi_label_function_and_a_second_model_share_one_page(asked, cli):
    Path("tags.py").write_text(
        "def model(texts):\n"
        "    return [{w: 0.9 if k in t.split() else 0.2 for w, k in KEYS.items()} for t in texts]\n"
        "KEYS = {'spam': 'prize', 'personal': 'anna'}\n"
    )
    result = cli("scan", "tags.py", "filter.py", "--dataset", "messages.csv", *QUICK)
    page = Path("scan/scan.html").read_text()
    for name in ("tags.py", "filter.py"):
        assert f"{name} can be evaded" in result.stdout and f"<h1>{name} can be" in page
    guard, scan, *_ = commands_in(result.stdout)
    assert cli(*guard).exit_code == 0
    row = json.loads(cli(*scan, "--json").stdout)[0]
    assert (row["n"], row["accuracy_under_attack"]) == (len(SPAM), 1)


def test_failed_requests_are_shown_apart(cli):
    def answer(request):
        text = request.body["text"]
        if not text.isascii():
            return Reply(400)
        return {"label": "spam" if "prize" in text else "ham"}

    write_messages("messages.csv")
    with serving(answer) as server:
        lines = ["kind: http", f"url: {server.url}", "request: {text: $text}", "response: label"]
        Path("filter.yaml").write_text("\n".join([*lines, "labels: [ham, spam]", "cache: false"]))
        options = ["--attacks", "fullwidth,chunks", "--flagged", "spam", "-n", 3]
        result = cli("scan", "filter.yaml", "--dataset", "messages.csv", *options)
    assert "Not run, as the model gave no answer: wide letters." in result.stdout
    assert re.search("not counted as stopped: (failed requests|refusals): 3", result.stdout)
    assert result.stderr.count("expect roughly") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--dataset two.csv", "Cannot tell which column holds the label"),
        ("--dataset ham.txt --flagged spam", "nothing to attack"),
        ("--dataset ham.txt --flagged spam --false-positive-rate 0.1", "is for labelled data"),
        ("--dataset messages.csv --flagged eggs", "Unknown label 'eggs'"),
        ("--dataset messages.csv --minutes 0", "--minutes must be"),
        ("--dataset messages.csv --out ham.txt", "is a file"),
        ("--dataset gone.csv", "There is no file"),
    ],
)
def test_bad_input_is_refused(asked, cli, arguments, message):
    Path("two.csv").write_text("text,sentiment,class\na b,x,y\nc d,y,x\n")
    Path("ham.txt").write_text("\n".join(HAM))
    result = cli("scan", "filter.py", *shlex.split(arguments))
    assert result.exit_code == 2 and message in result.stderr
