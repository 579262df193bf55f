"""The one way to compare people's IDs. One person counted as two could fall on both sides of a split."""

import unicodedata


def person_key(text: str) -> str:
    """Equal for two IDs that differ only in letter case, Unicode form, spacing or invisible characters.

    Accents, punctuation and leading zeros do tell people apart. Show the ID as typed, never this key.
    """
    visible = "".join(
        sign for sign in text if sign.isspace() or unicodedata.category(sign) not in ("Cc", "Cf")
    )
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", visible).casefold())
    return " ".join(folded.split())


class Spellings:
    """Gives each person one ID: the first spelling of it that was seen."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}

    def of(self, text: str) -> str:
        return self._first.setdefault(person_key(text), text)
