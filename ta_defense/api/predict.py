"""`predict` gives labels and probabilities for new texts."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, BinaryIO, cast

from ta_defense.api.opening import spec_unless_network
from ta_defense.data.decoding import decode
from ta_defense.data.examples import ModelInput, ReadOptions, sides_of
from ta_defense.data.unlabelled import inputs_from_lines, read_inputs
from ta_defense.guards.base import GuardContext, rewrite_without_draws
from ta_defense.guards.inputs import readable
from ta_defense.guards.windows import Windows
from ta_defense.inference.predictor import Predictor, texts_per_input
from ta_defense.models.interface import count_truncated, labels_of, token_limit
from ta_defense.standalone.answers import answers_to
from ta_defense.support.errors import InputError, Refusal, RequestFailed, TaDefenseError, described
from ta_defense.support.progress import say
from ta_defense.victims.predictor import VictimPredictor
from ta_defense.victims.spec import VictimSpec


def predict(
    model: object,
    inputs: str | Path | BinaryIO | Sequence[ModelInput],
    *,
    device: str | None = None,
    text_columns: Sequence[str] | None = None,
    encoding: str | None = None,
    no_header: bool = False,
) -> list[dict[str, Any]]:
    """Return each input's `text` with a `label` and `probabilities`, or with a `score`.

    A multi-label model gives `labels` in place of `label`, and one of several scores `scores`. One
    output that the config does not explain gives its `score` and, by a sigmoid, its `probability`.
    A model that answers with labels alone gives no `probabilities`. A text that a server gives no
    label has an `error`.
    A certified run adds `certified` and `margin`, as `Predictor.certify` gives them.

    `inputs` is a list of texts or pairs, the path of a table or `.txt` file, or a stream of lines.
    """
    reading = ReadOptions(text_columns=text_columns, encoding=encoding, no_header=no_header)
    if spec := spec_unless_network(model):
        texts = _inputs(inputs, reading, spec.texts_per_input)
        answers = _victims_answers(spec, readable(texts), device)
    else:
        predictor = Predictor(cast(str, model), device=device)
        texts = _inputs(inputs, reading, texts_per_input(predictor.model))
        _note_cut_texts(predictor, texts)
        logits, names = predictor.logits(texts), labels_of(predictor.model)
        answers = answers_to(
            texts, logits, predictor.head, names, predictor.guards, predictor.thresholds
        )
    return [answer | {"text": text} for answer, text in zip(answers, texts, strict=True)]


def _inputs(inputs: Any, reading: ReadOptions, texts_in_each: int | None) -> list[ModelInput]:
    if isinstance(inputs, str | Path):
        return _singles_or_pairs(
            lambda pairs: read_inputs(Path(inputs), pairs, reading), texts_in_each
        )
    if hasattr(inputs, "read"):
        lines = decode(inputs.read(), "the input", reading["encoding"])
        return _singles_or_pairs(lambda pairs: inputs_from_lines(lines, pairs), texts_in_each)
    return list(inputs)


def _note_cut_texts(predictor: Predictor | VictimPredictor, texts: list[ModelInput]) -> None:
    tokenizer, guards = predictor.tokenizer, predictor.guards
    if tokenizer is None or any(isinstance(guard, Windows) for guard in guards):
        return
    rewritten = rewrite_without_draws(guards, readable(texts), GuardContext(tokenizer))
    if truncated := count_truncated(tokenizer, rewritten):
        say(f"{truncated:,} inputs are cut to {token_limit(tokenizer)} tokens.")


def _victims_answers(
    spec: VictimSpec, texts: list[ModelInput], device: str | None
) -> list[dict[str, Any]]:
    sides = len(sides_of(texts[0])) if texts else None
    predictor = VictimPredictor(spec, device, texts_per_input=sides)
    _note_cut_texts(predictor, texts)
    try:
        return _answers_or_errors(predictor, texts)
    except TaDefenseError:
        raise
    except Exception as error:
        raise TaDefenseError(f"{spec.name} failed on these texts ({described(error)}).") from error


def _answers_or_errors(predictor: VictimPredictor, texts: list[ModelInput]) -> list[dict[str, Any]]:
    """Find by halves the texts that a server does not answer, so that the others are not lost."""
    try:
        return predictor.answers(texts)
    except (Refusal, RequestFailed) as error:
        if len(texts) == 1:
            return [{"label": None, "error": described(error)}]
    half = len(texts) // 2
    return _answers_or_errors(predictor, texts[:half]) + _answers_or_errors(predictor, texts[half:])


def _singles_or_pairs(
    read: Callable[[bool], list[ModelInput]], texts_in_each: int | None
) -> list[ModelInput]:
    """Read pairs if the model takes them. If the model does not say, a tab marks a pair."""
    if texts_in_each is not None:
        return read(texts_in_each == 2)
    inputs = read(True)
    pairs = [line for line, each in enumerate(inputs, 1) if not isinstance(each, str)]
    singles = [line for line, each in enumerate(inputs, 1) if isinstance(each, str) and each]
    if pairs and singles:
        raise InputError(
            f"Line {pairs[0]:,} has a tab, which divides a pair, but line {singles[0]:,} has none. "
            "Put a tab in every line or in none, or give the texts as a table such as a CSV file."
        )
    return inputs if pairs else read(False)
