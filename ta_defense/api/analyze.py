"""`analyze` computes AOPC and draws the papers' pictures, for several models side by side."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from ta_defense.data.examples import ModelInput, ReadOptions
from ta_defense.data.loading import load_dataset
from ta_defense.evaluation.samples import samples_for
from ta_defense.resources import use_nltk_data
from ta_defense.schemas.plan import EvalPlan
from ta_defense.support.errors import InputError, unknown
from ta_defense.support.files import write_whole
from ta_defense.support.progress import say
from ta_defense.victims.kinds import find_victims

_ANALYSES = ("aopc", "confidence", "landscape", "tsne", "attribution", "attention")
_FORMATS = ("png", "pdf")


def analyze(
    models: object = (),
    analyses: str | Sequence[str] | None = None,
    *,
    model_from_file: str | Path | Sequence[str | Path] = (),
    dataset: str | Path | None = None,
    split: str | None = None,
    n: int = 200,
    seed: int = 0,
    text: ModelInput | None = None,
    out: str | Path = "analysis",
    format: str = "png",
    label_map: Mapping[str, str] | None = None,
    flagged: str | None = None,
    device: str | None = None,
    **reading: Unpack[ReadOptions],
) -> list[dict[str, Any]]:
    """Write a picture for each analysis and `analysis.json` to `out`, and return the numbers.

    Models and their sample are chosen as in `evaluate`.

    Args:
        analyses: any of `aopc`, `confidence`, `landscape`, `tsne`, `attribution` and `attention`.
            By default all that a model allows.
        text: the text, or pair, to show word by word. By default one of the sample.
        format: `png` or `pdf`.
        flagged: the one label of a multi-label model to analyse, on the rows that have it.
    """
    names = analyses.split(",") if isinstance(analyses, str) else analyses or ()
    asked = [name.strip().lower() for name in names]
    if strays := [name for name in asked if name not in _ANALYSES]:
        raise unknown("analysis", strays[0], _ANALYSES)
    if format not in _FORMATS:
        raise unknown("format", format, _FORMATS)
    if text is not None and not isinstance(text, str) and len(text) != 2:
        raise InputError("Give --text once, or twice for a pair.")
    plan = EvalPlan.of(split=split, n=n, seed=seed, label_map=label_map, flagged=flagged)
    specs = find_victims(models, model_from_file)
    data = None if dataset is None else load_dataset(dataset, **reading)
    samples = samples_for(specs, data, reading, plan)
    folder = Path(out)
    folder.mkdir(parents=True, exist_ok=True)
    use_nltk_data()

    from ta_defense.analysis.plots import draw
    from ta_defense.analysis.running import analyze_job
    from ta_defense.evaluation.jobs import prepare_job
    from ta_defense.models.loading import pick_device

    where = pick_device(device)
    results = [
        analyze_job(prepare_job(spec, sample, where, "packed", plan), asked, text)
        for spec, sample in zip(specs, samples, strict=True)
    ]
    if not any(name in result for result in results for name in _ANALYSES):
        wanted = ", ".join(asked) or "any analysis"
        raise InputError(f"No model allows {wanted}. Choose other models or --analyses.")
    write_whole(folder / "analysis.json", json.dumps({"format_version": 1, "models": results}))
    files = draw(results, folder, format)
    say(f"Wrote {', '.join(file.name for file in files)} and analysis.json in {folder}")
    return results
