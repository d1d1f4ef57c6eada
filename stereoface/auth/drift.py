"""Noticing from ordinary attempts that a camera has moved. This only ever tells: it changes no rig and no verdict."""

import hashlib
import logging
from dataclasses import asdict
from statistics import median

import sqlalchemy as sa

from stereoface.auth.alignment import measure_alignment
from stereoface.auth.attempt import Decision
from stereoface.auth.inspector import Finding
from stereoface.calibration.rig import Rig
from stereoface.database import alignments, face_sizes, people
from stereoface.recognition.detector import Detector
from stereoface.recognition.gallery import Gallery
from stereoface.recognition.matcher import Member
from stereoface.recognition.tracker import Tracker

_KEPT, _ENOUGH = 10, 5  # attempts; their median outvotes people who move and prints that are waved
_MAX_PITCH_DEG, _MAX_ROLL_DEG, _MIN_BULGE_PX, _MAX_SIZE_CHANGE = 0.5, 1.0, -0.15, 0.1
_GRANTS_TO_LEARN_SIZE = 3
_log = logging.getLogger(__name__)


def look_for_drift(gallery: Gallery, rig: Rig, detector: Detector, last: Finding, decision: Decision) -> None:
    """Measure an attempt's last face, and warn of any drift that shows now. Its onset goes in the audit trail."""
    other = Tracker(detector).update(last.frame.second)
    if not (last.face and other and (alignment := measure_alignment(rig, last.frame, last.face, other))):
        return
    rig_id, values = _rig_id(rig), asdict(alignment)
    with gallery.database.transaction() as connection:
        before = _drift(connection, rig_id)
        size_mm = values.pop("size_mm")
        ratio = _size_ratio(connection, rig_id, decision.members[0], size_mm) if decision.granted else None
        added = connection.execute(alignments.insert().values(rig_id=rig_id, size_ratio=ratio, **values))
        assert added.inserted_primary_key
        connection.execute(alignments.delete().where(alignments.c.id <= added.inserted_primary_key[0] - _KEPT))
        if (now := _drift(connection, rig_id)) and not before:
            gallery.audit.add(connection, "drift", None, now)
    if now:
        _log.warning(now)


def drift_of(gallery: Gallery, rig: Rig) -> str | None:
    """What the last attempts say has moved since this rig was calibrated, if anything."""
    with gallery.database.snapshot() as connection:
        return _drift(connection, _rig_id(rig))


def _drift(connection: sa.Connection, rig_id: str) -> str | None:
    rows = connection.execute(alignments.select().where(alignments.c.rig_id == rig_id)).all()
    if len(rows) < _ENOUGH:
        return None
    if median(row.bulge_px for row in rows) < _MIN_BULGE_PX:
        return "The cameras seem to be swapped. Swap their plugs, or give the sources in the order used at calibration."
    pitch_deg, roll_deg = (abs(median(getattr(row, name) for row in rows)) for name in ("pitch_deg", "roll_deg"))
    if pitch_deg > _MAX_PITCH_DEG or roll_deg > _MAX_ROLL_DEG:
        return (
            f"A camera seems to have been knocked, by {pitch_deg:.1f}° in pitch and {roll_deg:.1f}° in roll. "
            "Fix it firmly, and calibrate again."
        )
    ratios = [row.size_ratio for row in rows if row.size_ratio]
    if len(ratios) >= _ENOUGH and abs(change := median(ratios) - 1) > _MAX_SIZE_CHANGE:
        return (
            f"Members' faces measure {change:+.0%} from their usual size, so a camera seems to have turned sideways. "
            "Fix it firmly, and calibrate again."
        )
    return None


def _size_ratio(connection: sa.Connection, rig_id: str, member: Member, size_mm: float) -> float | None:
    """Against the member's first grants on this rig."""
    own = (face_sizes.c.person_id == member.id) & (face_sizes.c.rig_id == rig_id)
    known_mm = connection.scalars(sa.select(face_sizes.c.size_mm).where(own)).all()
    if len(known_mm) >= _GRANTS_TO_LEARN_SIZE:
        return size_mm / median(known_mm)
    if connection.scalar(sa.select(people.c.id).where(people.c.id == member.id)):
        connection.execute(face_sizes.insert().values(person_id=member.id, rig_id=rig_id, size_mm=size_mm))
    return None


def _rig_id(rig: Rig) -> str:
    return hashlib.sha256(rig.model_dump_json(exclude={"sources"}).encode()).hexdigest()[:16]
