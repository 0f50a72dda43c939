"""Reading stored files, each of which carries a format version."""

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ta_defense.errors import InputError, invalid

Schema = TypeVar("Schema", bound=BaseModel)


def check_version(found: Any, newest: int, path: Path) -> None:
    if isinstance(found, int) and found > newest:
        raise InputError(
            f"{path} has format version {found}, and this ta-defense reads up to {newest}. "
            "Upgrade ta-defense."
        )


def read_stored(path: Path, schema: type[Schema], newest: int, kind: str) -> Schema:
    mend = "Make it again, or move it away."
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the {kind} {path} ({error}). {mend}") from error
    if isinstance(content, dict):
        check_version(content.get("format_version"), newest, path)
    try:
        return schema.model_validate(content)
    except ValidationError as error:
        raise InputError(f"{invalid(f'The {kind} {path}', error)} {mend}") from error
