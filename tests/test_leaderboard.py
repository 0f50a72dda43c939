"""Ranking result records."""

import json
from pathlib import Path

import pytest

from ta_defense import rank
from ta_defense.record import Record


def write_record(name, survivors, *, ids=(0, 1, 2, 3), resources="portable", threshold=0.8):
    """`survivors` gives, by attack, how many of the sample survived it."""
    attacks = [
        {
            "attack": attack,
            "title": attack.upper(),
            "settings": {"threshold": threshold},
            "substitute": attack == "bae",
            "seconds": 1,
            "clean_scores": {},
            "attacked_scores": {},
            "examples": [
                {"id": id, "verdict": "survived" if i < count else "broken", "correct": True}
                for i, id in enumerate(ids)
            ],
        }
        for attack, count in survivors.items()
    ]
    sample = {"dataset": "mr", "task": "classification", "split": "test", "fingerprint": "f"}
    record = Record(
        format_version=1,
        created="2026-01-01T00:00:00+00:00",
        model={"name": name, "fingerprint": name},
        sample=sample | {"subset": None, "seed": 0, "ids": ids},
        truncated=0,
        resources=resources,
        precision="fp32",
        versions={},
        hardware="cpu",
        attacks=attacks,
    )
    Path("results").mkdir(exist_ok=True)
    path = Path("results", f"{len(list(Path('results').iterdir()))}.json")
    path.write_text(record.model_dump_json())
    return path


def places(cli):
    rows = json.loads(cli("leaderboard", "--format", "json").stdout)
    return list(dict.fromkeys((row["board"], row["rank"], row["model"]) for row in rows))


def test_models_are_ranked_on_the_attacks_that_all_faced(cli):
    write_record("weak", {"pwws": 1, "bae": 4})
    write_record("strong", {"pwws": 2})
    write_record("equal", {"pwws": 2})
    assert places(cli) == [(1, 1, "equal"), (1, 1, "strong"), (1, 3, "weak")]
    table = cli("leaderboard").stdout
    assert "3 weak 100.0 25.0 100.0" in " ".join(table.split())
    assert "not run" in table and "BAE*" in table and "substitute resources" in table


def test_one_models_records_join_into_one_row(cli):
    write_record("model", {"pwws": 1})
    write_record("model", {"bae": 2})
    assert "| 1 | model | 100.0 | 25.0 | 50.0 |" in rank(format="md")


@pytest.mark.parametrize(
    "other", [{"ids": (0, 1, 2, 9)}, {"resources": "reference"}, {"threshold": 0.5}]
)
def test_unlike_results_never_share_a_table(cli, other):
    write_record("one", {"bae": 1})
    write_record("two", {"bae": 2}, **other)
    assert places(cli) == [(1, 1, "one"), (2, 1, "two")]


def test_names_stay_text(cli):
    write_record("[red]a|b<script>\x1b[2J", {"pwws": 1})
    assert "[red]a|b<script>\\x1b[2J" in cli("leaderboard").stdout
    assert r"\[red\]a\|b\<script\>" in cli("leaderboard", "--format", "md").stdout


@pytest.mark.parametrize(
    ("content", "advice"),
    [('{"format_v', "Cannot read"), ("[]", "not valid"), ('{"format_version": 99}', "Upgrade")],
)
def test_a_damaged_or_newer_record_is_named(cli, content, advice):
    write_record("fine", {"pwws": 1})
    Path("results/bad.json").write_text(content)
    result = cli("leaderboard")
    assert result.exit_code == 2 and "bad.json" in result.stderr and advice in result.stderr
