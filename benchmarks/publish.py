"""Write all that comes from the records in leaderboard/: its page, and the tables in the docs.

In a Markdown file, a generated part lies between `<!-- NAME -->` and `<!-- end -->`.
"""

import argparse
import os
import re
import tempfile
from pathlib import Path
from typing import Any

from claims import DPM, SIWCON, claims_table
from class_table import class_table
from doc_tables import table
from measured import by_audit

import ta_defense
from ta_defense.data.loading import DATA_VARIABLE
from ta_defense.records.schema import read_record
from ta_defense.schemas.suite import read_suite, shipped_suites

_PAGES = ("leaderboard/README.md", "docs/results/reproduction.md", "docs/results/defenses.md")


def generated(root: Path) -> dict[Path, str]:
    folder = root / "leaderboard"
    suites = sorted(shipped_suites(), key=lambda name: (name.endswith("-paper"), name))
    reports = {suite: _cells(suite, folder) for suite in suites}
    _check_every_record_has_a_cell(folder, reports)
    audits = by_audit(map(read_record, sorted(folder.rglob("*.json"))))
    parts = {
        "suites": _suites_table(reports),
        "tables": ta_defense.rank(folder, "md"),
        "siwcon claims": claims_table(SIWCON, audits),
        "dpm claims": claims_table(DPM, audits),
        "mr classes": class_table(audits[0], "mr"),
        "sst2 classes": class_table(audits[0], "sst2"),
    }
    pages = {root / page: _filled(root / page, parts) for page in _PAGES}
    return pages | {folder / "index.html": ta_defense.rank(folder, "html")}


def _cells(suite: str, folder: Path) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as no_runs:
        return ta_defense.bench(
            suite, dry_run=True, runs=no_runs, out=folder / suite, resources="portable"
        )


def _done(cells: list[dict[str, Any]]) -> int:
    return sum(cell["status"] == "already done" for cell in cells)


def _check_every_record_has_a_cell(folder: Path, reports: dict[str, list[dict[str, Any]]]) -> None:
    """Exit if a record belongs to no finished cell.

    Otherwise a change to a recipe or a suite could leave figures that its command would not give.
    """
    cells = [cell for each in reports.values() for cell in each if cell["status"] == "already done"]
    wanted = {Path(record) for cell in cells for record in cell["records"]}
    if strays := sorted(set(folder.rglob("*.json")) - wanted):
        names = "".join(f"\n  {path}" for path in strays)
        raise SystemExit(f"No finished cell has these. Finish it, or remove them:{names}")


def _suites_table(reports: dict[str, list[dict[str, Any]]]) -> str:
    rows = [
        [
            f"[`{suite}`](../recipes/suites/{suite}.yaml)",
            read_suite(shipped_suites()[suite]).description,
            f"{_done(cells)} of {len(cells)}" if _done(cells) else f"not run ({len(cells)})",
        ]
        for suite, cells in reports.items()
    ]
    return table(["Suite", "What it holds", "Cells run"], rows, text_columns=2)


def _filled(page: Path, parts: dict[str, str]) -> str:
    return re.sub(
        r"(<!-- ([\w -]+) -->\n).*?(<!-- end -->)",
        lambda found: f"{found[1]}\n{parts[found[2]]}\n{found[3]}",
        page.read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail if any differs")
    parser.add_argument("--root", type=Path, default=Path(__file__).parents[1])
    arguments = parser.parse_args()
    # With another copy of a dataset at hand, `bench` would count the committed cells as not done.
    os.environ.pop(DATA_VARIABLE, None)
    stale = {
        path: text
        for path, text in generated(arguments.root).items()
        if not path.is_file() or path.read_text(encoding="utf-8") != text
    }
    if stale and arguments.check:
        names = ", ".join(path.name for path in stale)
        raise SystemExit(f"These differ from the records: {names}. Run `make leaderboard`.")
    for path, text in stale.items():
        path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
