"""A service knows one kind of server's requests and answers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from ta_defense.data.examples import ModelInput
from ta_defense.support.digests import digest_of
from ta_defense.support.errors import Refusal, RequestFailed
from ta_defense.victims.descriptions import KEY_HEADER, Server, plain_label
from ta_defense.victims.remote.client import Client
from ta_defense.victims.templates import environment_values, filled

Answer = np.ndarray | Refusal | RequestFailed
"""A text gets a score for each label, or else one of two errors."""

_AS_WRITTEN = {name: f"${name}" for name in ("text", "text_pair", "texts")}


class Service(ABC):
    jitter = 0.02
    """The share by which a steady model's probabilities may differ from one request to the next."""
    path_ending = ""
    multi_label: bool | None = False
    """Whether each score stands alone. With None, the first answers decide."""
    thresholds: Mapping[str, float] = {}
    labels_by_place = False
    """Whether an answer has had scores without names."""

    def __init__(self, server: Server, name: str) -> None:
        self.server, self.name, self.labels = server, name, server.labels
        self.batch_size = server.texts_per_request
        self._keys = environment_values(server.model_dump(mode="json"), name)
        self.client = Client(server, name, self._keys, self.path_ending)
        self._classes = {plain_label(label): index for index, label in enumerate(self.labels)}

    @abstractmethod
    def _request(self, texts: Sequence[ModelInput]) -> list[Answer]:
        """Send one request. If it fails as a whole, raise `RequestFailed`."""

    def ask(self, texts: Sequence[ModelInput]) -> list[Answer]:
        """Answer up to `batch_size` texts. A batch that fails is halved, to spare the others."""
        try:
            return self._request(texts)
        except RequestFailed as failure:
            if len(texts) == 1:
                return [RequestFailed(str(failure))]
        half = len(texts) // 2
        return self.ask(texts[:half]) + self.ask(texts[half:])

    def digest(self) -> str:
        """Digest all that chooses the model. A header's key does not, so it may be renewed."""
        settings = self.server.model_dump(mode="json", exclude=Server.PLUMBING)
        headers = settings["headers"]
        keyed = {name: headers.pop(name) for name in list(headers) if KEY_HEADER.search(name)}
        return digest_of(filled(settings, self._keys | _AS_WRITTEN), keyed)

    def _one_hot(self, said: str) -> np.ndarray | Refusal:
        if (index := self._classes.get(plain_label(said))) is None:
            return Refusal(f"the answer is no label: {self.client.quoted(said) or 'it is empty'}")
        return (np.arange(len(self.labels)) == index).astype(float)
