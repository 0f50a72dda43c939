"""A prompt is turned into tokens, with the user's text as plain text, and cut to fit."""

from collections.abc import Mapping, Sequence

from jinja2 import TemplateError
from transformers import PreTrainedTokenizerFast

from ta_defense.data.examples import ModelInput
from ta_defense.support.errors import InputError, first_line
from ta_defense.victims.descriptions import PromptModel
from ta_defense.victims.templates import (
    SIDES,
    environment_values,
    filled,
    text_placeholders,
    text_values,
)

Tokens = tuple[int, ...]

_MARK = "\ufdd2"
"""Unicode keeps this for private use. It stands on each side of a text's name in the template."""


class PromptTokens:
    """This makes a text's prompt into tokens. No text ever passes through the chat template.

    Args:
        limit: the most tokens that the model reads.
        answers_apart: whether a decoder writes the label, as opposed to its following the prompt.
    """

    def __init__(
        self,
        description: PromptModel,
        name: str,
        tokenizer: PreTrainedTokenizerFast,
        limit: int,
        answers_apart: bool,
    ) -> None:
        self._name, self._tokenizer = name, tokenizer
        self._names = text_placeholders(description.prompt)
        self._is_chat = bool(tokenizer.chat_template) and not answers_apart
        template = self._template(description)
        self._parts = template.split(_MARK)
        """The template's own words, in turn with the names of its texts."""
        self._controls = {
            token_id: token.content
            for token_id, token in tokenizer.added_tokens_decoder.items()
            if (token.special or token.content.startswith("<"))
            and token_id != tokenizer.unk_token_id
        }
        if answers_apart:
            self.labels = [tuple(tokenizer(text_target=x).input_ids) for x in description.labels]
        else:
            self.labels = [self._following(self._parts[-1], label) for label in description.labels]
            limit -= max(map(len, self.labels))
        if len(set(self.labels)) < len(self.labels):
            raise InputError(f"The model of {name} reads two of its labels alike. Rename them.")
        self._limit = limit
        bare = tokenizer("".join(self._parts[::2]), add_special_tokens=not self._is_chat)
        self.room = limit - len(bare.input_ids)
        """About how many tokens are left for the text."""
        if self.room < len(self._parts):
            raise InputError(
                f"The prompt of {name} leaves no room for a text in {limit:,} tokens. Shorten it."
            )

    def __call__(self, text: ModelInput) -> Tokens:
        runs = self._runs(text_values(text, self._names, self._name))
        # Only the texts are cut, the longest first, so the prompt keeps both of its ends.
        for _ in range(sum(map(len, runs)) - self._limit):
            max(runs[1::2], key=len).pop()
        return tuple(token for run in runs for token in run)

    def _runs(self, values: Mapping[str, str]) -> list[list[int]]:
        """Tokenize the whole prompt, and share its tokens out among the template's parts."""
        pieces = [values[part] if index % 2 else part for index, part in enumerate(self._parts)]
        # A lone surrogate is no character, and a tokenizer takes none.
        prompt = "".join(pieces).encode(errors="replace").decode()
        encoded = self._tokenizer(
            prompt, add_special_tokens=not self._is_chat, return_offsets_mapping=True, verbose=False
        )
        runs: list[list[int]] = [[] for _ in pieces]
        part, part_end = 0, len(pieces[0])
        for token, (start, end) in zip(encoded.input_ids, encoded.offset_mapping, strict=True):
            if start == end and token in self._controls:  # The tokenizer has put it at either end.
                runs[-1 if part else 0].append(token)
                continue
            while part_end < start + len(prompt[start:end].rstrip() or " ") <= len(prompt):
                part += 1
                part_end += len(pieces[part])
            is_control = part % 2 and token in self._controls
            runs[part] += self._spelled(self._controls[token]) if is_control else [token]
        return runs

    def _spelled(self, control: str) -> list[int]:
        halves = self._tokenizer([control[:1], control[1:]], add_special_tokens=False).input_ids
        return [token for half in halves for token in half if token not in self._controls]

    def _template(self, description: PromptModel) -> str:
        values = environment_values(description.messages, self._name)
        marks = {side: f"{_MARK}{side}{_MARK}" for side in SIDES}
        messages = filled(description.messages, values | marks)
        if not self._is_chat:
            # A space before a label belongs to the label's first token.
            return "\n\n".join(message["content"] for message in messages).rstrip(" ")
        try:
            return self._tokenizer.apply_chat_template(
                messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        except TemplateError as error:
            raise InputError(
                f"The chat template of {self._name} refuses the prompt ({first_line(error)}). "
                "Move `system` into `prompt`."
            ) from error

    def _following(self, ending: str, label: str) -> Tokens:
        """Return the tokens of a label where it follows the prompt's `ending`."""
        space = "" if self._is_chat or ending.endswith("\n") else " "
        before, after = self._plain([f".{ending}", f".{ending}{space}{label}"])
        if after[: len(before)] == before:
            return tuple(after[len(before) :])
        return tuple(self._plain([space + label])[0])

    def _plain(self, texts: Sequence[str]) -> list[list[int]]:
        return self._tokenizer(list(texts), add_special_tokens=False).input_ids
