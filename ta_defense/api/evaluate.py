"""`evaluate` checks models under attacks, transforms and challenges, into result records."""

import textwrap
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from ta_defense.attacks import require_attacks, resolve_attacks
from ta_defense.attacks.catalog import note_unbounded
from ta_defense.data.challenges import read_challenges
from ta_defense.data.examples import ReadOptions
from ta_defense.data.loading import load_dataset
from ta_defense.data.named import NAMED
from ta_defense.evaluation.samples import samples_for
from ta_defense.records.summaries import summaries
from ta_defense.resources import active_profile
from ta_defense.schemas.plan import EvalPlan, option_of
from ta_defense.support.budget import Budget
from ta_defense.support.errors import InputError
from ta_defense.support.files import require_folder
from ta_defense.support.patching import collector_paused
from ta_defense.transforms.catalog import check_translators
from ta_defense.victims.kinds import find_victims


def evaluate(
    models: object = (), attacks: str | Sequence[str] | None = None, **options: Any
) -> list[dict[str, Any]]:
    """Attack models on a seeded sample, and return what `eval --json` prints.

    `models` is one model or a list: run folders, Hugging Face classifiers, Python files, `Victim`s
    or TextAttack wrappers. The default is every run under `./runs`. The options are `eval`'s:
    """
    plan = checked_plan(attacks=attacks, **options)
    budget = Budget.of(plan.minutes, plan.max_queries)
    require_folder(plan.out)
    attack_names, transform_names = ([], []) if plan.asked is None else resolve_attacks(plan.asked)
    resources = active_profile(plan.resources)
    require_attacks(attack_names, resources)
    note_unbounded(attack_names, plan.max_edits)
    specs = find_victims(models, plan.model_from_file)
    data = None
    # Beside a challenge alone, a dataset only says what the labels mean. A named one's are known.
    is_named = isinstance(plan.dataset, str) and plan.dataset.lower() in NAMED
    if plan.dataset is not None and (plan.asked or not is_named):
        data = load_dataset(plan.dataset, **plan.reading)
    challenges = read_challenges(plan.challenges, {} if data else plan.reading)
    samples = []
    if plan.asked:
        reading: ReadOptions = {} if challenges else plan.reading
        with collector_paused():  # This may import PyTorch.
            samples = samples_for(specs, data, reading, plan)

    with collector_paused():
        from ta_defense.evaluation.evaluating import Evaluation
        from ta_defense.models.loading import pick_device

    device = pick_device(plan.device)
    evaluation = Evaluation(plan, attack_names, transform_names, resources, device)
    return [
        row | {"record": str(path)}
        for record, path in evaluation.run(specs, samples, challenges, data, budget)
        for row in summaries(record)
    ]


def checked_plan(**options: Any) -> EvalPlan:
    """Check the options that can be judged with no model or data at hand."""
    plan = EvalPlan.of(**options)
    check_translators(plan.translators)
    plan.check_flagging()
    if "" in plan.challenges:
        raise InputError("--challenge is empty. Give it a file or a folder.")
    if plan.ray and not find_spec("ray"):
        raise InputError("--ray needs Ray: pip install 'ray[client]'")
    return plan


def _described(name: str) -> str:
    option = option_of(name)
    keyword = f"{name}={not EvalPlan.model_fields[name].default}" if option.parse is bool else name
    default = f" Default: {option.default}." if option.default else ""
    text = f"{keyword}: {option.help}{default}"
    return textwrap.fill(text, 96, initial_indent=" " * 8, subsequent_indent=" " * 12)


evaluate.__doc__ = "\n".join([evaluate.__doc__ or "", *map(_described, EvalPlan.model_fields)])
