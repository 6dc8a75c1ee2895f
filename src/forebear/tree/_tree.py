"""The Tree."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from forebear._cached import cached_property
from forebear._limits import MAX_TIPS, check_count
from forebear.errors import ForebearError, counted, listing
from forebear.tree._layout import Layout, lay_out, sum_from_root

_DRESS = {"edge_length", "node_label", "root_edge", "annotations", "name", "comments"}


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Tree:
    """An immutable phylogeny with the fields and node numbers of ape's ``phylo``.

    Tips are numbered 1 to n, the root is n + 1 and the other ancestors follow. Polytomies and
    one-child nodes are allowed.

    Attributes
    ----------
    edge
        One (parent, child) row for each branch.
    tip_label
        The tips' names, which must differ.
    edge_length
        A length for each row of ``edge``, NaN where missing; or None.
    node_label
        Text for each ancestor, ``""`` where there is none; or None.
    root_edge
        The length of a branch below the root, or None. Analyses ignore it.
    annotations
        For a node number, the key-value comments that BEAST or FigTree wrote there; or None.
    name
        What a NEXUS file calls the tree, or None.
    comments
        The text within each pair of square brackets before the tree, such as ``"&lnP=-12.5"``.

    Examples
    --------
    >>> Tree([[4, 5], [5, 1], [5, 2], [4, 3]], ["Homo", "Pan", "Gorilla"], [2, 6, 6, 8])
    Tree of 3 tips and 2 ancestors, with branch lengths: 'Homo', 'Pan', 'Gorilla'
    """

    edge: np.ndarray
    tip_label: tuple[str, ...]
    edge_length: np.ndarray | None
    node_label: tuple[str, ...] | None
    root_edge: float | None
    annotations: Mapping[int, Mapping[str, str]] | None
    name: str | None
    comments: tuple[str, ...]

    def __init__(
        self,
        edge: ArrayLike,
        tip_label: Iterable[object],
        edge_length: ArrayLike | None = None,
        node_label: Iterable[object] | None = None,
        root_edge: float | None = None,
        annotations: Mapping[int, Mapping[str, str]] | None = None,
        name: str | None = None,
        comments: Iterable[str] = (),
        Nnode: int | None = None,
    ) -> None:
        pairs, tips = _checked_edge(edge), _checked_tips(tip_label)
        vars(self).update(edge=pairs, tip_label=tips, _layout=lay_out(pairs, len(tips)))
        self._dress(edge_length, node_label, root_edge, annotations, name, comments, Nnode)

    def _dress(
        self,
        edge_length: ArrayLike | None,
        node_label: Iterable[object] | None,
        root_edge: float | None,
        annotations: Mapping[int, Mapping[str, str]] | None,
        name: str | None,
        comments: Iterable[str],
        Nnode: int | None = None,
    ) -> None:
        """Check and set the fields that do not bear on the tree's shape."""
        pairs, n_ancestors = self.edge, self.Nnode
        lengths = None if edge_length is None else _numbers("edge_length", edge_length)
        labels = None if node_label is None else tuple(map(_label_text, node_label))
        if lengths is not None:
            if lengths.shape != (len(pairs),):
                raise ForebearError(f"edge_length has {lengths.size} values for {len(pairs)} branches.")
            lengths.flags.writeable = False
        if labels is not None and len(labels) != n_ancestors:
            raise ForebearError(f"node_label has {len(labels)} labels for {n_ancestors} ancestors.")
        if Nnode not in (None, n_ancestors):
            raise ForebearError(f"Nnode is {Nnode}, but edge has {n_ancestors} ancestors.")
        if root_edge is not None and _numbers("root_edge", root_edge).size != 1:
            raise ForebearError("root_edge must be one number.")
        vars(self).update(
            edge_length=lengths,
            node_label=labels,
            root_edge=None if root_edge is None else _numbers("root_edge", root_edge).item(),
            annotations=annotations or None,
            name=None if name is None else str(name),
            comments=(comments,) if isinstance(comments, str) else tuple(map(str, comments)),
        )

    @property
    def Ntip(self) -> int:
        """The number of tips."""
        return len(self.tip_label)

    @property
    def Nnode(self) -> int:
        """The number of ancestors, the root included."""
        return len(self.edge) + 1 - self.Ntip

    def replace(self, **fields: Any) -> Self:
        """A copy with some fields changed, as in ``tree.replace(edge_length=tree.edge_length * 2)``."""
        if not fields.keys() <= _DRESS:
            return dataclasses.replace(self, **fields)
        tree = object.__new__(type(self))
        vars(tree).update(edge=self.edge, tip_label=self.tip_label, _layout=self._layout)
        tree._dress(**{name: getattr(self, name) for name in _DRESS} | fields)
        return tree

    @cached_property
    def _layout(self) -> Layout:
        return lay_out(self.edge, self.Ntip)

    @cached_property
    def _length(self) -> np.ndarray:
        """The branch above each node, unchecked: NaN where missing, and 0 at the root."""
        length = np.zeros(len(self.edge) + 1)
        length[self.edge[:, 1] - 1] = np.nan if self.edge_length is None else self.edge_length
        length.flags.writeable = False
        return length

    @cached_property
    def _depth(self) -> np.ndarray:
        """Each node's distance from the root."""
        depth = sum_from_root(self._layout.parent, self._layout.preorder, self._length)
        depth.flags.writeable = False
        return depth

    def __eq__(self, other: object) -> bool:
        """Whether the numbering, labels and lengths are all the same."""
        if not isinstance(other, Tree):
            return NotImplemented
        return (
            (self.tip_label, self.node_label, self.root_edge)
            == (other.tip_label, other.node_label, other.root_edge)
            and np.array_equal(self.edge, other.edge)
            and np.array_equal(self._length, other._length, equal_nan=True)
        )

    def __hash__(self) -> int:
        return hash((self.tip_label, self.edge.tobytes()))

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), tuple(getattr(self, field.name) for field in dataclasses.fields(self))

    def __repr__(self) -> str:
        lengths = "without" if self.edge_length is None else "with"
        return (
            f"Tree of {counted(self.Ntip, 'tip')} and {counted(self.Nnode, 'ancestor')}, "
            f"{lengths} branch lengths: {listing(self.tip_label)}"
        )


def _checked_edge(edge: ArrayLike) -> np.ndarray:
    try:
        given = np.asarray(edge)
        with np.errstate(invalid="ignore"):
            pairs = given.astype(np.int64, order="C")
        whole = pairs.ndim == 2 and pairs.shape[1] == 2 and len(pairs) > 0 and (pairs == given).all()
    except (TypeError, ValueError, OverflowError):
        whole = False
    if not whole:
        raise ForebearError("edge must have a row of two whole numbers, parent and child, for each branch.")
    pairs.flags.writeable = False
    return pairs


def _numbers(name: str, values: ArrayLike) -> np.ndarray:
    try:
        return np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ForebearError(f"{name} must hold numbers: {error}.") from None


def _checked_tips(tip_label: Iterable[object]) -> tuple[str, ...]:
    if not isinstance(tip_label, Iterable):
        raise ForebearError(f"tip_label is {tip_label!r}, but must list the tips' names.")
    tips = tuple(map(str, tip_label))
    check_count("The number of tips", len(tips), most=MAX_TIPS)
    if len(set(tips)) < len(tips):
        repeated = [label for label, count in Counter(tips).items() if count > 1]
        raise ForebearError(
            f"The tree has duplicate tip names: {listing(repeated)}. Rename or drop the repeated tips."
        )
    return tips


def _label_text(label: object) -> str:
    if isinstance(label, float):
        return "" if np.isnan(label) else str(label).removesuffix(".0")
    return "" if label is None or type(label).__name__ == "NAType" else str(label)
