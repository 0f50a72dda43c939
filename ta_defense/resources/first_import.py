"""Doing offline what TextAttack's first import would do over the network.

`import textattack` reads NLTK's stop words, and in TextAttack's own command line that happens
before any code of ours can point NLTK at our folder. So they must be where NLTK always looks.
"""

import os
import shutil
from pathlib import Path

from ta_defense.files import staged_folder
from ta_defense.resources.nltk_data import TAGGER, nltk_folder

_PACKAGES = ("corpora/stopwords", "corpora/wordnet", "taggers/universal_tagset", TAGGER)


def _marker() -> Path:
    """While this file is missing, importing TextAttack calls `nltk.download`."""
    cache = Path(os.environ.get("TA_CACHE_DIR", "~/.cache/textattack")).expanduser()
    return cache / "post_install_check_3"


def _users_nltk_root() -> Path:
    return Path.home() / "nltk_data"


def _missing_packages() -> list[str]:
    root = _users_nltk_root()
    return [p for p in _PACKAGES if not (root / p).exists() and not (root / f"{p}.zip").exists()]


def is_first_import_done() -> bool:
    return _marker().exists() and not _missing_packages()


def do_first_import() -> None:
    """Add the packages that ~/nltk_data lacks, and leave those that it has as they are."""
    for package in _missing_packages():
        destination = _users_nltk_root() / package
        for folder in (_users_nltk_root(), destination.parent):
            folder.mkdir(mode=0o755, exist_ok=True)
        with staged_folder(destination) as stage:
            shutil.copytree(nltk_folder(package), stage, dirs_exist_ok=True)
    _marker().parent.mkdir(parents=True, exist_ok=True)
    _marker().touch()
