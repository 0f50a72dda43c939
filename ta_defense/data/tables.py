"""Files to tables: a list of cells for each column, with nothing interpreted."""

import csv
import io
import json
from pathlib import Path
from typing import Any

from ta_defense.errors import InputError

Table = dict[str, list[Any]]

SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet")


def read_table(path: Path, encoding: str | None = None) -> Table:
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"Cannot read {path}. Save it as one of: {', '.join(SUFFIXES)}.")
    if suffix == ".parquet":
        table = _parse_parquet(path)
    elif suffix == ".jsonl":
        table = parse_json_lines(read_text(path, encoding), path)
    else:
        table = _parse_delimited(read_text(path, encoding), path)
    if not any(table.values()):
        raise InputError(f"{path} has no rows of data.")
    return table


def read_text(path: Path, encoding: str | None = None) -> str:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    return decode(content, str(path), encoding)


def decode(content: bytes, origin: str, encoding: str | None = None) -> str:
    try:
        return content.decode(encoding or "utf-8").removeprefix("\ufeff")
    except LookupError as error:
        raise InputError(f"Unknown encoding {encoding!r}. Try utf-8, cp1252 or utf-16.") from error
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"Line {line} of {origin} is not valid {encoding or 'UTF-8'}. "
            "Name the file's encoding, for example --encoding cp1252."
        ) from error


def _parse_parquet(path: Path) -> Table:
    import pyarrow.parquet

    try:
        return pyarrow.parquet.read_table(path).to_pydict()
    except pyarrow.ArrowException as error:
        raise InputError(f"{path} is not a whole Parquet file. Export it again.") from error


def parse_json_lines(text: str, path: Path) -> Table:
    rows = []
    # Not splitlines(), which also breaks at characters that occur inside texts.
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
        except ValueError:
            row = None
        if not isinstance(row, dict):
            raise InputError(f"Line {number} of {path} is not a JSON object. Give one a line.")
        rows.append(row)
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}


def _parse_delimited(text: str, path: Path) -> Table:
    rows = _tsv_rows(text, path) if path.suffix.lower() == ".tsv" else _rows(text, path, ",")
    header, *body = rows or [[]]
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{path} has two columns named {repeated[0]!r}. Rename one.")
    return {name: [row[index] for row in body] for index, name in enumerate(header)}


def _tsv_rows(text: str, path: Path) -> list[list[str]]:
    """Spreadsheets quote their TSV; GLUE does not, and its stray quotes would swallow rows."""
    try:
        plain = _rows(text, path, "\t", quoted=False)
    except InputError:
        return _rows(text, path, "\t")
    try:
        quoted = _rows(text, path, "\t")
    except InputError:
        return plain
    return quoted if len(quoted) == len(plain) else plain


def _rows(text: str, path: Path, delimiter: str, quoted: bool = True) -> list[list[str]]:
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        strict=True,
    )
    rows: list[list[str]] = []
    usual_limit = csv.field_size_limit(len(text))
    try:
        for row in filter(any, reader):
            if rows and len(row) != len(rows[0]):
                raise csv.Error(f"{len(row)} fields where the header has {len(rows[0])}")
            rows.append(row)
    except csv.Error as error:
        raise InputError(
            f"Cannot read line {reader.line_num} of {path}: {error}. "
            "Put texts that hold separators in double quotes, and double the quotes inside them."
        ) from error
    finally:
        csv.field_size_limit(usual_limit)
    return rows
