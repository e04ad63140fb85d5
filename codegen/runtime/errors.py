"""The errors that bad input raises, and the wording they share."""

from collections.abc import Iterable


class OpfitError(Exception):
    """The input couldn't be judged. The message says why."""


class CallError(OpfitError, ValueError):
    """A call that is not even of the right form, such as one with a misspelt dtype."""


def nearest(word: object, known: Iterable[str], closeness: float = 0.6) -> str:
    """The known word that is most like this one, or "" if none is close."""
    from difflib import get_close_matches  # Slow to import, and rarely needed.

    by_lower_case = {name.lower(): name for name in sorted(known)}
    found = get_close_matches(str(word)[:200].lower(), by_lower_case, 1, closeness)
    return by_lower_case[found[0]] if found else ""


def did_you_mean(word: object, known: Iterable[str], closeness: float = 0.6) -> str:
    """The end of a message, naming the nearest known word if one is near."""
    found = nearest(word, known, closeness)
    return f"; did you mean {found!r}?" if found else ""


def unknown_name(what: str, word: object, known: Iterable[str]) -> str:
    known = list(known)
    choices = f"; expected one of {', '.join(known)}" if 0 < len(known) <= 20 else ""
    return f"unknown {what} {brief(word)}{did_you_mean(word, known) or choices}"


def brief(value: object) -> str:
    """A value for a message, short however large it is."""
    from reprlib import Repr

    shortener = Repr()
    shortener.maxstring = shortener.maxother = 80
    return shortener.repr(value)


def printable(text: str) -> str:
    """The text with control characters spelt out, so that a terminal only shows it."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
