"""A server's answers are kept in SQLite, under digests of the texts, for workers and later runs."""

import hashlib
import json
import secrets
import sqlite3
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ta_defense.data.examples import ModelInput
from ta_defense.support.errors import Refusal, RequestFailed, VictimUnusable
from ta_defense.victims.remote.service import Answer

_SECONDS_FOR_A_LOCK = 60
_SCORE = np.dtype("<f8")


@dataclass(frozen=True)
class Kept:
    answer: np.ndarray | Refusal
    is_inherited: bool
    """Whether another process or an earlier load got it, and this one has not confirmed it."""


class AnswerCache:
    """This keeps scores, and never a text, a key or a reply. With no `path`, it is in memory."""

    def __init__(self, path: Path | None) -> None:
        self._path, self._lock, self._load = path, threading.Lock(), secrets.randbits(31)
        with self._explaining():
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(
                path or ":memory:", _SECONDS_FOR_A_LOCK, check_same_thread=False
            )
            weakref.finalize(self, self._database.close)
            self._database.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS answers"
                " (digest BLOB PRIMARY KEY, scores BLOB, load INTEGER) WITHOUT ROWID"
            )

    def get(self, texts: Sequence[ModelInput]) -> dict[ModelInput, Kept]:
        found, query = {}, "SELECT scores, load FROM answers WHERE digest = ?"
        with self._lock, self._explaining():
            for text in texts:
                for scores, load in self._database.execute(query, [_digest(text)]).fetchall():
                    answer = np.frombuffer(scores, _SCORE) if scores else _refusal()
                    found[text] = Kept(answer, load != self._load)
        return found

    def put(self, texts: Sequence[ModelInput], answers: Sequence[Answer]) -> None:
        """Keep all but failed requests. An earlier answer stays, so a resumed search repeats."""
        rows = [
            (_digest(text), b"" if isinstance(each, Refusal) else each.astype(_SCORE).tobytes())
            for text, each in zip(texts, answers, strict=True)
            if not isinstance(each, RequestFailed)
        ]
        with self._lock, self._explaining(), self._database:
            self._database.executemany(
                "INSERT INTO answers VALUES (?, ?, ?) ON CONFLICT (digest)"
                " DO UPDATE SET load = excluded.load",
                [(*row, self._load) for row in rows],
            )

    def clear(self) -> None:
        with self._lock, self._explaining(), self._database:
            self._database.execute("DELETE FROM answers")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise VictimUnusable(
                f"Cannot keep the server's answers in {self._path} ({error}). Delete that file if "
                "it is damaged, or give the model `cache: FOLDER` on a local disk with room."
            ) from error


def _digest(text: ModelInput) -> bytes:
    return hashlib.blake2b(json.dumps(text).encode(), digest_size=16).digest()


def _refusal() -> Refusal:
    return Refusal("it refused, or its answer is no label")
