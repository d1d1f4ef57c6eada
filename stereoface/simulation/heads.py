"""Head shapes in millimetres: +x to the subject's left, +y up, +z out of the face."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stereoface.errors import StereofaceError

# Vertex indices from ICT-FaceKit's README. Each landmark is the mean of its row.
_ICT_LANDMARKS = np.array([[1507, 1528], [3742, 3721], [4857, 4857], [5708, 5708], [6213, 6213]])
_ICT_INNER_LIPS = np.array([5702, 5711, 5533, 6216, 6207, 6470, 5517, 5966])
_ICT_TEETH = _ICT_INNER_LIPS[[[0, 7, 1], [1, 6, 2], [1, 7, 6], [2, 5, 3], [2, 6, 5], [3, 5, 4]]]
_ICT_SKIN_AND_SCLERAS = np.r_[0:14062, 21451:22221, 23021:23791]
_ICT_IDENTITY_COUNT = 50
_ICT_EXPRESSIONS = (
    "jawOpen", "mouthSmile_L", "mouthSmile_R", "mouthPucker", "mouthFrown", "mouthStretch", "mouthUpperUp",
    "mouthLowerDown", "cheekPuff", "cheekSquint", "eyeBlink", "eyeWide", "browDown", "browInnerUp", "browOuterUp",
)  # fmt: skip


@dataclass(frozen=True)
class Head:
    """`landmarks_mm` is (5, 3), in the detector's order."""

    vertices_mm: np.ndarray
    triangles: np.ndarray
    landmarks_mm: np.ndarray


@dataclass(frozen=True)
class MorphableHeads:
    """ICT-FaceKit's linear model: each draw is a new person."""

    mean_mm: np.ndarray
    identities_mm: np.ndarray
    expressions_mm: np.ndarray
    triangles: np.ndarray
    landmark_vertices: np.ndarray

    def draw(self, person: np.random.Generator, moment: np.random.Generator) -> Head:
        identity = person.normal(0, 1, len(self.identities_mm)).astype(np.float32)
        expression = moment.uniform(0, 0.7, len(_ICT_EXPRESSIONS)) * (moment.random(len(_ICT_EXPRESSIONS)) < 0.2)
        expression[1:3] = moment.uniform(0, 1) * (moment.random() < 0.35)  # both corners smile together
        vertices_mm = (
            self.mean_mm
            + np.tensordot(identity, self.identities_mm, 1)
            + np.tensordot(expression.astype(np.float32), self.expressions_mm, 1)
        )
        # Real faces vary more than fifty modes do, above all in how deep they are.
        vertices_mm *= person.uniform([0.92, 0.88, 0.8], [1.05, 1.05, 1.1]).astype(np.float32)
        return Head(vertices_mm, self.triangles, vertices_mm[self.landmark_vertices].mean(axis=1))


@dataclass(frozen=True)
class FixedHeads:
    heads: list[Head]

    def draw(self, person: np.random.Generator, moment: np.random.Generator) -> Head:
        return self.heads[person.integers(len(self.heads))]


HeadSet = MorphableHeads | FixedHeads


def read_head_set(folder: Path) -> HeadSet:
    """ICT-FaceKit as published or packed, or fixed meshes: the formats are in docs/model-card.md."""
    if neutral := next(folder.rglob("generic_neutral_mesh.obj"), None):
        return _published_ict(neutral)
    packed = next(folder.glob("*.npz"), None)
    if packed is None:
        raise StereofaceError(f"{folder} holds no heads. Put ICT-FaceKit or a packed .npz there.")
    with np.load(packed) as arrays:
        if "identity" in arrays:
            names = ("vertices", "identity", "expressions", "source_vertex_index")
            mean, identities, expressions, source = (arrays[name] for name in names)
            return _ict(mean, identities, expressions, source[arrays["triangles"]], source)
        return _fixed_heads(arrays["vertices"], arrays["triangles"].astype(int), arrays["eye_centres"])


def _ict(
    mean_mm: np.ndarray, identities_mm: np.ndarray, expressions_mm: np.ndarray, triangles: np.ndarray, ids: np.ndarray
) -> MorphableHeads:
    """`ids` gives each row's vertex index in the published model, which `triangles` refers to."""
    kept = np.flatnonzero(np.isin(ids, _ICT_SKIN_AND_SCLERAS))
    row_from_id = np.full(int(ids.max()) + 1, -1)
    row_from_id[ids[kept]] = np.arange(len(kept))
    triangles = row_from_id[np.vstack([triangles, _ICT_TEETH])]
    mean_mm, identities_mm, expressions_mm = (
        np.ascontiguousarray(each[..., kept, :], np.float32) for each in (mean_mm, identities_mm, expressions_mm)
    )
    whole = triangles[(triangles >= 0).all(axis=1)]
    return MorphableHeads(mean_mm, identities_mm, expressions_mm, whole, row_from_id[_ICT_LANDMARKS])


def _published_ict(neutral: Path) -> MorphableHeads:
    def rows(path: Path, tag: str) -> list[list[str]]:
        return [line.split()[1:] for line in path.read_text().splitlines() if line.startswith(tag)]

    def vertices_mm(path: Path) -> np.ndarray:
        return 10 * np.array(rows(path, "v "), np.float32)[:, :3]

    def offsets_mm(name: str) -> np.ndarray:
        paths = [*neutral.parent.glob(f"{name}.obj"), *neutral.parent.glob(f"{name}_[LR].obj")]
        if not paths:
            raise StereofaceError(f"{neutral.parent} lacks {name}.obj. Copy the whole FaceXModel folder.")
        return np.sum([vertices_mm(path) - mean_mm for path in paths], axis=0)

    mean_mm = vertices_mm(neutral)
    polygons = [[int(corner.partition("/")[0]) - 1 for corner in row] for row in rows(neutral, "f ")]
    triangles = [(each[0], each[i], each[i + 1]) for each in polygons for i in range(1, len(each) - 1)]
    identities_mm = np.array([offsets_mm(f"identity{index:03}") for index in range(_ICT_IDENTITY_COUNT)])
    expressions_mm = np.array([offsets_mm(name) for name in _ICT_EXPRESSIONS])
    return _ict(mean_mm, identities_mm, expressions_mm, np.array(triangles), np.arange(len(mean_mm)))


def _fixed_heads(vertices_mm: np.ndarray, triangles: np.ndarray, eye_centres_mm: np.ndarray) -> FixedHeads:
    """The meshes share their topology, so the nose and mouth are found once, on the mean head."""
    mean_mm, eyes_mm = vertices_mm.mean(axis=0), eye_centres_mm.mean(axis=0)
    x, y, z = mean_mm.T
    nose = z.argmax()
    # Vertices crowd where the lips meet.
    lips = (np.abs(x) < 5) & (z > z[nose] - 28) & (np.abs(y - y[nose] + 35) < 12)
    corners = [
        np.where(z > z[nose] - 40, np.hypot(x - 0.8 * eye_x, y - np.median(y[lips])), np.inf).argmin()
        for eye_x in sorted(eyes_mm[:, 0])
    ]
    heads = []
    for vertices, eyes in zip(vertices_mm, eye_centres_mm, strict=True):
        pupils = eyes[eyes[:, 0].argsort()] + np.array([0, 0, 12])
        heads.append(Head(vertices, triangles, np.vstack([pupils, vertices[[nose, *corners]]])))
    return FixedHeads(heads)
