"""Kernels that walk the bytes of Newick and NEXUS text."""

# ruff: noqa: SIM109 (numba would test a tuple in a loop, where these compile to a few comparisons)

import numpy as np

from forebear._kernel import inline_kernel, kernel

OPEN, CLOSE, COMMA, COLON, SEMICOLON, EQUALS, AMPERSAND = b"(),:;=&"
BRACKET, END_BRACKET, BRACE, END_BRACE, QUOTE, DOUBLE_QUOTE = b"[]{}'\""
SPACE, NEWLINE, RETURN, ZERO, NINE, POINT, PLUS, MINUS, LOWER_E, UPPER_E = b" \n\r09.+-eE"

ENDS_WORD = np.zeros(256, dtype=np.bool_)
ENDS_WORD[list(b"\0(),:;[]")] = True
MATTERS = ENDS_WORD | (np.arange(256) <= SPACE) | np.isin(np.arange(256), [EQUALS, QUOTE, DOUBLE_QUOTE])
POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])

# What has been read of the current node.
FRESH, CLOSED, LABELLED, AFTER_COLON, MEASURED = range(5)
# How a scan ends.
DONE, OPEN_COMMENT, OPEN_QUOTE, OPEN_BRACE, OPEN_CLADE, OUTSIDE, UNEXPECTED, NAMELESS = range(8)


@kernel
def _after_comment(text: np.ndarray, at: int) -> int:
    """The position past the comment that opens here, or -1. Comments nest, and annotations hold strings."""
    annotation = at + 1 < len(text) and text[at + 1] == AMPERSAND
    depth, in_string = 0, False
    for i in range(at, len(text)):
        c = text[i]
        if c == DOUBLE_QUOTE and annotation:
            before = text[i - 1]
            in_string = not in_string and (
                before == EQUALS or before == COMMA or before == BRACE or before == AMPERSAND or before == c
            )
        elif c == BRACKET and not in_string:
            depth += 1
        elif c == END_BRACKET and not in_string:
            depth -= 1
            if depth == 0:
                return i + 1
    return -1


@kernel
def _after_quote(text: np.ndarray, at: int) -> int:
    """The position past the quoted word that opens here, or -1. A doubled mark stands for one."""
    i = at + 1
    while i < len(text):
        if text[i] == text[at]:
            if i + 1 == len(text) or text[i + 1] != text[at]:
                return i + 1
            i += 1
        i += 1
    return -1


@kernel
def after_statement(text: np.ndarray, at: int) -> int:
    """The position past the next semicolon that is outside comments and quotes, or -1."""
    in_word, depth = False, 0  # the apostrophe of O'Brien opens nothing
    while 0 <= at < len(text):
        c = text[at]
        if not MATTERS[c]:
            at, in_word = at + 1, True
        elif c == SEMICOLON:
            return at + 1
        elif c == BRACKET:
            at, in_word = _after_comment(text, at), False
        elif c == QUOTE or c == DOUBLE_QUOTE:
            at = at + 1 if in_word else _after_quote(text, at)
        else:
            depth += 1 if c == OPEN else -1 if c == CLOSE else 0
            # Within a tree, a bare name runs on over spaces.
            at, in_word = at + 1, in_word and depth > 0 and not ENDS_WORD[c]
    return -1


@kernel
def _halves(x: float) -> tuple[float, float]:
    """Veltkamp's split into two parts whose products are exact."""
    scaled = 134217729.0 * x
    high = scaled - (scaled - x)
    return high, x - high


@inline_kernel
def _decimal(text: np.ndarray, start: int, end: int) -> tuple[float, int]:
    """The correctly rounded value of a plain decimal, and where it stops. NaN leaves the text to Python."""
    digits, power, point, i = 0, 0, -1, start
    tail, place = 0.0, 1.0  # the figures after the eighteenth, as a fraction of it
    while i < end:
        c = text[np.uint64(i)]
        if ZERO <= c <= NINE:
            if digits < 10**17:
                digits = 10 * digits + (c - ZERO)
                power -= point >= 0
            else:
                place /= 10
                tail += place * (c - ZERO)
                power += point < 0
        elif c == POINT and point < 0:
            point = i
        else:
            break
        i += 1
    if i - start == (point >= 0):
        return np.nan, i
    if i + 1 < end and (text[i] == LOWER_E or text[i] == UPPER_E):
        sign, exponent = text[i + 1], 0
        first = i = i + 1 + (sign == MINUS or sign == PLUS)
        while i < min(end, first + 4) and ZERO <= text[i] <= NINE:
            exponent = 10 * exponent + (text[i] - ZERO)
            i += 1
        if i == first:
            return np.nan, i
        power += -exponent if sign == MINUS else exponent
    if abs(power) > 22:
        return np.nan, i
    scale, high = POWERS_OF_TEN[abs(power)], float(digits)
    if digits < 2**53:  # both operands are exact, so the one rounding is right
        return high * scale if power > 0 else high / scale, i
    if power > 0:
        return np.nan, i
    # Correct the quotient by its exact remainder, unless it is too near a tie to call.
    quotient = high / scale
    (a, b), (c1, d) = _halves(quotient), _halves(scale)
    product = quotient * scale
    excess = ((a * c1 - product) + a * d + b * c1) + b * d
    correction = (((high - product) - excess) + (digits - int(high)) + tail) / scale
    value = quotient + correction * (1 + 1e-9)
    return value if value == quotient + correction * (1 - 1e-9) else np.nan, i


@kernel
def scan_newick(
    text: np.ndarray,
    parent: np.ndarray,
    length: np.ndarray,
    letters: np.ndarray,
    labelled: np.ndarray,
    odd_lengths: np.ndarray,
    comments: np.ndarray,
) -> tuple[int, int, int, int, int, int, int]:
    """Read one tree, numbering its nodes from 0 in order of appearance.

    Labels go into ``letters``, each ended by a zero, and their nodes into ``labelled``. Comments, and
    lengths that are no plain decimals, are noted as (node, start, stop). The caller sizes the arrays by
    counting brackets, commas and colons. Gives the outcome, its position, and the five counts.
    """
    n_nodes, n_letters, n_labels, n_odd, n_comments = 1, 0, 0, 0, 0
    node, stage, outcome, i, end = 0, FRESH, DONE, 0, len(text)
    parent[0] = -1
    while i < end and text[i] != SEMICOLON:
        c, stop = text[i], i + 1
        if 0 < c <= SPACE:
            pass
        elif c == BRACKET:
            stop = _after_comment(text, i)
            if stop < 0:
                outcome = OPEN_COMMENT
                break
            comments[n_comments, 0], comments[n_comments, 1], comments[n_comments, 2] = node, i + 1, stop - 1
            n_comments += 1
        elif c == OPEN and stage == FRESH:
            parent[n_nodes], node = node, n_nodes
            n_nodes += 1
        elif stage == FRESH and (c == COMMA or c == CLOSE or c == COLON):
            outcome = NAMELESS
            break
        elif c == COMMA or c == CLOSE:
            if node == 0:
                outcome = OUTSIDE
                break
            node, stage = parent[node], CLOSED
            if c == COMMA:
                parent[n_nodes], node, stage = node, n_nodes, FRESH
                n_nodes += 1
        elif c == COLON and stage < AFTER_COLON:
            stage = AFTER_COLON
        elif ENDS_WORD[c] or stage == LABELLED or stage == MEASURED:
            outcome = UNEXPECTED
            break
        elif stage == AFTER_COLON:
            if c == BRACE:
                while stop < end and text[stop - 1] != END_BRACE:
                    stop += 1
                if text[stop - 1] != END_BRACE:
                    outcome = OPEN_BRACE
                    break
            else:
                while stop < end and not ENDS_WORD[text[stop]]:
                    stop += 1
                while text[stop - 1] <= SPACE:
                    stop -= 1
            value, after = _decimal(text, i, stop)
            length[node], stage = value if after == stop else np.nan, MEASURED
            if np.isnan(length[node]):
                odd_lengths[n_odd, 0], odd_lengths[n_odd, 1], odd_lengths[n_odd, 2] = node, i, stop
                n_odd += 1
        else:
            if c == QUOTE or c == DOUBLE_QUOTE:
                stop = _after_quote(text, i)
                if stop < 0:
                    outcome = OPEN_QUOTE
                    break
                j = i + 1
                while j < stop - 1:
                    letters[n_letters] = text[j]
                    n_letters += text[j] != 0
                    j += 2 if text[j] == c else 1
            else:
                while stop < end and not ENDS_WORD[text[stop]]:
                    # A line may be wrapped inside a name, but an indented line starts a new word.
                    if text[stop - 1] == NEWLINE and text[stop] <= SPACE:
                        break
                    stop += 1
                while text[stop - 1] <= SPACE:
                    stop -= 1
                for j in range(i, stop):
                    letters[n_letters] = text[j]
                    n_letters += text[j] != NEWLINE and text[j] != RETURN
            letters[n_letters], labelled[n_labels], stage = 0, node, LABELLED
            n_letters += 1
            n_labels += 1
        i = stop
    if outcome == DONE and node != 0:
        outcome = OPEN_CLADE
    elif outcome == DONE and i < end - 1:  # a stray quote mark hid this semicolon, and more text follows
        outcome, i = UNEXPECTED, i + 1
    return outcome, i, n_nodes, n_letters, n_labels, n_odd, n_comments


@kernel
def scan_numbers(text: np.ndarray, separator: int, values: np.ndarray) -> int:
    """Read a line of plain decimals, NaN for a blank cell. Gives their count, or -1 if a cell is anything else."""
    count, at, end, filled = 0, 0, len(text), False
    while at < end:
        c = text[np.uint64(at)]
        if c == separator or (separator == SPACE and c < SPACE):
            if not filled and separator != SPACE:
                values[count] = np.nan
                count += 1
            at, filled = at + 1, False
        elif c <= SPACE:
            at += 1
        else:
            values[count], at = _decimal(text, at, end)
            if filled or np.isnan(values[count]):
                return -1
            count, filled = count + 1, True
    return count
