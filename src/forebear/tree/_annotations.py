"""The key-value comments that BEAST, MrBayes and FigTree put on nodes."""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from forebear._cached import cached_property
from forebear.tree._statements import unquote

_STRING = r'"(?:[^"]|"")*+"'
_PIECE = re.compile(rf'{_STRING}|[{{}},=]|[^"{{}},=]+|"')
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?|#-?\w+|true|false")
_SET = re.compile(rf'\{{(?:{_STRING}|[^"\[\]{{}}]|\{{(?:{_STRING}|[^"\[\]{{}}])*+\}})*+\}}')
_PLAIN_KEY = re.compile(r'[^\s"\'&\[\]{},=]+')
_PLAIN_COMMENT = re.compile(r"(?![&\d.\s])[^\[\]]*[^\s\[\]]")


class Annotations(Mapping[int, Mapping[str, str]]):
    """A tree's comments by node number, parsed when first used: most of a posterior sample's never are."""

    def __init__(self, text: bytes, spans: np.ndarray) -> None:
        self._text, self._spans = text, spans  # a row of spans is (node number, start, stop)

    @cached_property
    def _parsed(self) -> dict[int, dict[str, str]]:
        parsed: dict[int, dict[str, str]] = {}
        for node, start, stop in self._spans.tolist():
            parsed.setdefault(node, {}).update(parse_comment(self._text[start:stop].decode()))
        return dict(sorted(parsed.items()))

    def __getitem__(self, node: int) -> Mapping[str, str]:
        return self._parsed[node]

    def __iter__(self) -> Iterator[int]:
        return iter(self._parsed)

    def __len__(self) -> int:
        return len(self._parsed)

    def __bool__(self) -> bool:
        return len(self._spans) > 0

    def __repr__(self) -> str:
        return repr(self._parsed)


def parse_comment(comment: str) -> dict[str, str]:
    """The pairs in the text between square brackets. Free text gets the key ``comment``.

    >>> parse_comment('&area="north, wet",range={0.6,1.4}')
    {'area': 'north, wet', 'range': '{0.6,1.4}'}
    """
    if comment.startswith("&&NHX"):
        return {key: value for key, _, value in (pair.partition("=") for pair in comment.split(":")[1:])}
    if not comment.startswith("&"):
        return {"comment": comment.strip()}
    pairs, depth = {}, 0
    sides: list[list[str]] = [[]]
    for piece in [*_PIECE.findall(comment, 1), None]:
        if piece is None or (piece == "," and depth <= 0):
            key, *value = (unquote("".join(side).strip()) for side in sides)
            if key:
                pairs[key] = value[0] if value else "true"
            sides = [[]]
        elif piece == "=" and len(sides) == 1:
            sides.append([])
        else:
            depth += (piece == "{") - (piece == "}")
            sides[-1].append(piece)
    return pairs


def format_comment(pairs: Mapping[str, object]) -> str:
    """The bracketed text that FigTree, and ``parse_comment``, read back as these pairs."""
    fields, remark = [], ""
    for key, value in pairs.items():
        text = str(value)
        if key == "comment" and _PLAIN_COMMENT.fullmatch(text):
            remark = f"[{text}]"
            continue
        bare = _NUMBER.fullmatch(text) or _SET.fullmatch(text)
        fields.append(
            f"{key if _PLAIN_KEY.fullmatch(key) else _string(key)}={text if bare else _string(text)}"
        )
    return (f"[&{','.join(fields)}]" if fields else "") + remark


def _string(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
