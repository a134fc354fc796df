"""One spelling for all the ways in which a place's name or code is written."""

import re
import unicodedata

_NUMBER = re.compile(r"0*(\d+?)(?:[.,]0+)?")
_WORD = re.compile(r"[^\W_]+")
_JOINERS = str.maketrans("", "", ".'\u2019`")
_FILLERS = frozenset(
    {"of", "the", "and", "county", "parish", "borough", "census", "area", "municipio", "province"}
)
_ABBREVIATIONS = {
    "dem": "democratic",
    "fed": "federated",
    "is": "islands",
    "island": "islands",
    "rep": "republic",
    "saint": "st",
    "sainte": "ste",
    "sts": "states",
}


def fold(key: str) -> str:
    """`01001` and `1001.0` fold alike, and so do `Korea, Rep.` and `Republic of Korea`."""
    key = key.strip()
    if number := _NUMBER.fullmatch(key):
        return number[1]
    if not key.isascii():
        letters = unicodedata.normalize("NFKD", key)
        key = "".join(letter for letter in letters if not unicodedata.combining(letter))
    words = _WORD.findall(key.casefold().translate(_JOINERS))
    if len(words) > 1:  # Alone, IS is Iceland and AND is Andorra.
        words = [_ABBREVIATIONS.get(word, word) for word in words if word not in _FILLERS] or words
    return " ".join(sorted(words))


def without_remark(name: str) -> str:
    """`Greenland (Denmark)` is Greenland, and `Chad [2]` is Chad."""
    return re.sub(r"\s*(\(.*\)|\[.*\])\s*$", "", name)
