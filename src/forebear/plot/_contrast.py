"""How far apart colours look, and the choice of colours that stand clear of the user's."""

import numpy as np
from matplotlib.colors import to_rgba_array

# Normal, protan, deutan and tritan vision, on linear RGB (Machado, Oliveira and Fernandes 2009).
_VISIONS = np.array(
    [
        np.eye(3),
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
        [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
    ]
)
_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
_PLAIN = np.array([30.0, 20, 20, 20])  # the CIELAB distance that is plain on a thin line, in each vision
_MIDDLES = ["#F2C230", "#56B4E9", "#AA0088", "#009E73", "#112288", "#222222", "#D55E00", "#F0E442", "#CCEEFF"]


def _lab(rgba: np.ndarray) -> np.ndarray:
    """(visions, colours, 3) CIELAB, less a constant, of the colours as they lie on a white page."""
    rgb = 1 - rgba[:, 3:] * (1 - rgba[:, :3])
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    xyz = (linear @ _VISIONS.transpose(0, 2, 1)).clip(0, 1) @ _XYZ.T / _XYZ.sum(axis=1)
    x, y, z = np.moveaxis(np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116), -1, 0)
    return np.stack([116 * y, 500 * (x - y), 200 * (y - z)], axis=-1)


def contrast(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """How far each of ``some`` is from the nearest of ``others``, in the worst vision. From 1 up, it is plain."""
    distance = np.linalg.norm(_lab(some)[:, :, None] - _lab(others)[:, None], axis=-1)
    return (distance.min(axis=2, initial=np.inf) / _PLAIN[:, None]).min(axis=0)


def first_clear(scores: np.ndarray, enough: float = 1.0) -> int:
    """The first candidate whose contrast is ``enough``, or else the best."""
    return int(np.minimum(scores, enough).argmax())


def three_stops(ends: np.ndarray, preferred: list[str]) -> np.ndarray:
    """Two colours with one between them, such that neither half of the scale comes near the other's end.

    The middle is a ``preferred`` colour if that will do, or else the blend of the ends, or a third hue.
    """
    middles = np.vstack([to_rgba_array(preferred), ends.mean(axis=0), to_rgba_array(_MIDDLES)])
    way = np.linspace(0, 0.5, 5)[:, None, None]
    halves = [(middles + way * (end - middles)).reshape(-1, 4) for end in ends]
    scores = [contrast(half, end[None]).reshape(len(way), -1) for half, end in zip(halves, ends[::-1])]
    worst = np.vstack(scores).min(axis=0)
    blend_will_do = not preferred and worst[0] > 0.85  # it is easiest to read, so less is asked of it
    return np.array([ends[0], middles[0 if blend_will_do else first_clear(worst, 1.25)], ends[1]])
