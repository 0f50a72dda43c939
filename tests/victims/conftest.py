"""Servers that last for one test."""

from contextlib import ExitStack

import pytest
import tenacity
from servers import serving


@pytest.fixture
def serve(monkeypatch, tmp_path):
    """Starts a server. Retries do not wait, and answers are cached in the working folder."""
    monkeypatch.setattr("ta_defense.victims.remote.client.BACK_OFF", tenacity.wait_none())
    monkeypatch.setattr("ta_defense.victims.remote.victim.home", lambda: tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ExitStack() as stack:
        yield lambda answer: stack.enter_context(serving(answer))
