"""The folder that holds what `setup` prepares."""

import os
from pathlib import Path

import platformdirs


def home() -> Path:
    # Not the cache folder: importing TextAttack can repoint XDG_CACHE_HOME in mid-process.
    folder = os.environ.get("TA_DEFENSE_HOME") or platformdirs.user_data_dir("ta-defense")
    return Path(folder).expanduser().resolve()
