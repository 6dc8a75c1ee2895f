"""States that are likely slips of the pen. They are queried, and never changed."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from os.path import commonprefix

from forebear._limits import MAX_STATES
from forebear.errors import counted
from forebear.traits._cells import UNKNOWN, state_key

QUERIED = "forebear_queried"  # the key in a table's ``attrs`` of the states that its reader has warned of
RARE = 4  # a slip is at least this many times rarer than the state that was meant, or occurs once

# Each of these can be a real state: a limb may be missing, and a character inapplicable.
_PERHAPS_UNKNOWN = re.compile(
    r"(?i:missing|un(k|certain|clear|sure|determined|available)|(not[ _]|in)applicable|data[ _]deficient"
    r"|n[./]d\.?|tbd)|nd"
)
_WORDS = re.compile(r"[^\W\d_]+")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_JOINTS = re.compile(r"(?<=[^\W\d_]{2})[-–_ ](?=[^\W\d_]{2})|[*!,;:]+$")
_CODE = re.compile(r"[A-Z]{,6}|[ivx]+|[acgtu]+|a?b?c?d?e?f?g?h?|[b-df-hj-np-tv-xz]+")
_OPPOSITES = (
    {"mic", "mac"},
    {"aba", "ada"},
    {"abo", "ado"},
)  # microphyll and macrophyll, abaxial and adaxial


def find_slips(cells: Mapping[str, int]) -> dict[str, str]:
    """The doubtful states among the counted cells of a trait, each with the reason.

    >>> find_slips({"limbed": 190, "limbless": 60, "limbles": 3, "?": 5})
    {'limbles': "'limbles' (3 times) is close to 'limbless' (60)"}
    """
    counts: Counter[str] = Counter()
    for cell, n in cells.items():
        for state in cell.split("&") if cell != UNKNOWN else ():
            counts[state] += n
    if len(counts) > MAX_STATES:
        return {}
    common, slips = counts.most_common(), {}
    for state, n in common:
        if "?" in state:
            reason = "has a question mark"
        elif len(counts) > 2 and _PERHAPS_UNKNOWN.fullmatch(state):
            reason = "may mean unknown"
        else:
            least = 2 if n == 1 else RARE * n
            meant = next((other for other, m in common if m >= least and _misspells(state, other)), None)
            if meant is None:
                continue
            reason = f"is close to '{meant}' ({counts[meant]:,})"
        slips[state] = f"'{state}' ({'once' if n == 1 else counted(n, 'time')}) {reason}"
    return slips


def query(name: str, reasons: Iterable[str]) -> list[str]:
    """One passage for a column's slips, or none."""
    listed = list(reasons)
    if not listed:
        return []
    more = f"; and so on for {len(listed) - 8:,} more" * (len(listed) > 8)
    return [
        f"Column '{name}' may have slips, which count as states of their own: {'; '.join(listed[:8])}{more}. "
        "Correct any that are wrong, and write ? for unknown or a&b for either state."
    ]


def _misspells(rare: str, common: str) -> bool:
    """Whether two states differ only in a hyphen, a stray mark, or one letter of a word that is no code."""
    if abs(len(rare) - len(common)) > 1 or max(len(rare), len(common)) < 4:
        return False
    a, b = rare.lower(), common.lower()
    if a == b or (a[:2] != b[:2] and a[-1] != b[-1]):
        return False
    if _JOINTS.sub("", a) == _JOINTS.sub("", b):
        return state_key(rare) != state_key(common)  # spacing has a warning of its own
    ours, theirs = _CAMEL.sub(" ", rare), _CAMEL.sub(" ", common)
    if _WORDS.sub("w", ours.replace("_", " ")) != _WORDS.sub("w", theirs.replace("_", " ")):
        return False
    pairs = [(x, y) for x, y in zip(_WORDS.findall(ours), _WORDS.findall(theirs)) if x.lower() != y.lower()]
    if len(pairs) != 1 or _CODE.fullmatch(pairs[0][1]):
        return False
    return _one_keystroke(*sorted(map(str.lower, pairs[0]), key=len))


def _one_keystroke(short: str, long: str) -> bool:
    """A letter dropped, added, changed or swapped; but not as in sexual and asexual, or Gambia and Zambia."""
    at = len(commonprefix([short, long]))
    if len(long) < 4 or {short[:3], long[:3]} in _OPPOSITES:
        return False
    if len(short) < len(long):
        return short[at:] == long[at + 1 :] and (at > 0 or long[0] not in "ae")
    swapped = short[at : at + 2] == long[at : at + 2][::-1] and short[at + 2 :] == long[at + 2 :]
    return swapped or (short[at + 1 :] == long[at + 1 :] and at > 0 and len(long) > 4)
