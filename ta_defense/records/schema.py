"""A record holds one model's evaluation, and no dataset text, so that it can be published."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any, Final, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from ta_defense.records.upgrade import upgraded_record
from ta_defense.support.budget import Limit
from ta_defense.support.digests import digest_of
from ta_defense.support.errors import Refusal, RequestFailed, describes
from ta_defense.support.files import write_whole
from ta_defense.support.formats import read_stored

FORMAT_VERSION: Final = 5

Verdict = Literal["misclassified", "broken", "survived", "error"]
STAGES = {"m": "margin", "t": "threat", "l": "labels", "r": "random", "b": "blind"}
"""The audit's stages, by the letter of an example that one of them broke."""
STAGES_OF_AUDIT = {1: ("margin", "blind", "random"), 2: ("margin", "threat", "labels", "random")}
OUTCOMES = {
    (True, True): "H",
    (True, False): "B",
    (False, True): "F",
    (False, False): "W",
    (None, True): "h",
    (None, False): "w",
}
"""A row is held, broken, fixed or wrong, by whether it was right before (if known) and after."""


def verdict_letter(verdict: Verdict, correct: bool, cut_short: bool = False) -> str:
    if verdict == "error":
        return "E" if correct else "e"
    return "C" if cut_short else verdict[0].upper()


class _Stored(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Unanswered(_Stored):
    """These count what a remote victim gave no label for. None of it counts as right."""

    failed_rows: int = 0
    """The rows that are errors because a request failed. The same command tries them again."""
    refused_rows: int = 0
    """The rows that are errors because of refusals, or answers that are no label."""
    refused_candidates: int = 0
    """The refused texts that searches passed over."""
    survivors_with_refusals: int = 0
    """The rows that count as having survived, though their searches passed over a few."""

    @classmethod
    def among(cls, errors: Iterable[str | None], **in_searches: int) -> Self | None:
        """Count the rows with these errors. If all was answered, return None."""
        errors = list(errors)
        counts = cls(
            failed_rows=sum(describes(error, RequestFailed) for error in errors),
            refused_rows=sum(describes(error, Refusal) for error in errors),
            **in_searches,
        )
        return None if counts == cls() else counts


class Replay(_Stored):
    sources: list[str]
    """The other models whose adversarial texts were tried."""
    broken: dict[int, str]
    """By row id, the source of the text that broke an example which had survived the audit."""
    errors: list[int] = []
    """The other survivors on which a text got no answer. They have not survived the replay."""


class Audit(_Stored):
    version: Literal[1, 2] = 1
    """Which audit made the figure. Those of different audits are never ranked together."""
    settings: dict[str, int]
    seconds: float
    verdicts: str = Field(pattern="^[-SPECmtlrb]*$")
    """Each row is not audited, survived, proved, an error, cut short, or one of `STAGES`."""
    queries: list[int]
    stage_queries: dict[str, int] = {}
    """The queries of each stage that ran, over all rows. Audit 1 did not count them."""
    saturated: int
    """How many of the audited examples had outputs that hardly ever moved."""
    replay: Replay | None = None


class AttackResult(_Stored):
    attack: str
    title: str
    settings: dict[str, str | float]
    substitute: bool
    seconds: float
    clean_scores: dict[str, float]
    attacked_scores: dict[str, float]
    """The task's usual metrics before and after the attack, over examples that raised no error."""
    verdicts: str = Field(pattern="^[MBSCEe]+$")
    """Misclassified, broken, survived, cut short by the budget, or an error (`E` if correct)."""
    queries: list[int]
    words_changed: list[float | None]
    """The share of words that a successful attack changed."""
    audit: Audit | None = None
    untried: str | None = Field(default=None, pattern="^[-U]*$")
    """`U` marks each row for which the attack proposes no change. Format 4 does not know them."""
    certified: str | None = Field(default=None, pattern="^[-P]*$")
    """`P` marks each row that provably survives. It is None if no certificate covers the attack."""
    unanswered: Unanswered | None = None
    """This covers the audit too."""


class TransformGroup(StrEnum):
    """A group's name stands for all of its transforms."""

    TEXTFLINT = "textflint"
    EVASIONS = "evasions"


class TransformResult(_Stored):
    """This is the result of one transform, or of one part of a challenge."""

    attack: str
    title: str
    group: TransformGroup | None = None
    """A part of a challenge has none, nor has a transform in format 4."""
    settings: dict[str, str | float] = {}
    substitute: bool = False
    reason: str | None = None
    """Why it was not run."""
    seconds: float = 0
    clean_scores: dict[str, float] = {}
    attacked_scores: dict[str, float] = {}
    outcomes: str = Field(default="", pattern="^[-HBFWhwE]*$")
    """A letter for each row: see `OUTCOMES`. `E` is an error, and `-` a row left unchanged."""
    unanswered: Unanswered | None = None


class Transformed(_Stored):
    ids: list[int]
    """The sampled rows, which begin with those that attacks get."""
    clean_accuracy: float | None = Field(ge=0, le=1)
    clean_scores: dict[str, float] = {}
    clean_outcomes: str = Field(default="", pattern="^[hw]*$")
    """Whether each row was right or wrong as it stood. Empty in regression."""
    unanswered: Unanswered | None = None
    """This is of the clean rows."""
    results: list[TransformResult]


class FalsePositives(_Stored):
    """These are the clean rows of the other classes, where one class is attacked alone."""

    ids: list[int]
    outcomes: str = Field(pattern="^[-FE]+$")
    """`F` marks a row that was given the attacked class, and `E` an error, which counts as one."""
    unanswered: Unanswered | None = None


class Calibration(_Stored):
    """This threshold was set for a false-positive rate, on rows that were not then scored."""

    margin: float
    """A text is flagged where the flagged class's logit leads all the others by more than this."""
    rows: int
    false_positives: int
    """How many of those `rows` it flags."""
    source: str


class StoredIdentity(_Stored):
    """Two models with the same identity give the same answers."""

    files: str
    """A digest of its weights, config, tokenizer, guards and code, as far as they can be seen."""
    outputs: str | None = None
    """A digest of its answers to some of the data's rows, where not all of those can be seen."""


class ModelInfo(_Stored):
    name: str
    fingerprint: str
    """A digest of its weights, and of the code of a user's own model."""
    identity: StoredIdentity | None = None
    """Format 4 lacks it."""
    recipe: str | None = None
    baseline: str | None = None
    """The recipe that it is compared with. That of a baseline is its own recipe."""
    base: str | None = None
    seed: int | None = None
    training_seconds: float | None = None
    notes: list[str] = []
    trained_on: str | None = None
    """A digest of a run's data."""
    training: str | None = None
    """A digest of its settings. Runs that differ in their seed alone share it."""
    started_from: str | None = None
    """A digest of the local folder that its training started from."""
    trained_against: list[str] = []
    """The attacks whose texts it was trained on."""
    noise_resembles: list[str] = []
    """The attacks whose changes are like the noise that it was trained on."""
    has_substitute_vectors: bool = False
    trained_on_a_subset: bool = False
    threshold: float | None = None
    calibration: Calibration | None = None
    randomised: bool = False
    only_predicts: str | None = None
    """The one class that it gave to rows of several."""

    @property
    def short_identity(self) -> str:
        """A few characters that tell two models of one name apart."""
        if self.identity is None:
            return self.fingerprint[:6]
        return digest_of(self.identity.model_dump())[:6]


class SampleInfo(_Stored):
    dataset: str
    task: Literal["classification", "regression"]
    split: str
    fingerprint: str
    """A digest of all the rows that the sample was drawn from."""
    subset: str | None
    seed: int
    ids: list[int]
    labels: list[str] = []
    classes: list[int] = []
    """Each row's index into `labels`."""
    only_label: str | None = None
    calibrated_to: float | None = None
    """The false-positive rate that each model's threshold was set for."""
    is_challenge: bool = False
    """Whether the rows are changed texts that were made elsewhere."""
    own_answers: bool = False
    """Whether the data had no labels, so that the model's own answers stand in for them."""


class Origin(_Stored):
    """This names the cell of a suite for which `bench` made a record."""

    suite: str
    cell: str


class Stopped(_Stored):
    """A budget ended the evaluation, so the record holds only the first rows of its sample."""

    by: Limit
    sample_size: int
    """How many rows the whole sample has."""


class Record(_Stored):
    format_version: Literal[5]
    created: str
    model: ModelInfo
    sample: SampleInfo
    truncated: int | None
    """How many sampled inputs exceed the model's token limit, if that is known."""
    resources: str
    precision: str
    versions: dict[str, str]
    hardware: str
    attacks: list[AttackResult]
    transformed: Transformed | None = None
    false_positives: FalsePositives | None = None
    origin: Origin | None = None
    stopped: Stopped | None = None

    @property
    def transforms(self) -> list[TransformResult]:
        return self.transformed.results if self.transformed else []

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        sample = self.sample
        lists: list[Sequence[Any]] = [sample.classes or sample.ids]
        for result in self.attacks:
            lists += [result.verdicts, result.queries, result.words_changed]
            lists += [] if result.untried is None else [result.untried]
            lists += [] if result.certified is None else [result.certified]
            lists += [result.audit.verdicts, result.audit.queries] if result.audit else []
        transformed = len(self.transformed.ids) if self.transformed else 0
        letters = [result.outcomes for result in self.transforms if not sample.is_challenge]
        letters += [self.transformed.clean_outcomes] if self.transformed else []
        if any(len(each) != len(sample.ids) for each in lists) or any(
            len(each) not in (0, transformed) for each in letters
        ):
            raise ValueError("its results and its sample have different numbers of rows")
        if (others := self.false_positives) and len(others.ids) != len(others.outcomes):
            raise ValueError("its false positives and their ids have different numbers of rows")
        if not self.attacks and not self.transformed:
            raise ValueError("it holds no results")
        for audit in (result.audit for result in self.attacks if result.audit):
            if audit.replay and len(audit.replay.broken) > audit.verdicts.count("S"):
                raise ValueError("its replay broke more rows than had survived")
        if not set(sample.classes) <= set(range(len(sample.labels))):
            raise ValueError("a row's class is not among its labels")
        return self


def read_record(path: Path) -> Record:
    return read_stored(path, Record, FORMAT_VERSION, "result record", upgraded_record)


def write_record(path: Path, record: Record) -> None:
    write_whole(path, record.model_dump_json() + "\n")
