"""Set each of the two papers' claims beside what the records say."""

from dataclasses import dataclass

from doc_tables import BERT, DISTILBERT, MINILM, table
from gains import Gain, gain
from measured import CLEAN, Measured

from ta_defense.leaderboard.page.glossary import dataset_title, model_title

_MEASURES = {CLEAN: "clean", "deepwordbug": "DeepWordBug", "textfooler": "TextFooler"}
_MEASURES |= {"swapant": "SwapAnt", "swapsynwordnet": "SwapSyn"}
_ATTACKS = ("deepwordbug", "textfooler")


@dataclass(frozen=True)
class Claim:
    model: str
    """Ours, which may stand in for the paper's."""
    dataset: str
    baseline: str
    recipe: str
    measure: str
    points: float

    @property
    def is_comparable(self) -> bool:
        return self.model == BERT and self.measure != "textfooler"

    @property
    def is_of_a_gain(self) -> bool:
        """Return whether a gain is claimed. SIWCon says only that clean accuracy hardly falls."""
        return self.measure != CLEAN or "siwcon" not in self.recipe


def _siwcon(model: str, dataset: str, baseline: str, *points: float) -> list[Claim]:
    recipe = "siwcon" if baseline == "normal" else "at+siwcon"
    measures = zip((CLEAN, *_ATTACKS), points, strict=False)
    return [Claim(model, dataset, baseline, recipe, *each) for each in measures]


# Differences within Table 1 of Zhan et al. (2023): clean, DeepWordBug and TextFooler. Our `at`
# trains against DeepWordBug, so the paper's TextFooler column has no counterpart for it.
SIWCON = [
    *_siwcon(BERT, "mr", "normal", -0.66, 50.66, 22.34),
    *_siwcon("lstm", "mr", "normal", -0.17, 19.34, 1.34),
    *_siwcon("cnn", "mr", "normal", 0.09, 6.01, 3.0),
    *_siwcon("lstm", "sst2", "normal", 0.23, 7.33, 4.34),
    *_siwcon("lstm", "imdb", "normal", -1.06, 15.37, 8.33),
    *_siwcon("lstm", "mr", "at", -0.37, 14.0),
    *_siwcon("cnn", "mr", "at", -0.97, 10.0),
    # The paper's figures for BERT.
    *_siwcon(DISTILBERT, "sst2", "normal", -0.8, 7.33, 7.0),
    *_siwcon(MINILM, "mr", "normal", -0.66, 50.66, 22.34),
    *_siwcon(MINILM, "mr", "at", -0.19, 9.0),
    # Table 3, on BERT.
    Claim(MINILM, "mr", "siwcon-random", "siwcon", "deepwordbug", 21.66),
]

# Tables 1 and 2 of Xue et al. (2023), for BERT-base, and its section 5.3.
_INTERACTION = {"sick": 0.7, "mrpc": 2.0, "rte": 1.6, "stsb": 1.5, "snli": 0.5}
_REPRESENTATION = {"sick": 1.6, "mrpc": 2.2, "rte": 3.4, "stsb": 3.8}
# Table 3, as the mean of Quora's and QNLI's test splits.
_ABLATIONS = {"dot": 1.15, "subtract": 0.85, "attention": 1.45, "internal": 0.5, "external": 0.4}
_ON_BERT = ("sick", "mrpc")
DPM = [
    *(Claim(BERT, d, "normal", "dpm", CLEAN, _INTERACTION[d]) for d in _ON_BERT),
    *(Claim(BERT, d, "siamese", "dpm-siamese", CLEAN, _REPRESENTATION[d]) for d in _ON_BERT),
    *(Claim(MINILM, d, "normal", "dpm", CLEAN, points) for d, points in _INTERACTION.items()),
    *(Claim(MINILM, d, "siamese", "dpm-siamese", CLEAN, p) for d, p in _REPRESENTATION.items()),
    Claim(MINILM, "snli", "normal", "dpm", "swapant", 10),
    Claim(MINILM, "snli", "normal", "dpm", "swapsynwordnet", 5),
    *(
        Claim(MINILM, "sick", f"dpm-siamese-no-{part}", "dpm-siamese-cross", CLEAN, points)
        for part, points in _ABLATIONS.items()
    ),
]


def verdict(claim: Claim, ours: Gain | None) -> str:
    if ours is None:
        return "not run"
    if ours.reach is None:
        return "not comparable"
    low, high = ours.points - ours.reach, ours.points + ours.reach
    if claim.points > high:
        held, why = False, "short of the paper's"
    elif claim.is_of_a_gain and low <= 0:
        held, why = False, "too noisy to tell"
    else:
        held, why = True, "reaches the paper's"
    return f"{('held' if held else 'not held') if claim.is_comparable else 'not comparable'}: {why}"


def claims_table(claims: list[Claim], audits: list[Measured]) -> str:
    """Tabulate each claim from the first of `audits` that has both of its models."""
    has_attacks = any(claim.measure in _ATTACKS for claim in claims)
    rows = []
    for claim in claims:
        measured = next((each for each in audits if _gain(claim, each, False)), audits[0])
        plain, audited = (_gain(claim, measured, audit) for audit in (False, True))
        figures = ["", "", ""]
        if plain:
            figures = [f"{plain.before:.1f} to {plain.after:.1f}", str(plain), str(plain.seeds)]
        after_audit = []
        if has_attacks:
            shown = audited and claim.measure in _ATTACKS
            after_audit = [str(audited) if shown else "", str(measured.audit) if plain else ""]
        where = f"{model_title(claim.model)}, {dataset_title(claim.dataset)}"
        what = f"`{claim.recipe}` over `{claim.baseline}`, {_MEASURES[claim.measure]}"
        paper = f"{claim.points:+.1f}"
        rows.append([where, what, verdict(claim, plain), paper, *figures, *after_audit])
    header = ["Ours", "Claim", "Verdict", "The paper's gain", "Our figures", "Our gain", "Seeds"]
    if has_attacks:
        header += ["Audited gain", "Audit"]
    return table(header, rows, text_columns=3)


def _gain(claim: Claim, measured: Measured, audited: bool) -> Gain | None:
    baseline, defended = (
        measured.scores(recipe, claim.model, claim.dataset, claim.measure, audited)
        for recipe in (claim.baseline, claim.recipe)
    )
    return gain(baseline, defended)
