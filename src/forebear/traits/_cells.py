"""What the cells of one trait mean: states, unknowns, and choices between states."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import cast

import pandas as pd

from forebear._limits import MAX_STATES
from forebear.errors import ForebearError, listing

UNKNOWN = "?"
_UNKNOWN_WORDS = {"", "?", "??", "-", "--", "–", "—", "−", ".", "na", "n/a", "n.a.", "nan", "<na>", "#n/a"}
_NO_VALUE = re.compile(
    r"(?i:(unknown|un(scored|recorded|reported)|no[-_ ]?(data|info|information|records?)|missing[-_ ]?data"
    r"|data[-_ ]?missing|not[-_ ]?(known|available|scored|recorded|reported|determined))\.?)"
    r"|\?{3,}|NULL|#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)"
)
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\u00ad\u200b\u200e\u200f\u2060\ufeff]")
# 01 and 2E1 are codes, so they are not rewritten as numbers.
_DECIMAL = re.compile(r"[-+]?(?:0|[1-9]\d*|(?=\.\d))(?:\.\d*(?:[eE][-+]?\d+)?|[eE][-+]\d+)?", re.ASCII)
_QUANTITY = re.compile(r"[<>~]?\s*([-+−]?[\d.,' ]*\d(?:[eE][-+]?\d+)?)\s*(?:%|[kmcµ]?[gml])?")
_COMMA_NUMBER = re.compile(r"-?\d+,\d+")
_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_DATE = re.compile(
    rf"\d{{4}}-\d\d-\d\d( 00:00:00)?|\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d?-{_MONTH}|{_MONTH}-\d\d?"
)
_GENOTYPE = re.compile(r"(?:([a-z])\1)+", re.IGNORECASE)
_BRACKETED = re.compile(r"\{(.*)\}|\((.*)\)|\[(.*)\]")
_LOOSE_CHOICE = re.compile(r"[/+,;]| or ")


def tidy(cell: str) -> str:
    """Text with single spaces, composed accents and nothing invisible."""
    if not (cell.isascii() and cell.isprintable()):
        cell = unicodedata.normalize("NFC", _INVISIBLE.sub("", cell))
    if cell.startswith(("'=", "'+", "'-", "'@")) and not cell.endswith("'"):
        cell = cell[1:]  # the mark that keeps a spreadsheet from running text as a formula
    return " ".join(cell.split())


def is_unknown(cell: str) -> bool:
    """Whether a tidy cell is one of the usual marks for no data."""
    return cell.lower() in _UNKNOWN_WORDS


def is_quantity(cell: str) -> bool:
    """Whether a tidy cell is a number, however it is punctuated."""
    return _QUANTITY.fullmatch(cell) is not None


def as_text(values: Iterable[object]) -> list[str]:
    """Values from a spreadsheet or a DataFrame, as a text file would hold them."""
    cells = list(values)
    if set(map(type, cells)) <= {str}:
        return cast(list[str], cells)
    return [value if type(value) is str else _text(value) for value in cells]


def _text(value: object) -> str:
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, set | frozenset | list | tuple):
        return "&".join(sorted(as_text(value)))
    if pd.isna(value) is True:
        return ""
    return str(value).removesuffix(".0")


def interpret(
    name: str, counts: Counter[str], *, as_in_r: bool = False
) -> tuple[dict[str, str], dict[str, str]]:
    """The meaning of each distinct cell of a trait, and a note on each reading that the user should hear of.

    Meanings are in corHMM's spelling: ``?`` for unknown and ``a&b`` for either. With ``as_in_r``, only
    ``&`` and braces make a choice, and words that differ in case or spacing stay apart.

    >>> interpret("colour", Counter(["0", "1.0", "NA", "{01}", "0/1", "None"]))[0]
    {'0': '0', '1.0': '1', 'NA': '?', '{01}': '0&1', '0/1': '0&1', 'None': 'None'}
    """
    if all(cell.isascii() and cell.isalnum() for cell in counts):
        lower = {cell.lower() for cell in counts}
        plain = lower.isdisjoint(("na", "nan")) and not any(map(_NO_VALUE.fullmatch, counts))
        if plain and len(lower) == len(counts):
            return {cell: cell for cell in counts}, {}
    tidied = {cell: _plain_number(tidy(cell)) for cell in counts}
    texts = set(tidied.values())
    if all(re.fullmatch(r"-?\d+,0+", text) or is_unknown(text) for text in texts):
        tidied = {cell: text.partition(",")[0] for cell, text in tidied.items()}
        texts = set(tidied.values())
    unknown = {text for text in texts if is_unknown(text) or _NO_VALUE.fullmatch(text)}
    alone = {state_key(text) for text in texts - unknown}
    mentions = Counter(key for text in texts if "&" in text for key in set(map(state_key, text.split("&"))))
    choices = {
        text: [text] if as_in_r and "&" not in text and text[0] != "{" else _choices(text, alone, mentions)
        for text in texts - unknown
    }
    _refuse_dates(name, choices)
    commas = set(filter(_COMMA_NUMBER.fullmatch, choices))
    if not all(len(choices[text]) > 1 for text in commas):
        choices.update((text, [text]) for text in commas)  # measurements, for check_discrete to refuse
    elif doubtful := sorted(text for text in commas if text.endswith(",0")):
        raise ForebearError(
            f"In column '{name}', {listing(doubtful)} could be a decimal or a choice of states. "
            "Write decimals with a point, and choices as 0&1."
        )

    uses: Counter[str] = Counter()
    for cell, text in tidied.items():
        for part in choices.get(text, ()):
            uses[part] += counts[cell]
    # The commonest spelling stands for the rest, whatever the order of the rows.
    key = str if as_in_r else state_key
    spelling = {key(part): part for part in sorted(uses, key=lambda p: (uses[p], p.isascii(), -len(p), p))}
    state = {part: spelling[key(part)] for part in uses}

    meaning, notes = {}, {}
    for cell, text in tidied.items():
        parts = choices.get(text, [])
        known = parts and not any(map(is_unknown, parts))
        meaning[cell] = "&".join(dict.fromkeys(state[part] for part in parts)) if known else UNKNOWN
        respelled = any(state[part] != part for part in parts) or (len(parts) == 1 and " & " in text)
        if respelled or (text in commas and len(parts) > 1) or _NO_VALUE.fullmatch(text):
            notes[cell] = f"'{text}' is read as '{meaning[cell]}'"
        elif text == "-" and "+" in texts:
            notes[cell] = "'-' is read as unknown (if it means absent, write 0 and 1 in place of - and +)"
        elif text == "NA" and len(state) > 1 and all(re.fullmatch("[A-Z]{2}", other) for other in state):
            notes[cell] = "'NA' is read as unknown (if it means North America, spell it out)"
    return meaning, notes


def summarise(name: str, notes: Iterable[str]) -> list[str]:
    """One sentence for a column's notes, or none."""
    distinct = list(dict.fromkeys(notes))
    more = "; and so on" * (len(distinct) > 8)
    return [f"In column '{name}', {'; '.join(distinct[:8])}{more}."] if distinct else []


def _refuse_dates(name: str, texts: Collection[str]) -> None:
    """Spreadsheets turn a typed 1/2 into the 2nd of January, which would pass for a state."""
    dates = sorted(filter(_DATE.fullmatch, texts))
    if dates and any(text.isdigit() and len(text) < 3 for text in texts):
        raise ForebearError(
            f"Column '{name}' has dates among its states: {listing(dates)}. A spreadsheet may have made them "
            "out of choices such as 1/2. Write those as 1&2."
        )


def _plain_number(text: str) -> str:
    """One spelling for 1, 1.0, +1 and 1e+00."""
    digits = text if text.isascii() else unicodedata.normalize("NFKC", text).replace("−", "-")
    if digits.isdigit() or not _DECIMAL.fullmatch(digits):
        return digits if text.isdecimal() else text
    return repr(float(digits) + 0.0).removesuffix(".0")


def state_key(text: str) -> str:
    """Equal for words that differ only in case, spacing or a full stop. A and a, or Aa and aa, differ."""
    text = _plain_number(text.strip())
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
    if sum(map(str.isalpha, text)) < 2 or _GENOTYPE.fullmatch(text):
        return text.removesuffix(".")
    return re.sub(r"(?<!\d)[ _]|[ _](?!\d)", "", text.casefold()).removesuffix(".")


def _choices(text: str, alone: Collection[str], mentions: Counter[str]) -> list[str]:
    """The states that a cell allows. ``alone`` has the keys of all whole cells of the trait."""

    def split(pattern: str | re.Pattern[str], whole: str) -> list[str]:
        return [_plain_number(part.strip()) for part in re.split(pattern, whole) if part.strip()]

    def occur(parts: list[str]) -> bool:
        return all(state_key(part) in alone for part in parts)

    if bracketed := _BRACKETED.fullmatch(text):
        inner = text[1:-1].strip()
        parts = split("[,&/+]", inner)
        if len(parts) == 1 and not occur(parts):
            parts = split(" ", inner)
            if len(parts) == 1 and (inner.isdigit() or inner.isupper() or occur(list(inner))):
                parts = list(inner)
        if (
            bracketed[1] is not None
            or occur(parts)
            or (len(parts) > 1 and inner.isdigit() and text[0] == "(")
        ):
            return parts
    if "&" in text:
        parts = split("&", text)
        seen_elsewhere = any(key in alone or mentions[key] > 1 for key in map(state_key, parts))
        if "&" not in text.replace(" & ", "") and not seen_elsewhere and min(map(len, parts), default=0) > 2:
            return [text.replace("&", "and")]  # Trinidad & Tobago
        return parts
    if _LOOSE_CHOICE.search(text):
        pieces = _LOOSE_CHOICE.split(text)
        if all(map(str.strip, pieces)) and occur(pieces):
            return split(_LOOSE_CHOICE, text)
    return [text]


def check_discrete(name: str, cells: Iterable[str]) -> None:
    """Refuse a column of measurements or identifiers, or one with too many states.

    >>> check_discrete("mass", ["1.5", "20.1", "3.75", "0.4"])
    Traceback (most recent call last):
    forebear.errors.ForebearError: Column 'mass' holds continuous measurements, not discrete states: ...
    """
    counts = Counter(cells)
    counts.pop(UNKNOWN, None)
    states = list(dict.fromkeys(part for cell in counts for part in cell.split("&")))
    k, n = len(states), counts.total()
    found = f"{k:,} different values in {n:,} rows, such as {listing(states[:3])}"
    if _are_measurements(states, n):
        raise ForebearError(
            f"Column '{name}' holds continuous measurements, not discrete states: {found}. "
            "Choose another column, or group the values into a few named classes."
        )
    if (k == n >= 6 and max(map(len, states)) > 1) or (k >= 10 and k > 0.8 * n) or (k > 32 and k > n / 2):
        raise ForebearError(
            f"Column '{name}' holds identifiers or free text, not states that species share: {found}. "
            "Choose another column, or merge the values into fewer states."
        )
    if k > MAX_STATES:
        raise ForebearError(
            f"Column '{name}' has too many states: {found}. The limit is {MAX_STATES}. Merge rare states."
        )


def _are_measurements(states: Sequence[str], n_rows: int) -> bool:
    sample = states[:1000]
    numbers = [match[1] for match in map(_QUANTITY.fullmatch, sample) if match]
    k = len(states)
    if k < 3 or len(numbers) < 0.75 * len(sample):
        return False
    whole = [int(number) for number in numbers if re.fullmatch(r"-?\d{1,18}", number)]
    if len(numbers) - len(whole) > len(numbers) / 4:
        return k > 10 or k > 0.75 * n_rows
    # Codes and small counts lie close together, and measurements in whole units do not.
    scattered = max(whole) - min(whole) > 3 * k
    return scattered and (k > 20 or (k >= 4 and k > 0.8 * n_rows))
