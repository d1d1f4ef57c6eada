"""Moving people between homes, whose keys differ."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from stereoface.database import new_id, people, templates
from stereoface.errors import RefusedError
from stereoface.names import clean_name, name_key
from stereoface.recognition.access import Access
from stereoface.recognition.archive import Entry, Template, read_archive, write_archive
from stereoface.recognition.gallery import MAX_TEMPLATES, Gallery, person_row, template_row
from stereoface.recognition.matcher import Member, mean_template
from stereoface.recognition.thresholds import MIN_COSINE


def export_gallery(gallery: Gallery, path: Path, passphrase: str) -> int:
    """Write everyone, with their limits, to a new file. Returns how many."""
    if gallery.sharing:
        gallery.sharing.sync()  # an old copy would carry removed people along
    query = sa.select(people, templates.c.model_id, templates.c.sealed).join(templates)
    with gallery.database.snapshot() as connection:
        rows = connection.execute(query.order_by(people.c.name_key, templates.c.id)).all()
        if not rows:
            raise RefusedError(f"Nobody is enrolled in {gallery.database.path}, so nothing was written. Check --home.")
        vault = gallery.vault(connection)

    def entries() -> Iterator[Entry]:
        for _, group in groupby(rows, key=lambda row: row.id):
            own = list(group)
            opened = (vault.open(row.sealed, row.id, row.name, row.model_id).tobytes() for row in own)
            fields = {key: getattr(own[0], key) for key in Entry.model_fields if key != "templates"}
            held = [Template(model_id=row.model_id, values=each) for row, each in zip(own, opened, strict=True)]
            yield Entry(**fields, templates=held)

    count = len({row.id for row in rows})
    write_archive(path, passphrase, count, entries())
    with gallery.following(), gallery.database.transaction() as connection:
        gallery.audit.add(connection, "exported", None, f"{count} people")
    return count


def import_gallery(gallery: Gallery, path: Path, passphrase: str, *, replace: bool = False) -> tuple[int, int]:
    """Add the file's people, all or none. Returns how many were stored, and how many were here already.

    Someone who is here under the same name and face is kept as they are, unless `replace`.
    """
    entries = {name_key(clean_name(entry.name)): entry for entry in read_archive(path, passphrase)}
    with gallery.changing() as connection:
        here = {row.name_key: row.id for row in connection.execute(sa.select(people.c.name_key, people.c.id))}
        if replace and (replaced := [{"key": here.pop(key)} for key in entries.keys() & here]):
            connection.execute(people.delete().where(people.c.id == sa.bindparam("key")), replaced)
        if here:
            _refuse_clashes(gallery, connection, entries, here)
        vault, stored = gallery.vault(connection), [entry for key, entry in entries.items() if key not in here]
        for start in range(0, len(stored), 1000):
            persons, sealed = [], []
            for entry in stored[start : start + 1000]:
                member, newest = Member(new_id(), clean_name(entry.name)), entry.templates[-MAX_TEMPLATES:]
                persons.append(person_row(member, entry.enrolled_at_s, Access.from_row(entry)))
                sealed += [template_row(vault, member, each.model_id, each.embedding) for each in newest]
            connection.execute(people.insert(), persons)
            connection.execute(templates.insert(), sealed)
        gallery.audit.add(connection, "imported", None, f"{len(stored)} people")
    return len(stored), len(entries) - len(stored)


def _refuse_clashes(
    gallery: Gallery, connection: sa.Connection, entries: dict[str, Entry], here: dict[str, str]
) -> None:
    """As at enrolment, a name keeps its face and a face keeps its name."""
    means: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for key, entry in entries.items():
        for model_id in {each.model_id for each in entry.templates}:
            means[model_id][key] = mean_template([t.embedding for t in entry.templates if t.model_id == model_id])
    recognised = set()
    for model_id in connection.scalars(sa.select(templates.c.model_id).distinct()).all():
        matcher, keys = gallery.matcher_in(connection, model_id, sa.true()), list(means[model_id])
        for start in range(0, len(keys), 256):
            batch = keys[start : start + 256]
            similarities = np.array([means[model_id][key] for key in batch]) @ matcher.means.T
            for key, row in zip(batch, similarities, strict=True):
                nearest = matcher.members[row.argmax()]
                if row.max() >= MIN_COSINE and nearest.id != here.get(key):
                    raise RefusedError(
                        f"The face of {entries[key].name} is enrolled here as {nearest.name}, so nobody was imported. "
                        "Rename or remove that person first."
                    )
                recognised |= {key} if row.max() >= MIN_COSINE else set()
    if strangers := sorted((entries.keys() & here) - recognised):
        raise RefusedError(
            f"{entries[strangers[0]].name} is enrolled here with another face, so nobody was imported. "
            "Rename that person, or pass --replace to take the file's."
        )
