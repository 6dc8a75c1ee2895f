"""Words for nodes and states: reading what a user names, and naming ancestors by their tips."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from forebear.errors import ForebearError, check_choice, listing
from forebear.exact._mixture import Mixture
from forebear.tree import Tree
from forebear.tree._lookup import count_below
from forebear.tree._names import display_name, genus_of


def state_mask(mixture: Mixture, state: Any, by: str | None) -> np.ndarray:
    """Which model states are meant by a name, a number, or a collection of either."""
    if by is not None:
        check_choice("by", by, ("name", "number"))
    several = isinstance(state, Iterable) and not isinstance(state, str)
    masks = [_one_state(mixture, one, by) for one in (state if several else [state])]
    if not masks:
        raise ForebearError(f"No state was named. The states are {listing(mixture.observed, most=20)}.")
    return np.asarray(np.any(masks, axis=0))


def _one_state(mixture: Mixture, state: Any, by: str | None) -> np.ndarray:
    states, observed = mixture.states, mixture.observed
    each = np.arange(len(states))
    is_number = isinstance(state, Real) and not isinstance(state, bool) and float(state).is_integer()
    text = str(int(state)) if is_number else str(state)
    readings = {}  # a state's name -> its mask; more than one reading is refused
    if by != "number":
        if text in observed:
            readings[text] = each % len(observed) == observed.index(text)
        elif text in states:
            readings[text] = each == states.index(text)
    if is_number and by != "name":
        number = int(state)
        if 1 <= number <= len(states):
            readings[states[number - 1]] = each == number - 1
        if 1 <= number <= len(observed) and by is None:
            readings[observed[number - 1]] = each % len(observed) == number - 1
    if len(readings) > 1:
        raise ForebearError(
            f"State {text} is ambiguous: it could be {in_words([repr(name) for name in readings], 'or')}. "
            f"Write the state's name as text, as in {next(iter(readings))!r}, or pass by='number' to count "
            "the model's states from 1 as R does."
        )
    if not readings:
        hidden = f" (with their classes, {listing(states, most=20)})" if states != observed else ""
        raise ForebearError(
            f"There is no state {'number ' if by == 'number' else ''}{text if is_number else repr(state)}. "
            f"The states are {listing(observed, most=20)}{hidden}, numbered from 1 to {len(states)}."
        )
    return next(iter(readings.values()))


def mask_names(mixture: Mixture, mask: np.ndarray) -> tuple[str, ...]:
    """The states in a mask, without their classes if it holds every class alike."""
    by_class = mask.reshape(-1, len(mixture.observed))
    names = mixture.names(observed=bool((by_class == by_class[0]).all()))
    return tuple(name for name, kept in zip(names, mask) if kept)


def mask_words(mixture: Mixture, mask: np.ndarray) -> str:
    """``"wet"``, ``"wet or damp"`` or ``"not dry"``, whichever is shorter."""
    kept, others = mask_names(mixture, mask), mask_names(mixture, ~mask)
    lead = "in state " * are_codes(mixture.observed)
    if len(kept) <= 2 or not others or len(kept) <= len(others):
        return lead + in_words(kept, "or")
    return f"not {lead}{in_words(others, 'or')}"


def are_codes(names: Sequence[str]) -> bool:
    """Whether names such as 0 or G need the word "state" before them to read well."""
    return all(sum(map(str.isalpha, name)) < 3 for name in names)


def in_words(items: Sequence[str], conjunction: str = "and") -> str:
    """``"a, b and c"``."""
    return "".join(items) if len(items) < 2 else f"{', '.join(items[:-1])} {conjunction} {items[-1]}"


class Clades:
    """Names for the nodes of one tree. After one pass, naming an ancestor takes constant time."""

    def __init__(self, tree: Tree) -> None:
        self.tree, layout = tree, tree._layout
        is_tip = layout.preorder < tree.Ntip
        self.tips = layout.preorder[is_tip]  # a clade's tips are tips[start : start + size]
        self.start = np.empty_like(layout.preorder)
        self.start[layout.preorder] = is_tip.cumsum() - is_tip
        self.size = count_below(tree, slice(tree.Ntip))

    def ancestor(self, node: int) -> str:
        """``"the ancestor of Homo sapiens and Pan paniscus"``, which `getMRCA` would find again."""
        tree = self.tree
        if node <= tree.Ntip:
            return "the root" if node == tree.Ntip else self._tip(node)
        first, last = self.tips[self.start[node]], self.tips[self.start[node] + self.size[node] - 1]
        if first == last:
            return f"node {node + 1}, on the branch to {self._tip(first)}"
        both = f"the ancestor of {self._tip(first)} and {self._tip(last)}"
        return both if len(self._children(node)) > 1 else f"node {node + 1}, on the branch to {both}"

    def clade(self, node: int, state_names: Sequence[str]) -> str:
        """The node's own label if it is a name; else its chief genera; else two of its tips."""
        label = self.tree.node_label[node - self.tree.Ntip] if self.tree.node_label else ""
        if label not in state_names and re.fullmatch(r"(?!(?i:node|root))[^\W\d_]{3}[\w .-]*", label):
            return display_name(label)
        genera = self._genera_of(node)
        if not all(genera):
            tips = self.tips[self.start[node] :][: self.size[node]]
            ends = [self._tip(tip) for tip in dict.fromkeys(tips[[0, -1]])]
            return in_words([*ends, f"{len(tips) - 2:,} more"] if len(tips) > 2 else ends)
        if len(genera) == 1:
            genus = next(iter(genera))
            return genus if genera[genus] == self._genus_sizes[genus] else f"part of {genus}"
        # The largest genus of each large daughter shows how far the clade reaches.
        daughters = sorted(self._children(node), key=lambda child: -self.size[child])[:3]
        chief = [self._genera_of(child).most_common(1)[0][0] for child in daughters]
        shown = list(dict.fromkeys([*chief, *(genus for genus, _ in genera.most_common(4))]))
        if len(genera) <= 4:
            return in_words(shown)
        return in_words([*shown[:3], f"{len(genera) - 3:,} other genera"])

    def _children(self, node: int) -> np.ndarray:
        layout = self.tree._layout
        return layout.children[layout.child_start[node] : layout.child_start[node + 1]]

    def _tip(self, node: int) -> str:
        return display_name(self.tree.tip_label[node])

    @cached_property
    def _genus(self) -> list[str]:
        """Each tip's genus in preorder, or "" where its name is no binomial."""
        return [genus_of(self.tree.tip_label[tip]) for tip in self.tips.tolist()]

    @cached_property
    def _genus_sizes(self) -> Counter[str]:
        return Counter(self._genus)

    def _genera_of(self, node: int) -> Counter[str]:
        genera = Counter(self._genus[self.start[node] : self.start[node] + self.size[node]])
        if 10 * genera[""] < self.size[node]:  # a few odd names do not spoil a clade of binomials
            del genera[""]
        return genera
