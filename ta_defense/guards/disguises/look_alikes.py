"""A look-alike is a letter of one script that stands in a word of another."""

import re

from ta_defense.guards.disguises.letters import (
    BEYOND_ASCII,
    WORD,
    likeness_of,
    script_of,
    twin_of,
    twins_in,
)
from ta_defense.guards.english import is_english

_LATIN = "LATIN"


def without_look_alikes(text: str) -> str:
    """Write each word in one script. A word of another script stays if it may be honest."""
    if not BEYOND_ASCII.search(text):
        return text
    words = {word: _scripts(word) for word in WORD.findall(text) if word}
    # A word proves its script if it has a letter that no Latin one is like.
    proven = {
        script
        for word, scripts in words.items()
        if len(scripts) == 1 and len(word) > 1 and not _as_latin(word).isascii()
        for script in scripts
    }
    mended = {
        word: _in_one_script(word, scripts, proven)
        for word, scripts in words.items()
        if not word.isascii() and (len(scripts) > 1 or _LATIN in scripts)
    }
    # "TNF" with an alpha is no sign of a disguise, since it is no English word.
    is_disguised = any(new != word and is_english(new) for word, new in mended.items())
    has_latin = any(_LATIN in scripts for scripts in words.values())

    def replaced(match: re.Match[str]) -> str:
        word = match[1]
        if not word or word.isascii() or not words[word]:
            return match[0]
        if word in mended:
            return mended[word]
        latin = _as_latin(word)
        if not latin.isascii():
            return word
        is_a_word = len(word) > 2 and is_english(latin)
        if words[word] & proven:
            is_false = (is_disguised or is_a_word) and _has_a_latin_neighbour(match)
        else:
            # A lone Greek letter in English is a symbol.
            is_lone = len(word) == 1 and words[word] != {"CYRILLIC"}
            is_false = is_disguised or is_a_word or (has_latin and not is_lone)
        return latin if is_false else word

    return WORD.sub(replaced, text)


def _scripts(word: str) -> set[str]:
    return set(map(script_of, word)) - {"", "MODIFIER"}


def _as_latin(word: str) -> str:
    """Replace the characters of other scripts that have twins."""
    return "".join(each if script_of(each) == _LATIN else twin_of(each) or each for each in word)


def _in_one_script(word: str, scripts: set[str], proven: set[str]) -> str:
    latin, others = _as_latin(word), scripts - {_LATIN}
    loose = "".join(map(likeness_of, word))
    is_latin = _scripts(latin) == {_LATIN}
    if len(others) == 1 and (others <= proven or not is_latin):
        # Latin letters disguise Russian words too.
        twins = twins_in(*others)
        native = "".join(twins.get(each, each) for each in word)
        if _scripts(native) == others and not (len(word) > 2 and is_english(loose)):
            return native
    if is_latin:
        return latin
    return loose if len(word) > 2 and is_english(loose) else word


def _has_a_latin_neighbour(word: re.Match[str]) -> bool:
    text, (start, end) = word.string, word.span()
    return bool(re.search("[a-zA-Z]", text[max(start - 4, 0) : start] + text[end : end + 4]))
