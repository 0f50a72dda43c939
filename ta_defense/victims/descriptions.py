"""A description says how to ask a server or a language model. It is a YAML file, or an object."""

import re
from pathlib import Path
from typing import Annotated, Any, ClassVar

import jmespath
from jmespath.exceptions import JMESPathError
from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError, field_validator

from ta_defense.support.errors import InputError, invalid, unknown
from ta_defense.support.formats import check_version, read_yaml
from ta_defense.support.limits import MOST_CLASSES
from ta_defense.victims.templates import PLACEHOLDER, placeholders, text_placeholders

FORMAT_VERSION = 1
KEY_HEADER = re.compile(r"auth|api.?key|token$|secret|cookie", re.IGNORECASE)
"""A header whose name matches this carries a key."""

_AROUND_A_LABEL = " \t\r\n\"'`*.!"


def plain_label(answer: str) -> str:
    """Drop the case, quotes and full stop that a model may give a label."""
    return answer.strip(_AROUND_A_LABEL).casefold()


class Description(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    kind: ClassVar[str]
    labels: tuple[str, ...] = Field(min_length=2, max_length=MOST_CLASSES)

    def __init__(self, /, **settings: Any) -> None:
        known = type(self).model_fields
        for name in (name for name in settings if name not in known):
            raise unknown(f"setting of a model of kind {self.kind}", name, known)
        try:
            super().__init__(**settings)
        except ValidationError as error:
            # Pydantic's own message quotes the settings, which may hold a key.
            raise invalid(f"The model of kind {self.kind}", error) from None

    @field_validator("labels", mode="before")
    @classmethod
    def _are_not_booleans(cls, labels: Any) -> Any:
        if isinstance(labels, list) and any(isinstance(label, bool) for label in labels):
            raise ValueError('YAML reads yes, no, true and false as truth values, so write "yes"')
        return labels

    @field_validator("labels")
    @classmethod
    def _differ(cls, labels: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(map(plain_label, labels)) - {""}) < len(labels):
            raise ValueError("none may be empty, and they must differ in more than their case")
        return labels


class Server(Description):
    """These settings are common to the models behind a server."""

    url: str
    headers: dict[str, str] = {}
    concurrency: int = Field(8, ge=1, le=256)
    timeout: float = Field(60, gt=0, le=3600)
    retries: int = Field(6, ge=0, le=100)
    randomised: bool = False
    cache: bool | Path = True

    PLUMBING: ClassVar = {"concurrency", "timeout", "retries", "cache", "batch_size"}
    """The settings that change no answer."""

    @property
    def texts_per_request(self) -> int:
        return 1

    @property
    def is_randomised(self) -> bool:
        """Whether the settings alone show that one text may get different answers."""
        return self.randomised

    @field_validator("url", "headers")
    @classmethod
    def _hold_no_text(cls, template: Any) -> Any:
        if text_placeholders(template):
            raise ValueError("a text goes in the request's body, so take $text out of here")
        return template

    @field_validator("headers")
    @classmethod
    def _hold_no_key(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if KEY_HEADER.search(name) and not placeholders(value):
                raise ValueError(f"put the key of {name} in the environment, and write $env:NAME")
        return headers


class HttpModel(Server):
    """This describes a classifier that takes JSON by POST, and answers in JSON."""

    kind = "http"
    request: JsonValue
    response: str = "@"
    batch_size: int = Field(32, ge=1, le=10_000)
    multi_label: bool | None = None
    thresholds: dict[str, float] = {}

    @property
    def texts_per_request(self) -> int:
        return self.batch_size if "texts" in text_placeholders(self.request) else 1

    @field_validator("request")
    @classmethod
    def _holds_the_text(cls, request: JsonValue) -> JsonValue:
        if text_placeholders(request) not in ({"text"}, {"text", "text_pair"}, {"texts"}):
            raise ValueError("it needs either $text or, for a batch, $texts")
        if _embeds_the_batch(request):
            raise ValueError("$texts is a list, so it must be a whole value")
        return request

    @field_validator("response")
    @classmethod
    def _is_jmespath(cls, response: str) -> str:
        try:
            jmespath.compile(response)
        except JMESPathError:
            raise ValueError("it must be a JMESPath expression, such as result.scores") from None
        return response


def _embeds_the_batch(template: JsonValue) -> bool:
    if isinstance(template, dict | list):
        values = template.values() if isinstance(template, dict) else template
        return any(map(_embeds_the_batch, values))
    return template != "$texts" and "texts" in PLACEHOLDER.findall(str(template))


class Prompted(Description):
    """These settings are common to language models."""

    model: Annotated[str, Field(min_length=1)]
    prompt: str
    system: str | None = None

    @field_validator("model", mode="before")
    @classmethod
    def _may_be_a_path(cls, model: Any) -> Any:
        return str(model) if isinstance(model, Path) else model

    @field_validator("prompt")
    @classmethod
    def _holds_the_text(cls, prompt: str) -> str:
        if text_placeholders(prompt) not in ({"text"}, {"text", "text_pair"}):
            raise ValueError("it needs $text where the text goes")
        return prompt

    @field_validator("model", "system")
    @classmethod
    def _are_the_same_for_all_texts(cls, template: str | None) -> str | None:
        if text_placeholders(template):
            raise ValueError("$text belongs in the prompt")
        return template

    @property
    def messages(self) -> list[dict[str, str]]:
        system = [{"role": "system", "content": self.system}] if self.system else []
        return [*system, {"role": "user", "content": self.prompt}]


class OpenAIModel(Server, Prompted):
    """This describes a prompted model behind a server with OpenAI's chat completions."""

    kind = "openai"
    options: dict[str, JsonValue] = {}

    @property
    def is_randomised(self) -> bool:
        return self.randomised or self.options.get("temperature", 0) != 0

    @field_validator("options")
    @classmethod
    def _leave_the_prompt_alone(cls, options: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if text_placeholders(options) or "messages" in options or options.get("stream"):
            raise ValueError("they can hold no messages and no $text, and cannot ask for a stream")
        return options


class PromptModel(Prompted):
    """This describes a prompted language model that runs on this machine."""

    kind = "prompt"
    max_tokens: int | None = Field(None, ge=8)


_KINDS = {each.kind: each for each in (HttpModel, OpenAIModel, PromptModel)}


def read_description(path: Path) -> Description:
    settings = {str(name): value for name, value in read_yaml(path, "model file").items()}
    check_version(settings.pop("format_version", None), FORMAT_VERSION, path)
    if "kind" not in settings:
        raise InputError(f"{path} is no model, as it has no `kind`. Add one: {', '.join(_KINDS)}.")
    kind = str(settings.pop("kind"))
    try:
        if kind not in _KINDS:
            raise unknown("kind of model", kind, _KINDS)
        return _KINDS[kind](**settings)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
