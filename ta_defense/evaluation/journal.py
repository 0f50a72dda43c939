"""The journal gets a line for each result as it ends. An evaluation resumes from it."""

import glob
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

Line = dict[str, Any]


class Journal:
    """Each line has a `key`, a digest of all that its result depends on but for its own texts.

    Args:
        growing: the `.partial.jsonl` file, opened to append.
    """

    def __init__(self, growing: TextIO) -> None:
        self._growing, self._path = growing, Path(growing.name)
        self._was_interrupted = growing.tell() > 0
        if self._was_interrupted:
            growing.write("\n")  # This ends a torn last line.

    def note(self, key: str, line: Line) -> None:
        """Write down a result at once, so that an interruption does not lose it."""
        self._growing.write(keyed(key, line))
        self._growing.flush()

    def earlier(self, key: str) -> Iterator[Line]:
        """Yield the sound lines with this key from all of this model's logs in the folder."""
        model = self._path.name.rpartition("-")[0]
        return _sound_lines(sorted(self._path.parent.glob(f"{glob.escape(model)}-*.jsonl")), key)

    def interrupted(self, key: str) -> Iterator[Line]:
        """Yield the sound lines with this key that an unfinished try at this very record left."""
        return self.noted(key) if self._was_interrupted else iter(())

    def noted(self, key: str) -> Iterator[Line]:
        """Yield the sound lines with this key that the journal holds by now."""
        return _sound_lines([self._path], key)


def keyed(key: str, line: Line) -> str:
    """Write a line as the journal and the example log hold it."""
    return json.dumps(line | {"key": key}) + "\n"


def read_log(path: Path, containing: str = "") -> Iterator[Line]:
    """Yield a log's lines. `containing` spares the parsing of lines that lack that text."""
    marker = containing.encode()
    with path.open("rb") as log:
        for line in log:
            if marker in line:
                try:
                    yield json.loads(line)
                except ValueError:  # A full disk or a kill has torn it.
                    continue


def _sound_lines(paths: Iterable[Path], key: str) -> Iterator[Line]:
    for path in paths:
        try:
            lines = list(read_log(path, f'"key": "{key}"'))
        except FileNotFoundError:  # It was another evaluation's journal, which has just ended.
            continue
        yield from (line for line in lines if line.get("key") == key and not line["error"])
