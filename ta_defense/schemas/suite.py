"""A suite holds grids of recipes, models, datasets and seeds, and how each is evaluated."""

import hashlib
import json
import math
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError

from ta_defense.schemas.plan import Measurement, Several
from ta_defense.schemas.recipe_layers import RECIPES_FOLDER
from ta_defense.support.errors import InputError, invalid, unknown
from ta_defense.support.files import safe_name
from ta_defense.support.formats import check_version, read_yaml
from ta_defense.support.limits import MOST_CELLS

FORMAT_VERSION = 1
T = TypeVar("T")
Some = Annotated[Several[T], Field(min_length=1)]


class Variant(BaseModel):
    """A variant is a recipe with settings of its own, under a name of its own."""

    model_config = Measurement.model_config

    name: str
    recipe: str
    settings: dict[str, Any] = {}


class Grid(Measurement):
    recipes: Some[str | Variant] | None = None
    models: Some[str | None] = [None]
    datasets: Some[str | None] = [None]
    seeds: Some[Annotated[int, Field(ge=0)]] = [0]
    settings: dict[str, Any] = {}
    evaluations: Some[Measurement] = [Measurement()]


class Suite(Grid):
    """A suite's settings are the defaults of its grids, as a grid's are of its evaluations."""

    format_version: Literal[1] = 1
    description: str = ""
    grids: Some[Grid] = [Grid()]


@dataclass(frozen=True)
class Cell:
    """A cell is one run, and the evaluations of it."""

    name: str
    recipe: str
    model: str | None
    dataset: str | None
    seed: int
    settings: dict[str, Any]
    evaluations: list[Measurement]

    @property
    def trains(self) -> tuple[str | None, ...]:
        """The recipe, model and dataset in full, since the cell's name shortens them."""
        return self.recipe, self.model, self.dataset

    @property
    def challenges(self) -> list[str]:
        return [name for each in self.evaluations for name in each.challenges]


def shipped_suites() -> dict[str, Path]:
    return {file.stem: file for file in sorted((RECIPES_FOLDER / "suites").glob("*.yaml"))}


def suite_path(suite: str | Path) -> Path:
    path = Path(suite) if Path(suite).is_file() else shipped_suites().get(str(suite).lower())
    if path is None:
        raise unknown("suite", str(suite), shipped_suites(), "The path of a YAML file works too.")
    return path


def read_suite(path: Path) -> Suite:
    content = read_yaml(path, "suite")
    check_version(content.get("format_version"), FORMAT_VERSION, path)
    if strays := [key for key in content if key not in Suite.model_fields]:
        raise unknown(f"setting in {path}:", str(strays[0]), Suite.model_fields)
    try:
        return Suite.model_validate(content)
    except ValidationError as error:
        raise invalid(f"The suite {path}", error) from error


def _given(part: BaseModel, kind: type[BaseModel]) -> dict[str, Any]:
    return {key: getattr(part, key) for key in part.model_fields_set if key in kind.model_fields}


def cells_of(path: Path) -> list[Cell]:
    suite = read_suite(path)
    grids = [
        Grid.model_validate(
            _given(suite, Grid) | _given(g, Grid) | {"settings": suite.settings | g.settings}
        )
        for g in suite.grids
    ]
    axes: list[tuple[Any, ...]] = [(g.recipes, g.models, g.datasets, g.seeds) for g in grids]
    if any(grid.recipes is None for grid in grids):
        raise InputError(f"The suite {path} names no recipes. Add `recipes: [normal, siwcon]`.")
    if (count := sum(math.prod(map(len, each)) for each in axes)) > MOST_CELLS:
        raise InputError(f"{path} has {count:,} cells, and the limit is {MOST_CELLS:,}. Split it.")
    cells: dict[str, Cell] = {}
    for grid, each in zip(grids, axes, strict=True):
        common = _given(grid, Measurement)
        evaluations = [Measurement(**common | _given(e, Measurement)) for e in grid.evaluations]
        for values in product(*each):
            cell = _beside(path, _cell(*values, settings=grid.settings))
            known = cells.setdefault(cell.name, cell)
            if known.trains != cell.trains:
                raise InputError(f"Two cells of {path} would both be {cell.name}. Rename one part.")
            known.evaluations.extend(e for e in evaluations if e not in known.evaluations)
    return list(cells.values())


def _beside(suite: Path, cell: Cell) -> Cell:
    """Look for a cell's recipe file beside its suite, if the working folder has none."""
    file = suite.parent / cell.recipe
    if file.suffix == ".yaml" and file.is_file() and not Path(cell.recipe).is_file():
        return replace(cell, recipe=str(file))
    return cell


def _cell(
    recipe: str | Variant, model: str | None, dataset: str | None, seed: int, *, settings: dict
) -> Cell:
    if isinstance(recipe, Variant):
        title, settings = recipe.name, settings | recipe.settings | {"name": recipe.name}
        recipe = recipe.recipe
    else:
        title = Path(recipe).name.removesuffix(".yaml")
    parts = [title, model and Path(model).name, dataset and Path(dataset).stem, f"seed{seed}"]
    if settings:
        spelled = json.dumps(settings, sort_keys=True, default=str)
        parts.append(hashlib.sha256(spelled.encode()).hexdigest()[:6])
    return Cell(
        safe_name("-".join(filter(None, parts))), recipe, model, dataset, seed, settings, []
    )
