"""A run that holds code opens only for the user who made it, or who says that they trust it.

Such a run looks like any other folder, so naming it is no consent. `guard` therefore seals the file
that the user did name, by its place and by its content, with a key that is this user's alone.
"""

import hmac
import os
import secrets
from contextlib import suppress
from pathlib import Path

from ta_defense.inference.run_folder import Wrapped
from ta_defense.resources.home import home
from ta_defense.support.digests import digest_of, file_digest
from ta_defense.support.errors import InputError
from ta_defense.support.progress import say

TRUST_VARIABLE = "TA_DEFENSE_TRUST"
_KEY_FILE = "seal.key"


def seals_for(file: Path, place: Path) -> list[str]:
    """Seal a model's file, which will lie at `place`."""
    try:
        home().mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError), open(home() / _KEY_FILE, "xb", opener=_private) as key:
            key.write(secrets.token_bytes(32))
    except OSError:
        say(f"Note: cannot write in {home()}, so name this run in ${TRUST_VARIABLE} to open it.")
    return _seals(file, place)


def require_trust(run: Path, wraps: Wrapped, file: Path) -> None:
    """Refuse a run whose model `file` the user has never named."""
    listed = filter(None, os.environ.get(TRUST_VARIABLE, "").split(os.pathsep))
    if wraps.is_inert or run in (Path(each).resolve() for each in listed):
        return
    if set(wraps.seals).isdisjoint(_seals(file, file)):
        raise InputError(
            f"{run} would open {os.path.normpath(file)}, which can run code or send your texts to "
            "a server, and is not a file that you have guarded here. If you trust it, set "
            f"${TRUST_VARIABLE} to the run's folder."
        )


def _seals(file: Path, place: Path) -> list[str]:
    try:
        key = (home() / _KEY_FILE).read_bytes()
    except OSError:
        return []
    facts = (digest_of("place", str(place.parent.resolve() / place.name)), file_digest(file))
    return [hmac.digest(key, fact.encode(), "sha256").hex() for fact in facts if key]


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
