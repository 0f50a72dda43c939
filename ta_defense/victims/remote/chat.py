"""`kind: openai` is a prompted model behind the chat completions of OpenAI's specification."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from ta_defense.data.examples import ModelInput
from ta_defense.support.errors import Refusal, RequestFailed
from ta_defense.support.progress import say
from ta_defense.victims.descriptions import OpenAIModel
from ta_defense.victims.remote.client import Rejected
from ta_defense.victims.remote.label_tokens import Place, label_probabilities
from ta_defense.victims.remote.service import Answer, Service
from ta_defense.victims.templates import filled, text_placeholders, text_values

_SPARE_TOKENS = 8
_WAYS_TO_ASK: list[dict[str, Any]] = [
    {"logprobs": True, "top_logprobs": 20},  # The specification's most.
    {"logprobs": True, "top_logprobs": 5},
    {},
]
_FILTERED = "content_filter"
_PLACES = TypeAdapter(list[Place])


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None
    logprobs: dict[str, Any] | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


class ChatService(Service):
    path_ending = "/chat/completions"
    jitter = 0.5  # A language model's scores move with whatever shares its server's batch.

    def __init__(self, server: OpenAIModel, name: str) -> None:
        super().__init__(server, name)
        self._names, self._options = text_placeholders(server.prompt), server.options
        # A token is at least a byte.
        tokens = max(len(label.encode()) for label in self.labels) + _SPARE_TOKENS
        self._template = {"model": server.model, "messages": server.messages}
        self._defaults = {"temperature": 0, "max_tokens": tokens}
        self._ways = [{}] if "logprobs" in server.options else _WAYS_TO_ASK

    def _request(self, texts: Sequence[ModelInput]) -> list[Answer]:
        values = self._keys | text_values(texts[0], self._names, self.name)
        try:
            reply = self._post(values)
            choice = _Completion.model_validate(reply).choices[0]
        except Refusal as refusal:
            return [refusal]
        except ValidationError:
            said = self.client.quoted(json.dumps(reply))
            raise RequestFailed(f"the answer is no chat completion: {said}") from None
        return [self._answer(choice)]

    def _post(self, values: dict[str, str]) -> Any:
        """Send the prompt. The first that is answered settles how to ask for log-probabilities."""
        ways = self._ways
        for way in ways:
            settings = self._defaults | way | self._options
            body = self._template | {name: v for name, v in settings.items() if v is not None}
            try:
                reply = self.client.post(filled(body, values), 1)
            except Rejected as rejected:
                if f'"{_FILTERED}"'.encode() in rejected.body:
                    raise Refusal("the server's content filter stopped it") from None
                if way is ways[-1] or rejected.status not in (400, 422):
                    raise
                continue
            if not way and len(ways) > 1:
                say(f"{self.name} gives no log-probabilities, so its labels are used alone.")
            self._ways = [way]
            return reply

    def _answer(self, choice: _Choice) -> Answer:
        if choice.message.refusal or choice.finish_reason == _FILTERED:
            return Refusal(f"it refused: {self.client.quoted(choice.message.refusal or _FILTERED)}")
        # Only a whole line counts, since "not spam" and "spam or ham" hold a label too.
        answer = self._one_hot((choice.message.content or "").strip().partition("\n")[0])
        if isinstance(answer, np.ndarray) and choice.logprobs:
            with suppress(ValidationError):
                places = _PLACES.validate_python(choice.logprobs.get("content"))
                return label_probabilities(places, list(self._classes), int(answer.argmax()))
        return answer
