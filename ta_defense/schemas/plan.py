"""An `EvalPlan` declares each option of `eval` once, for the command line, Python and suites."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ta_defense.support.errors import InputError, invalid, unknown
from ta_defense.support.protected import checked_patterns

RESULTS = Path("results")
T = TypeVar("T")


def _listed(value: Any) -> list[Any]:
    is_one = isinstance(value, str | Mapping | BaseModel) or not isinstance(value, Iterable)
    return [value] if is_one else list(value)


def _as_text(value: Any) -> Any:
    """Spell out a path, a device, or a label such as `True` or a NumPy integer."""
    return value if isinstance(value, Iterable | None) else str(value)


Several = Annotated[list[T], BeforeValidator(_listed)]
"""A list, in whose place its one item may be given."""
Name = Annotated[str, BeforeValidator(_as_text)]


@dataclass(frozen=True)
class Option:
    """This says how the command line shows and parses a field of the plan."""

    help: str
    metavar: str | None = None
    flag: str | None = None
    """The flag, if it is not the field's name with dashes."""
    parse: type = str
    """`bool` makes a flag with no value, `list` one that may be repeated, `dict` pairs A=B."""
    default: str | None = None
    """What the help calls the default, where that is no plain value."""
    rule: str | None = None
    """The message for a value that the field refuses."""


class Measurement(BaseModel):
    """These options decide what is measured. A suite may set any of them."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    attacks: Annotated[
        Several[Name] | None,
        Option(
            "Attacks and transforms from `ta-defense list`, or a TextAttack attack's FILE.py.",
            "all|NAME,...",
            parse=list,
            default="all, or none beside a challenge",
        ),
    ] = None
    n: Annotated[
        int | None,
        Field(ge=1),
        Option(
            "How many rows to sample.",
            flag="-n",
            parse=int,
            default="600 for attacks, else all",
            rule="The sample size, -n, must be at least 1.",
        ),
    ] = None
    seed: Annotated[int, Option("The seed that picks the sample.", parse=int)] = 0
    split: Annotated[
        str | None,
        Option("The split to sample.", "S", default="test, or the rows that serve as it"),
    ] = None
    audit: Annotated[
        bool, Option("Do not attack the survivors again.", flag="--no-audit", parse=bool)
    ] = True
    precision: Annotated[
        Literal["auto", "fp32"],
        Option("auto takes the quickest path, fp32 the plain model. Verdicts are always float32."),
    ] = "auto"
    perturb: Annotated[
        Literal["first", "second", "both"], Option("The text of a pair that attacks may change.")
    ] = "second"
    score_shift: Annotated[
        float | None,
        Field(gt=0),
        Option(
            "In regression, how far an attack must move the score.",
            "X",
            parse=float,
            default="a fifth of the scores' range",
            rule="--score-shift must be a number above 0.",
        ),
    ] = None
    label_map: Annotated[
        dict[Name, Name] | None,
        Option(
            "The model's label B for each label A of the data, where their names differ.",
            "A=B,...",
            parse=dict,
        ),
    ] = None
    only_label: Annotated[Name | None, Option("Sample the rows of this class alone.", "L")] = None
    flagged: Annotated[
        Name | None,
        Option(
            "The class that an attacker would disguise. It alone is attacked, and clean rows of "
            "the others give the false-positive rate. Of a multi-label model, the label to attack.",
            "LABEL",
        ),
    ] = None
    false_positive_rate: Annotated[
        float | None,
        Field(ge=1e-9, lt=1),
        Option(
            "With --flagged, set each model's threshold to flag this share of the other classes.",
            "R",
            parse=float,
            rule="--false-positive-rate is a share between 0 and 1, such as 0.01 for 1%.",
        ),
    ] = None
    threshold: Annotated[
        float | None,
        Field(gt=0, lt=1),
        Option(
            "The probability from which a model of two classes predicts its second.",
            "P",
            parse=float,
            rule="--threshold is a probability between 0 and 1, such as 0.8.",
        ),
    ] = None
    query_budget: Annotated[
        int | None,
        Field(ge=1),
        Option(
            "The most queries for one example, before the audit.",
            "N",
            parse=int,
            rule="--query-budget must be at least 1.",
        ),
    ] = None
    max_words_changed: Annotated[
        float | None,
        Field(gt=0, le=1),
        Option(
            "The largest share of an example's words that may change, such as 0.2.",
            "F",
            parse=float,
            rule="--max-words-changed is a share above 0 and up to 1, such as 0.2.",
        ),
    ] = None
    max_edits: Annotated[
        int | None,
        Field(ge=1),
        Option(
            "The most characters that Charmer may insert, delete or replace in an example.",
            "K",
            parse=int,
            default="10",
            rule="--max-edits must be at least 1.",
        ),
    ] = None
    protect: Annotated[
        Several[str],
        AfterValidator(checked_patterns),
        Option("Keep whatever matches whole, such as links. Repeatable.", "REGEX", parse=list),
    ] = []
    challenge: Annotated[
        Name | list[Name] | None,
        Option("Labelled texts made elsewhere, to be scored. Repeatable.", "PATH", parse=list),
    ] = None
    translators: Annotated[
        Several[Name],
        Option(
            "For BackTrans, twice: the model that translates there, and the one back.",
            "MODEL[::PROMPT]",
            flag="--translator",
            parse=list,
        ),
    ] = []

    def check_flagging(self) -> None:
        """Refuse `false_positive_rate` beside options that it cannot go with."""
        if self.false_positive_rate is None:
            return
        if self.flagged is None:
            raise InputError("--false-positive-rate needs the class to flag. Add --flagged LABEL.")
        if self.threshold is not None:
            raise InputError("--false-positive-rate sets the threshold. Leave out --threshold.")
        if self.challenges:
            raise InputError(
                "--false-positive-rate sets no threshold for a challenge. Evaluate that apart."
            )

    @property
    def named_label(self) -> str | None:
        """The one class or label that is attacked, if one is named."""
        return self.only_label if self.flagged is None else self.flagged

    @property
    def challenges(self) -> list[str]:
        return [] if self.challenge is None else _listed(self.challenge)

    @property
    def asked(self) -> list[str] | None:
        """The names of the attacks and transforms to run, or None for challenges alone."""
        return ["all"] if self.attacks is None and not self.challenges else self.attacks


class EvalPlan(Measurement):
    """The whole plan also says what to read, where to run, and where to write."""

    model_from_file: Annotated[
        Several[Path],
        Option(
            "A Python file that sets `model` to a Victim or a TextAttack ModelWrapper.",
            "F",
            parse=list,
        ),
    ] = []
    dataset: Annotated[
        str | Path | None,  # A path stays one, even if it is named like one of our datasets.
        Option("A dataset's name, file or folder.", "D", default="each run's own"),
    ] = None
    text_columns: Annotated[
        Several[str] | None,
        Option(
            "The column of texts, if it has no usual name. Twice for pairs.",
            "C",
            flag="--text-column",
            parse=list,
        ),
    ] = None
    label_column: Annotated[
        str | None, Option("The column of labels, or A,B,... with 0 or 1 for each label.", "C")
    ] = None
    encoding: Annotated[str | None, Option("The files' encoding.", "E", default="UTF-8")] = None
    no_header: Annotated[
        bool, Option("The first row is data. Columns are 1, 2, 3.", parse=bool)
    ] = False
    task: Annotated[
        Literal["classification", "regression", "multi-label"] | None,
        Option("The task, where the labels suggest another."),
    ] = None
    out: Annotated[Path, Option("The folder for records and example logs.", "DIR")] = RESULTS
    minutes: Annotated[
        float | None,
        Field(gt=0),
        Option(
            "End within this time, with figures for the first rows. The same command goes on.",
            "M",
            parse=float,
            rule="--minutes must be a number above 0, such as 5 or 0.5.",
        ),
    ] = None
    max_queries: Annotated[
        int | None,
        Field(ge=1),
        Option(
            "The most inputs that may reach the models in all, with the probes and the audit.",
            "N",
            parse=int,
            rule="--max-queries must be a whole number, at least 1.",
        ),
    ] = None
    workers: Annotated[
        int | None,
        Field(ge=1),
        Option(
            "How many processes share the work.",
            "N",
            parse=int,
            default="1, or all of Ray's CPUs",
            rule="--workers must be at least 1.",
        ),
    ] = None
    ray: Annotated[str | None, Option("A Ray cluster to do the work.", "ADDRESS")] = None
    device: Annotated[
        Name | None, Option("cpu, cuda, cuda:1...", "D", default="a GPU where there is one")
    ] = None
    resources: Annotated[
        str | None, Option("portable or reference.", "P", default="what setup chose")
    ] = None

    @classmethod
    def of(cls, **options: Any) -> Self:
        """Check a user's options, and refuse a bad one by its flag. None stands for the default."""
        unset = {name for name in cls.model_fields if options.get(name) is None}
        try:
            return cls(**{name: value for name, value in options.items() if name not in unset})
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            if name not in cls.model_fields:
                raise unknown("option", name, cls.model_fields) from error
            if isinstance(cause := first.get("ctx", {}).get("error"), InputError):
                raise cause from error
            if choices := choices_of(name):
                raise unknown(name, str(first["input"]), choices) from error
            if rule := option_of(name).rule:
                raise InputError(rule) from error
            raise invalid("An option", error) from error

    @property
    def reading(self) -> Any:
        """The options that say how to read a file, as `load_dataset` takes them."""
        names = {"text_columns", "label_column", "encoding", "no_header", "task"}
        return self.model_dump(include=names, exclude_defaults=True)


def option_of(name: str) -> Option:
    return next(each for each in EvalPlan.model_fields[name].metadata if isinstance(each, Option))


def flag_of(name: str) -> str:
    """Return the command line's flag for a field of the plan."""
    return option_of(name).flag or "--" + name.replace("_", "-")


def choices_of(name: str) -> list[str]:
    """List the values of a field that is a `Literal`, perhaps joined with None."""
    arguments = get_args(EvalPlan.model_fields[name].annotation)
    values = (value for each in arguments for value in get_args(each) or [each])
    return [value for value in values if isinstance(value, str)]
