"""Keys are kept out of messages and logs, though a server may echo one, in part or encoded."""

import logging
import re
import threading
from collections.abc import Iterable

THREAD_NAME = "ta-defense-request"

_SHORTEST_PIECE = 4
_ENCODED = re.compile(r"[A-Za-z0-9+=%]{20,}")
_MOST_READ, _MOST_SHOWN = 2000, 300


def redacted(message: str, keys: Iterable[str]) -> str:
    """Shorten what a server said to a line, without any word that holds a piece of a key."""
    pieces = {
        key[start : start + _SHORTEST_PIECE].casefold()
        for key in keys
        for start in range(max(1, len(key) - _SHORTEST_PIECE + 1))
    }

    def shown(word: re.Match[str]) -> str:
        is_hidden = _ENCODED.search(word[0]) or any(each in word[0].casefold() for each in pieces)
        return "***" if is_hidden else word[0]

    line = " ".join(message[:_MOST_READ].split())
    return (re.sub(r'[^\s"]+', shown, line) if pieces else line)[:_MOST_SHOWN]


def silence_request_logs() -> None:
    """Drop what the HTTP libraries log of our own requests, since a URL may hold a key."""
    for name in ("httpx", "httpcore.http11"):
        logging.getLogger(name).addFilter(_is_from_another_thread)


def _is_from_another_thread(_: logging.LogRecord) -> bool:
    return not threading.current_thread().name.startswith(THREAD_NAME)
