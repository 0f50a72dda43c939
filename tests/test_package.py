"""What an installed copy offers and needs."""

import ast
import os
import platform
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import torch

import ta_defense
from ta_defense.support.environment import hardware

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def plain(requirement):
    return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")


def test_every_library_that_is_imported_is_declared():
    extras = PROJECT["optional-dependencies"]
    optional = [each for name in extras if name != "dev" for each in extras[name]]
    declared = set(map(plain, PROJECT["dependencies"] + optional))
    nodes = [n for f in ROOT.glob("ta_defense/**/*.py") for n in ast.walk(ast.parse(f.read_text()))]
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    libraries = {name.partition(".")[0] for name in names} - sys.stdlib_module_names
    homes = packages_distributions()
    for library in libraries - {"ta_defense"}:
        assert declared & set(map(plain, homes.get(library, [library]))), library


def test_every_public_name_exists_and_is_in_the_manual():
    manual = "".join(page.read_text() for page in ROOT.glob("docs/**/*.md"))
    for name in ta_defense.__all__:
        assert callable(getattr(ta_defense, name)) and re.search(rf"`{name}\b", manual), name


def test_the_version_is_the_projects(cli):
    assert cli("--version").stdout.split()[-1] == PROJECT["version"]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ins", "plain,inspect"),
        ("train --recipe at+fre", "plain,at+freelb"),
        ("eval --attacks bae,pw", "plain,bae,pwws"),
        ("leaderboard --format la", "plain,latex"),
        ("inspect rev", "file,rev"),
    ],
)
def test_the_shell_completes_names_and_files(cli, typed, offered):
    words = {"COMP_WORDS": f"ta-defense {typed}", "COMP_CWORD": str(len(typed.split()))}
    result = cli(env=words | {"_TA_DEFENSE_COMPLETE": "bash_complete"}, prog_name="ta-defense")
    assert result.stdout.split() == [offered]


@pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="reads what lscpu says of x86"
)
def test_hardware_tells_generations_of_a_processor_apart():
    listed = subprocess.check_output(["lscpu"], text=True, env=os.environ | {"LC_ALL": "C"})
    facts = dict(re.findall(r"^\s*(.+?):\s+(.+)$", listed, flags=re.MULTILINE))
    said = hardware(torch.device("cpu"))
    assert facts["Model name"] in said
    assert f"family {facts['CPU family']}, model {facts['Model']})" in said
