"""Find what a recipe lacks by trying it, with every download refused."""

import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import requests
from huggingface_hub import get_session
from huggingface_hub.constants import ENDPOINT
from huggingface_hub.errors import OfflineModeIsEnabled
from textattack import Attack
from textattack.models.wrappers import ModelWrapper
from textattack.shared import AttackedText, utils

from ta_defense.attacks.recipes import AttackRecipe
from ta_defense.support.errors import InputError, first_line
from ta_defense.support.patching import replaced

_TEXT = "Mary saw a good film in Paris."


class NoModel(ModelWrapper):
    """This stands in for the victim, so that a recipe can be tried before any model is loaded."""

    model = "stand-in"  # TextAttack prints it in its errors.
    tokenizer = None
    max_length = 512

    def __call__(self, texts: Any) -> NoReturn:
        raise InputError("A recipe that is being tried must not query a model.")


def propose_once(attack: Attack) -> None:
    """Make and check one text's candidates, since some parts load only when they are first used."""
    text = AttackedText(_TEXT)
    attack.get_transformations(text, original_text=text)
    attack.clear_cache()


def tried_offline(recipe: AttackRecipe, build: Callable[[], Attack]) -> Attack:
    """Return the recipe's attack if it works on what this machine holds, or say what it lacks."""
    with _downloads_refused() as wanted:
        try:
            attack = build()
            propose_once(attack)
        except Exception as error:
            raise InputError(
                f"{recipe.title} cannot run: {_cause(error, wanted)} It needs {recipe.needs}."
            ) from error
    return attack


def _cause(error: Exception, wanted: list[str]) -> str:
    if isinstance(error, ImportError) or not wanted:
        return first_line(error).rstrip(".") + "."
    on_hub = [url for url in wanted if url.startswith(ENDPOINT) and "/resolve/" in url]
    if on_hub:
        repo = on_hub[-1].removeprefix(f"{ENDPOINT}/").partition("/resolve/")[0]
        if repo.startswith("flair/"):  # flair keeps its models in a cache of its own.
            load = f"flair.models.SequenceTagger.load({repo!r})"
            return f"{repo} is not in flair's cache. Fetch it in Python with `{load}`."
        return f"{repo} is not in Hugging Face's cache. Fetch it with `hf download {repo}`."
    return (
        f"it would download {wanted[0]}. To allow that, run the recipe once with "
        "`textattack attack --recipe`, which keeps what it fetches."
    )


@contextmanager
def _downloads_refused() -> Iterator[list[str]]:
    """Refuse web requests inside the block, and list their addresses."""
    wanted: list[str] = []

    def refuse(url: str) -> NoReturn:
        wanted.append(url)
        # On this error Hugging Face's libraries turn to their cache, and do not try again.
        raise OfflineModeIsEnabled(f"{url} was not fetched")

    def from_cache(name: str, skip_if_cached: bool = True) -> str:
        # The stock function would leave an empty download behind.
        path = utils.path_in_cache(name)
        return path if Path(path).exists() else refuse(utils.s3_url(name))

    def send(_: Any, request: Any, **__: Any) -> NoReturn:
        refuse(str(request.url))

    def open_url(_: Any, request: Any, *__: Any, **___: Any) -> NoReturn:
        refuse(getattr(request, "full_url", request))

    with (
        replaced(utils, "download_from_s3", from_cache),
        replaced(requests.Session, "send", send),
        # From its version 1, huggingface_hub has another kind of client.
        replaced(type(get_session()), "send", send),
        replaced(urllib.request.OpenerDirector, "open", open_url),
    ):
        yield wanted
