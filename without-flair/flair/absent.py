"""Whatever needs flair fails here, so that no attack goes on without its tagger."""

from typing import Any, NoReturn


def refuse(*_: Any, **__: Any) -> NoReturn:
    raise ImportError(
        "flair is left out of this environment, since it does not run on transformers 5. "
        "Use an environment with transformers 4."
    )
