"""An evaluation's two files. The log grows as each example ends; the record comes last."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TextIO

import torch

from ta_defense.data.examples import ModelInput
from ta_defense.environment import hardware, versions
from ta_defense.evaluation.victims import Victim
from ta_defense.files import safe_name, write_whole
from ta_defense.record import ModelInfo, Record


@dataclass(frozen=True)
class Output:
    model: ModelInfo
    path: Path
    log: TextIO

    def finish(
        self, victim: Victim, device: torch.device, inputs: Sequence[ModelInput], **results: Any
    ) -> tuple[Record, Path]:
        record = Record(
            format_version=2,
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            model=self.model,
            truncated=victim.count_truncated(inputs),
            precision=victim.precision,
            versions=versions(),
            hardware=hardware(device),
            **results,
        )
        self.log.close()
        Path(self.log.name).replace(self.path.with_suffix(".jsonl"))
        write_whole(self.path, record.model_dump_json() + "\n")
        return record, self.path


@contextmanager
def recording(folder: Path, model: ModelInfo, identity: Sequence[Any]) -> Iterator[Output]:
    """Only the same weights and `identity` get the same name, and so replace an earlier record."""
    described = json.dumps([model.fingerprint, *identity], sort_keys=True)
    digest = hashlib.sha256(described.encode()).hexdigest()
    path = folder / f"{safe_name(model.name)[-60:]}-{digest[:10]}.json"
    folder.mkdir(parents=True, exist_ok=True)
    # Under a name of its own, so that an earlier, finished log stays whole meanwhile.
    with path.with_suffix(".partial.jsonl").open("w", encoding="utf-8") as log:
        yield Output(model, path, log)
