"""A cheap victim for the attack tests, and a way to run a script with the network refused."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from textattack.models.wrappers import ModelWrapper

REVIEW = "the film is a good story about two old friends who travel across the country by train"

# Libraries swallow connection errors, so an attempt ends the process instead of raising.
_REFUSE_NETWORK = """
import os, sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print("tried the network:", event, arguments, file=sys.stderr, flush=True)
        os._exit(3)
sys.addaudithook(refuse)
"""


class KeywordVictim(ModelWrapper):
    """Positive exactly while the text holds the word "good"."""

    model = None

    def __call__(self, texts):
        return np.array([[0.0, 4.0 * ("good" in text.split()) - 2.0] for text in texts])


def run_offline(script, **environment):
    paths = [str(Path(__file__).parent), environment.pop("PYTHONPATH", "")]
    finished = subprocess.run(
        [sys.executable, "-c", _REFUSE_NETWORK + script],
        env={
            **os.environ,
            **{name: str(value) for name, value in environment.items()},
            "PYTHONPATH": os.pathsep.join(filter(None, paths)),
        },
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stderr
    return finished
