import json
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from scanning_support import write_filter, write_messages

from ta_defense.cli import main

SCRIPT = "<img src=x onerror=document.title=1>"
HOSTILE = f"{SCRIPT}\x1b[2J\N{RIGHT-TO-LEFT OVERRIDE}'$(touch hacked)"


@pytest.fixture(scope="session")
def hostile_scan(tmp_path_factory):
    """One whole scan, in which the model's file, the data's, a label and the texts are hostile."""
    folder, labels = tmp_path_factory.mktemp("scan"), ("ham", f"spam{HOSTILE}")
    model, data = f"-f{HOSTILE}.py", f"m{HOSTILE}.csv"
    with chdir(folder):
        write_filter(model, labels)
        write_messages(data, labels, ending=" </style><script>alert(1)</script>\x1b]0;x\x07")
        arguments = ["--dataset", data, "--flagged", labels[1], "--protect", r"<\S+"]
        arguments += ["--attacks", "deepwordbug", "--no-audit", "--json", "--", model]
        result = CliRunner().invoke(main, ["scan", *arguments], catch_exceptions=False, color=True)
    assert result.exit_code == 0, result.stderr
    return SimpleNamespace(
        folder=folder,
        page=Path(folder, "scan/scan.html"),
        rows=json.loads(result.stdout),
        terminal=result.stderr,
        arguments=["--dataset", data, "--flagged", labels[1], "--protect", r"<\S+"],
        model=f"./{model}",
    )
