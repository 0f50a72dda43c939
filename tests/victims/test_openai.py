"""`kind: openai`, against a server that is written from the specification of chat completions."""

import math
from dataclasses import replace
from pathlib import Path

import pytest
from servers import Reply
from support import evaluated, write_csv

from ta_defense import OpenAIModel
from ta_defense.support.errors import Refusal
from ta_defense.victims.kinds import find_victims
from ta_defense.victims.spec import Loading


def completion(*places, finish_reason="stop", refusal=None, logprobs=True):
    """Each place maps its likeliest tokens to their probabilities. The first one is written."""

    def entry(token, probability):
        return {"token": token, "logprob": math.log(probability), "bytes": list(token.encode())}

    listed = [[entry(*each) for each in place.items()] for place in places]
    content = "".join(tops[0]["token"] for tops in listed) or None
    tokens = [tops[0] | {"top_logprobs": tops} for tops in listed]
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": content, "refusal": refusal},
        "logprobs": {"content": tokens or None, "refusal": None} if logprobs else None,
        "finish_reason": finish_reason,
    }
    return {"id": "1", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice]}


def loaded(server, **more):
    usual = {"url": f"{server.url}/v1/", "model": "m", "prompt": "Is it spam? $text"}
    (spec,) = find_victims(OpenAIModel(**usual | {"labels": ["ham", "spam", "spam link"]} | more))
    return replace(spec, loading=Loading(probes=("hello",))).load("cpu")


def answering(serve, reply):
    def answer(request):
        assert request.path == "/v1/chat/completions"
        is_asked = request.body["messages"][-1]["content"] == "Is it spam? x"
        return reply if is_asked else completion({"ham": 0.9, "spam": 0.1})

    return loaded(serve(answer))


@pytest.mark.parametrize(
    ("places", "shares"),
    [
        # Spellings add up, and a token that begins two labels is shared between them.
        ([{"Ham": 0.5, " ham": 0.1, "sp": 0.2, "The": 0.1}], [0.6, 0.1, 0.1]),
        # A label that is not listed gets the least probability that is.
        ([{"ham": 0.9, "The": 0.01}], [0.9, 0.01, 0.01]),
        (
            [{"**": 0.9, "h": 0.1}, {"sp": 0.8, "ham": 0.2}, {"am": 1}, {" link": 0.7, ".": 0.3}],
            [0.1 + 0.9 * 0.2, 0.9 * 0.8 * 0.3, 0.9 * 0.8 * 0.7],
        ),
        ([{"spam": 0.8, "ham": 0.2}, {"\n": 0.9, " link": 0.1}], [0.2, 0.72, 0.08]),
        # The model's own answer is its decision.
        ([{"ham": 0.2, "spam link": 0.15, "Spam link": 0.15}], [0.3003, 0.15, 0.3]),
    ],
)
def test_log_probabilities_become_the_labels_probabilities(serve, places, shares):
    (row,) = answering(serve, completion(*places)).rows(["x"])
    assert row == pytest.approx([share / sum(shares) for share in shares])


@pytest.mark.parametrize(
    "reply",
    [
        completion({"not": 0.6, "spam": 0.4}, {" spam": 1}),
        completion({"spam": 1}, {" or ham": 1}),
        completion(refusal="I cannot help with that."),
        completion({"ham": 1}, finish_reason="content_filter"),
        Reply(400, {"error": {"code": "content_filter"}}),
    ],
)
def test_an_answer_that_is_no_label_has_no_scores(serve, reply):
    with pytest.raises(Refusal):
        answering(serve, reply).rows(["x"])


@pytest.mark.parametrize("objects", [False, True])
def test_a_server_with_no_log_probabilities_gives_labels(serve, objects):
    def answer(request):
        if objects and request.body.get("logprobs"):
            return Reply(400, {"error": {"message": "Unsupported parameter: logprobs"}})
        return completion({'"Spam."': 1}, logprobs=False)

    victim = loaded(serve(answer))
    assert victim.traits.outputs == "labels" and victim.rows(["x"]).tolist() == [[0, 1, 0]]


def test_options_reach_the_server_and_a_temperature_makes_it_randomised(serve):
    server = serve(lambda _: completion({"ham": 1}))
    options = {"temperature": 0.7, "max_tokens": None, "max_completion_tokens": 500}
    assert loaded(server, system="Be brief.", options=options).traits.randomised
    assert server.bodies[0] == {
        "model": "m",
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "Is it spam? hello"},
        ],
        "temperature": 0.7,
        "max_completion_tokens": 500,
        "logprobs": True,
        "top_logprobs": 20,
    }


def test_the_manuals_file_is_attacked(serve, cli, monkeypatch):
    def answer(request):
        assert request.headers["Authorization"] == "Bearer sesame"
        has_prize = "prize" in request.body["messages"][-1]["content"].split()
        return completion({"spam": 0.8, "ham": 0.2} if has_prize else {"ham": 0.7, "spam": 0.3})

    manual = Path(__file__).parents[2] / "docs/reference/remote-models.md"
    described = manual.read_text(encoding="utf-8").split("```yaml\n")[2].partition("```")[0]
    url = serve(answer).url
    Path("chat.yaml").write_text(described.replace("http://127.0.0.1:8080", url), encoding="utf-8")
    monkeypatch.setenv("CHAT_KEY", "sesame")
    data = write_csv(Path("x.csv"), ["text", "label"], [("your prize", "spam"), ("hello", "ham")])
    options = ("--dataset", data, "--flagged", "spam", "--attacks", "deepwordbug")
    (row,) = evaluated(cli, "chat.yaml", *options)
    assert (row["clean_accuracy"], row["attack_success_rate"], row["errors"]) == (1, 1, 0)
