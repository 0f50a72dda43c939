"""A chat model's log-probabilities are turned into a probability for each label.

A server lists the likeliest tokens at each place of the one answer that it gave. So the answer is
followed for as long as several labels begin like it, and each token that leads elsewhere gives its
probability to the labels that begin that way.
"""

import math
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from ta_defense.victims.descriptions import plain_label

_LEAST_LEAD = 1.001


class Token(BaseModel):
    token: str
    logprob: float


class Place(Token):
    top_logprobs: list[Token] = []


def label_probabilities(places: Sequence[Place], labels: Sequence[str], said: int) -> np.ndarray:
    """Return the probabilities of the plain `labels`, of which the model `said` one."""
    shares, written, reach, unlisted = np.zeros(len(labels)), "", 1.0, 0.0
    for place in places:
        listed = {each.token: _probability(each) for each in [*place.top_logprobs, place]}
        for token, probability in listed.items():
            if token != place.token and (begun := _begun(written + token, labels)):
                shares[begun] += reach * probability / len(begun)
        unlisted = reach * min(listed.values()) if len(listed) > 1 else 0.0
        written, reach = written + place.token, reach * listed[place.token]
        if (begun := _begun(written, labels)) == [said]:
            break
        if plain_label(written) and said not in begun:  # These are not the answer's own tokens.
            shares[:], unlisted = 0, 0.0
            break
    shares[said] += reach
    # A label that no listed token begins is at most as likely as the last of those.
    shares[shares == 0] = unlisted
    # What the model said is its decision, though another label's spellings may add up to more.
    shares[said] = max(shares[said], _LEAST_LEAD * np.delete(shares, said).max(), 1e-300)
    return shares / shares.sum()


def _probability(token: Token) -> float:
    return math.exp(min(0.0, token.logprob))


def _begun(written: str, labels: Sequence[str]) -> list[int]:
    """List the labels that an answer may still become."""
    if not (plain := plain_label(written)):
        return []
    begun = [index for index, label in enumerate(labels) if label.startswith(plain)]
    if written.rstrip(" ").casefold().endswith(plain):
        return begun
    # A full stop or a new line has ended it, unless that is a part of a label.
    return [index for index in begun if labels[index] == plain] or begun
