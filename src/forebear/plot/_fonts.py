"""Text that is shown as it is spelled, in fonts that have its characters."""

from functools import cache
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.text import Text

from forebear.errors import warn

# Text properties under which a name such as $x_1$ is not typeset.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
# The usual fonts for Chinese, Japanese and Korean on Linux, macOS and Windows.
_FALLBACKS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Source Han Sans", "WenQuanYi Zen Hei", "Droid Sans Fallback"),
    *("PingFang SC", "Hiragino Sans GB", "Hiragino Sans", "Apple SD Gothic Neo", "Arial Unicode MS"),
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic"),
)
# matplotlib's font of boxes. When it is asked for by name, there is no warning for each character.
_BOXES = "Last Resort High-Efficiency"


@cache
def _characters(family: str) -> frozenset[str]:
    return frozenset(map(chr, get_font(findfont(FontProperties(family=[family]))).get_charmap()))


@cache
def _warn_of_boxes() -> None:
    warn(
        "No font in use has all the characters of these names, so some are drawn as boxes. For Chinese, "
        "Japanese or Korean, install Noto Sans CJK, and delete the fontlist files in "
        f"{matplotlib.get_cachedir()} so that it is found. Or name a font in matplotlib's font.family "
        "setting, or save a report's figures as SVG, which uses the reader's fonts."
    )


def font_families(*texts: object) -> list[str]:
    """matplotlib's ``font.family``, and then the installed fonts that supply what it lacks for these texts."""
    settings = matplotlib.rcParams
    families, text = list(settings["font.family"]), "".join(map(str, texts))
    if text.isascii():
        return families
    missing = set(filter(str.isprintable, text)).difference(*map(_characters, families))
    installed = fontManager.get_font_names() if missing else ()
    for family in _FALLBACKS:
        if missing and family in installed and not missing.isdisjoint(_characters(family)):
            families.append(family)
            missing -= _characters(family)
    if missing and (settings["savefig.format"], settings["svg.fonttype"]) != ("svg", "none"):
        _warn_of_boxes()
    return [*families, _BOXES] if missing and _BOXES in installed else families


def as_spelled(*texts: object) -> dict[str, Any]:
    """The text properties for these names, or for anything else that the user wrote."""
    return PLAIN | {"fontfamily": font_families(*texts)}


def uses_fallback(figure: Figure) -> bool:
    """Whether any of a figure's text is in one of the fonts for Chinese, Japanese and Korean."""
    return any(family in _FALLBACKS for text in figure.findobj(Text) for family in text.get_fontfamily())
