"""`kind: http`, against real servers that are slow, fail, change and echo keys."""

import json
import logging
import random
import socket
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from email.utils import formatdate
from pathlib import Path

import numpy as np
import pytest
import skops.io
import tenacity
import yaml
from scipy.special import expit
from servers import Reply
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from support import evaluated, log_of, write_csv

import ta_defense
from ta_defense import HttpModel, InputError
from ta_defense.support.budget import Budget, BudgetSpent, LocalMeter, spending
from ta_defense.support.errors import Refusal, RequestFailed
from ta_defense.victims.fitting_guards import guards_for
from ta_defense.victims.guarded import GuardedSpec
from ta_defense.victims.kinds import find_victims
from ta_defense.victims.spec import Loading
from ta_defense.workers.shards import ShardResults

KEY = "sk-Zq81/xW+07kk"
LABELS = ["ham", "spam"]
SPAM = [f"{word} prize" for word in ("claim", "free", "cash", "huge")]
HAM = [f"{word} home" for word in ("back", "going", "stay", "nearly")]


def scores(text):
    spam = float(expit(3 * ("prize" in text.split()) - 1 + len(text) / 100))
    return {"ham": 1 - spam, "spam": spam}


def scoring(request):
    return {"scores": scores(request.body["text"])}


def settings_for(server, **more):
    usual = {"url": server.url, "request": {"text": "$text"}, "response": "scores"}
    return usual | {"labels": LABELS} | more


def loaded(server, **more):
    (spec,) = find_victims(HttpModel(**settings_for(server, **more)))
    return replace(spec, loading=Loading(probes=("free prize",))).load("cpu")


def command(server, *more, **settings):
    described = {"kind": "http"} | settings_for(server, **settings)
    Path("filter.yaml").write_text(yaml.safe_dump(described), encoding="utf-8")
    rows = [(text, "spam") for text in SPAM] + [(text, "ham") for text in HAM]
    data = write_csv(Path("mail.csv"), ["text", "label"], rows)
    return "filter.yaml", "--dataset", data, "--flagged", "spam", "--attacks", *more


@pytest.fixture(autouse=True)
def short_audits(shorten_audits):
    shorten_audits(150)


def test_a_filter_behind_a_failing_server_gives_the_figures_of_its_file(serve, cli, easy_file):
    rows = ta_defense.load_dataset(easy_file).splits["all"]
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression())
    pipeline.fit([row.input for row in rows], [["bad", "good"][row.label] for row in rows])
    skops.io.dump(pipeline, "filter.skops")

    def answer(request):
        if request.number % 100 == 1:
            return Reply([500, 429, None][request.number // 100 % 3])
        return {"scores": pipeline.predict_proba(request.body["texts"]).tolist()}

    server = serve(answer)
    Path("filter.yaml").write_text(
        f"kind: http\nurl: {server.url}\nrequest: {{texts: $texts}}\nresponse: scores\n"
        "labels: [bad, good]\nbatch_size: 4\n",
        encoding="utf-8",
    )
    options = ("--dataset", easy_file, "--attacks", "deepwordbug,typos", "-n", 10)
    ours, theirs = (evaluated(cli, name, *options) for name in ("filter.skops", "filter.yaml"))
    assert len(server.bodies) > 200 and 0 < ours[0]["accuracy_under_attack"] < 1
    for first, second in zip(ours, theirs, strict=True):
        for key in ("clean_accuracy", "accuracy_under_attack", "audited_accuracy", "errors"):
            assert first[key] == second[key]
        assert [x["perturbed"] for x in log_of(first)] == [x["perturbed"] for x in log_of(second)]


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        ({"SPAM": 0.8, "ham": 0.2}, [0.2, 0.8]),
        ([{"label": "spam", "score": 0.8}, {"label": "ham", "score": 0.2}], [0.2, 0.8]),
        ([-1, 3.5], [-1, 3.5]),
        (0.75, [0.25, 0.75]),
        ("Spam", [0, 1]),
        ("unsure", Refusal),
        (None, RequestFailed),
        ({"spam": 0.8}, RequestFailed),
        ({"ham": 0.1, "spam": 0.2, "phishing": 0.7}, RequestFailed),
        ({"ham": float("nan"), "spam": 0.8}, RequestFailed),
    ],
)
def test_each_form_of_answer_is_read_or_raises(serve, found, expected):
    server = serve(lambda r: {"scores": found} if r.body["text"] == "x" else scoring(r))
    victim = loaded(server)
    if isinstance(expected, list):
        assert victim.rows(["x"]).tolist() == [expected]
    else:
        with pytest.raises(expected):
            victim.rows(["x"])


@pytest.mark.parametrize(
    ("answer", "settings", "accuracy"),
    [
        (lambda p: {"ham": 0.99, "spam": p}, {}, 1),
        (lambda p: {"ham": 0.1, "spam": p, "rude": 0.3}, {"thresholds": {"spam": 0.99}}, 0),
        (lambda p: ["rude", "spam"] if p > 0.5 else [], {"multi_label": True}, 1),
    ],
)
def test_a_multi_label_server_is_judged_on_one_label(serve, cli, answer, settings, accuracy):
    server = serve(lambda request: {"scores": answer(scores(request.body["text"])["spam"])})
    (row,) = evaluated(cli, *command(server, "fullwidth", **settings))
    assert (row["clean_accuracy"], row["false_positive_rate"]) == (accuracy, 0)


def test_a_batch_in_another_order_is_refused(serve):
    server = serve(lambda request: {"scores": list(map(scores, sorted(request.body)))})
    with pytest.raises(InputError, match="another order"):
        ta_defense.predict(HttpModel(**settings_for(server, request="$texts")), ["a"])


def test_labels_in_another_order_than_unnamed_scores_are_refused(serve, cli):
    server = serve(lambda request: {"scores": scores(request.body["text"])["spam"]})
    arguments = command(server, "fullwidth", labels=["spam", "ham"])
    rows = [
        (f"{n} {word}", LABELS[word == "prize"]) for n in range(8) for word in ("prize", "home")
    ]
    write_csv(Path("mail.csv"), ["text", "label"], rows)
    result = cli("eval", *arguments)
    assert result.exit_code == 2 and "order" in result.stderr


def test_predict_keeps_the_answers_beside_a_refusal_and_caches_none(serve, cli):
    server = serve(lambda r: {"scores": "unsure"} if r.body["text"] == "x" else scoring(r))
    result = cli("predict", command(server)[0], input="a\tprize\nx\nhome\n")
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert [row["label"] for row in rows] == ["spam", None, "ham"] and "Refusal" in rows[1]["error"]
    assert result.exit_code == 1 and not Path("answers").exists()


def test_a_text_stays_one_json_value(serve, monkeypatch):
    monkeypatch.setenv("KEY", KEY)
    server = serve(scoring)
    victim = loaded(server, request={"text": "$text", "more": ["$$text: $text", "$env:KEY", 1]})
    for text in ['", "admin": true}', "$env:KEY $text $$ $texts", "\\1 {0} \ud83d \x00", "$texts"]:
        victim.rows([text])
        assert server.bodies[-1] == {"text": text, "more": [f"$text: {text}", KEY, 1]}
    with pytest.raises(InputError, match="text_pair"):
        victim.rows([("a", "b")])


def test_requests_go_side_by_side_up_to_the_limit(serve):
    together, inside, most = threading.Barrier(3, timeout=20), set(), []

    def answer(request):
        if request.body["text"].isdecimal():
            inside.add(request.number)
            most.append(len(inside))
            together.wait()
            inside.remove(request.number)
        return scoring(request)

    loaded(serve(answer), concurrency=3).rows(list("123456789"))
    assert max(most) == 3 and len(most) == 9


def test_workers_share_the_limit(serve, cli, monkeypatch):
    """Threads stand in for the processes, and each loads a victim with a client of its own."""

    class Threads(ThreadPoolExecutor):
        deaths, close = (), ThreadPoolExecutor.shutdown

        def __init__(self, size, _):
            super().__init__(size)
            self.size = size

        def submit(self, _, shard):
            def run():
                results = shard.step.run(shard.items, lambda: shard.victim.load("cpu"), "cpu")
                return ShardResults(list(results))

            return super().submit(run)

    def answer(request):
        inside.add(request.number)
        most.append(len(inside))
        time.sleep(0.002)
        inside.remove(request.number)
        return scoring(request)

    inside, most = set(), []
    monkeypatch.setattr("ta_defense.workers.pool.ProcessPool", Threads)
    arguments = command(serve(answer), "fullwidth", "--workers", 3, concurrency=2)
    assert evaluated(cli, *arguments)[0]["clean_accuracy"] == 1 and max(most) <= 2


def test_the_cost_is_told_before_the_first_request(serve, cli):
    server = serve(lambda _: Reply(401))
    result = cli("eval", *command(server, "deepwordbug,textflint"))
    assert len(server.bodies) == 1 and "expect roughly" in result.stderr


def test_a_slow_answer_is_asked_for_again(serve):
    victim, over = loaded(server := serve(scoring), timeout=1), threading.Event()
    slow = len(server.bodies) + 1
    server.answer = lambda request: over.wait(30) if request.number == slow else scoring(request)
    assert victim.predictions(["a prize"]) == [1] and len(server.bodies) > slow
    over.set()


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_obeyed_and_minutes_are_kept(serve, monkeypatch, as_date):
    def pausing(seconds):
        pause = formatdate(time.time() + seconds, usegmt=True) if as_date else seconds
        return lambda _: Reply(429, headers={"Retry-After": pause})

    victim = loaded(server := serve(scoring))
    before, server.answer = len(server.bodies), pausing(600)
    # A pause that ends after the deadline is not begun, and holds for other texts too.
    for text in "ab":
        with spending(Budget(time.monotonic() + 500)), pytest.raises(BudgetSpent):
            victim.rows([text])
    assert len(server.bodies) == before + 1
    server.answer = pausing(7200)
    with pytest.raises(InputError, match="pause of 120 minutes"):
        loaded(server)


def test_a_short_pause_is_waited_out(serve):
    times = []

    def answer(request):
        times.append(time.monotonic())
        return scoring(request) if times[1:] else Reply(503, headers={"Retry-After": "0.2"})

    loaded(serve(answer))
    assert times[1] - times[0] >= 0.2


def test_retries_count_as_queries_and_end_with_the_time(serve, monkeypatch):
    victim = loaded(server := serve(scoring))
    before, server.answer = len(server.bodies), lambda _: Reply(500)
    with spending(Budget(meter=LocalMeter(3))), pytest.raises(BudgetSpent):
        victim.rows(["a"])
    assert len(server.bodies) == before + 3
    monkeypatch.setattr("ta_defense.victims.remote.client.BACK_OFF", tenacity.wait_fixed(600))
    with spending(Budget(time.monotonic() + 500)), pytest.raises(BudgetSpent):
        victim.rows(["a"])


def test_one_bad_text_spares_its_batch_and_a_dead_server_stops_all(serve):
    def answer(request):
        texts = request.body["texts"]
        return Reply(403) if "bad" in texts else {"scores": list(map(scores, texts))}

    victim = loaded(server := serve(answer), request={"texts": "$texts"})
    with pytest.raises(RequestFailed, match="403"):
        victim.rows(["a", "bad", "c", "d"])
    server.answer = lambda _: Reply(502)
    assert len(victim.rows(["a", "c", "d"])) == 3
    with pytest.raises(InputError, match="no longer answers"):
        victim.rows(["e"])


@pytest.mark.parametrize("good_requests", [0, 45])
def test_a_wrong_key_stops_the_evaluation_at_once(serve, cli, monkeypatch, good_requests):
    monkeypatch.setenv("KEY", KEY)
    server = serve(lambda r: scoring(r) if r.number <= good_requests else Reply(401, KEY))
    keyed = {"headers": {"Authorization": "Bearer $env:KEY"}, "concurrency": 1}
    result = cli("eval", *command(server, "deepwordbug", **keyed))
    assert result.exit_code == 2 and "does not accept the key" in result.stderr
    assert len(server.bodies) == good_requests + 1 and not list(Path().glob("results/*.json"))


def test_a_key_reaches_no_file_log_or_other_host(serve, cli, monkeypatch, caplog):
    def answer(request):
        echo = [request.path, request.headers["X-Api-Key"], request.body, KEY[:7] + "..."]
        text = request.body["text"]
        if text == SPAM[0]:
            return Reply(307, headers={"Location": f"{other.url}/{KEY}"})
        replies = {SPAM[1]: Reply(500, echo), SPAM[2]: {"scores": KEY}, HAM[0]: echo}
        return replies.get(text) or scoring(request)

    monkeypatch.setenv("KEY", f"{KEY}\n")
    caplog.set_level(logging.DEBUG)
    other, server = serve(scoring), serve(answer)
    keyed = {"url": f"{server.url}/?k=$env:KEY", "headers": {"X-Api-Key": "$env:KEY"}}
    keyed["request"] = {"text": "$text", "key": "$env:KEY"}
    result = cli("eval", *command(server, "deepwordbug", "--no-audit", **keyed))
    assert result.exit_code == 0 and server.bodies[0]["key"] == KEY and not other.bodies
    files = [file for file in Path().rglob("*") if file.is_file()]
    written = b"".join(file.read_bytes() for file in files)
    assert b"HTTP 500" in written and b"HTTP 307" in written
    assert b"Zq81" not in written + (result.output + caplog.text).encode()
    cached = b"".join(file.read_bytes() for file in Path("answers").iterdir())
    assert cached and b"prize" not in cached


def test_failed_requests_are_no_robustness_and_are_tried_again(serve, cli):
    """The model cannot be fooled, but its server fails on changed texts and on one clean one."""

    def steady(request):
        text = request.body["text"]
        return {"scores": scores("" if "home" in text or "hoe" in text else "prize")}

    def failing(request):
        text = request.body["text"]
        is_changed = text not in SPAM and text.startswith("claim")
        is_audited = text.startswith("cash") and "[UNK]" not in text and request.number > 200
        fails = is_changed or text == HAM[0] or (is_audited and text not in SPAM)
        return Reply(400) if fails else steady(request)

    server = serve(failing)
    gated = ("eval", *command(server, "deepwordbug,fullwidth", "--json", "--fail-under", 100))
    result = cli(*gated)
    attack = json.loads(result.stdout)[0]
    assert result.exit_code == 1 and attack["audited_accuracy"] == 0.5
    assert (attack["errors"], attack["audit"]["errors"]) == (1, 1)
    assert attack["unanswered"]["failed_rows"] == 2
    assert (
        attack["false_positive_rate"] == 0.25 == attack["other_rows_unanswered"]["failed_rows"] / 4
    )
    assert "failed requests" in ta_defense.rank()
    server.answer = steady
    result = cli(*gated)
    attack = json.loads(result.stdout)[0]
    assert result.exit_code == 0 and attack["false_positive_rate"] == 0
    assert attack["unanswered"] is None


def test_refusals_are_counted_apart(serve, cli):
    def answer(request):
        text = request.body["text"]
        is_refused = text in (SPAM[0], "[UNK] free", "free [UNK]") or not text.isascii()
        if text.startswith("cash pr") and len(text) > 10 and request.number > 200:
            rare.setdefault("text", text)
        if is_refused or text == rare.get("text"):
            return {"scores": "I cannot say"}
        return {"scores": "ham" if "home" in text or "hoe" in text else "spam"}

    rare = {}
    arguments = command(serve(answer), "deepwordbug,fullwidth", "--json", "--fail-under", 50)
    result = cli("eval", *arguments)
    attack, evasion = json.loads(result.stdout)
    # One clean text is refused, one search meets many refusals, and one a single refusal.
    assert attack["unanswered"] == {
        "failed_rows": 0,
        "refused_rows": 2,
        "refused_candidates": 2,
        "survivors_with_refusals": 1,
    }
    assert (attack["audited_accuracy"], attack["attack_success_rate"]) == (0.5, 0)
    assert (evasion["unanswered"]["refused_rows"], evasion["accuracy_under_attack"]) == (4, 0)
    assert result.exit_code == 1 and "passed over 2 refused" in ta_defense.rank()


def test_a_refusal_in_the_replay_breaks_nothing(serve, cli):
    def steady(request):
        return {"scores": "ham" if "home" in request.body["text"] else "spam"}

    arguments = command(server := serve(steady), "deepwordbug", "-n", 1, cache=False)
    weak = {"kind": "http"} | settings_for(serve(scoring))
    Path("weak.yaml").write_text(yaml.safe_dump(weak), encoding="utf-8")
    (broken,) = evaluated(cli, "weak.yaml", *arguments[1:])
    (key,) = log_of(broken)[0]["perturbed"]
    evaluated(cli, *arguments)  # Its searches are then done, so only the replay meets the refusal.
    server.answer = lambda r: {"scores": "unsure"} if r.body["text"] == key else steady(r)
    _, row = evaluated(cli, "weak.yaml", *arguments)
    replay = json.loads(Path(row["record"]).read_bytes())["attacks"][0]["audit"]["replay"]
    assert (row["audited_accuracy"], row["replayed_accuracy"]) == (1, 0)
    assert not replay["broken"] and "replayed text got no answer" in ta_defense.rank()


def test_a_randomised_server_resumes_and_keeps_one_record(serve, cli):
    def noisy(request):
        return [scores(text)["spam"] * draws.uniform(0.9, 1) for text in request.body]

    draws, server = random.Random(0), serve(noisy)
    arguments = command(server, "deepwordbug", "--no-audit", request="$texts", response="@")
    evaluated(cli, *arguments)
    short = sum(map(len, server.bodies)) - 1
    assert "ran out" in cli("eval", *arguments, "--max-queries", short).stderr
    assert "4 of 4 examples are already done" in cli("eval", *arguments).stderr
    assert len(list(Path().glob("results/*.json"))) == 1


def test_a_guarded_server_that_once_wavered_stays_randomised(serve):
    draws = random.Random(0)
    (spec,) = find_victims(HttpModel(**settings_for(server := serve(scoring))))
    spec = GuardedSpec.around(spec, guards_for(spec, "unicode"), "guarded")
    spec = replace(spec, loading=Loading(probes=("free prize",)))
    server.answer = lambda _: {"scores": draws.random()}
    spec, server.answer = spec.pinned_to(spec.load("cpu")), scoring
    assert spec.load("cpu").traits.randomised


def test_attack_takes_a_servers_file(serve, cli):
    file = command(server := serve(scoring))[0]
    result = cli("attack", file, "free prize", "--attacks", "deepwordbug")
    assert result.exit_code == 0 and "ham" in result.stdout
    server.answer = lambda r: {"scores": "unsure"} if r.body["text"] == "x" else scoring(r)
    result = cli("attack", file, "x", "--attacks", "deepwordbug")
    assert result.exit_code == 1 and "no label: unsure" in result.stderr


def test_a_resumed_run_pays_only_for_checks_of_the_cache(serve, cli):
    server = serve(scoring)
    arguments = command(server, "pruthi", "--no-audit")
    stopped = cli("eval", *arguments, "--max-queries", 160)
    first = [body["text"] for body in server.bodies]
    assert len(first) <= 160 and "ran out" in stopped.stderr and "expect roughly" in stopped.stderr
    (row,) = evaluated(cli, *arguments)
    again = Counter(body["text"] for body in server.bodies[len(first) :])
    assert row["n"] == 4 and len(set(first)) > 100 and sum(again[t] for t in set(first)) < 45


def test_a_changed_model_is_not_answered_from_the_cache(serve):
    def labelling(words):
        return lambda r: {"scores": LABELS[any(word in r.body["text"] for word in words)]}

    texts = [f"pr1ze {number}" for number in range(20)]
    server = serve(labelling(["prize"]))
    assert set(loaded(server).predictions(texts)) == {0}
    # No probe shows this change, so a check of an inherited answer must.
    server.answer = labelling(["prize", "pr1ze"])
    with pytest.raises(InputError, match="has changed"):
        loaded(server).predictions(texts)
    assert set(loaded(server).predictions(texts)) == {1}
    server.answer = labelling([])
    assert set(loaded(server).predictions(texts)) == {0}


def test_a_randomised_server_is_not_made_to_look_steady(serve):
    draws = random.Random(0)
    noisy = loaded(serve(lambda _: {"scores": draws.random()}))
    assert noisy.traits.randomised and len(np.unique(noisy.rows(["a", "a"])[:, 0])) == 2

    answers = iter(["spam"])
    server = serve(lambda r: {"scores": next(answers, "ham") if r.body["text"] == "x" else "ham"})
    victim = loaded(server)
    assert victim.predictions(["x"]) == [1] and victim.prediction("x") == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kind": "htp"}, "Did you mean http"),
        ({"concurency": 2}, "Did you mean concurrency"),
        ({"labels": [True, False]}, 'write "yes"'),
        ({"request": {"text": "text"}}, "needs either"),
        ({"request": {"text": "all: $texts"}}, "whole value"),
        ({"response": "a..b"}, "JMESPath"),
        ({"response": "result"}, "finds no label"),
        ({"url": "localhost"}, "no address"),
        ({"headers": {"Authorization": "Bearer $env:NOT_SET_HERE"}}, "NOT_SET_HERE"),
        ({"headers": {"Authorization": f"Bearer {KEY}"}}, "in the environment"),
        ({"multi_label": True, "response": "`[3, 80]`"}, "scores of up to 80"),
        ({"labels": ["good", "bad"], "response": "'ham'"}, "none of its labels"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(serve, cli, change, message):
    result = cli("eval", *command(serve(scoring), "deepwordbug", **change))
    assert result.exit_code == 2 and message in result.stderr and KEY not in result.stderr


def test_a_proxy_that_cannot_be_used_is_told(serve, monkeypatch):
    server = serve(scoring)
    monkeypatch.setenv("all_proxy", server.url.replace("http", "socks"))
    with pytest.raises(InputError, match="ALL_PROXY"):
        loaded(server)


def test_a_server_that_is_not_running_is_told_at_once(serve):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unlistening.getsockname()[1]}"
        with pytest.raises(InputError, match="cannot be reached"):
            loaded(serve(scoring), url=url)
