"""Short names for values, which stay the same from release to release."""

import hashlib
import json
from typing import Any


def digest_of(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
