import sqlite3
import stat
import time
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

import stereoface as sf
from stereoface.errors import GalleryError
from stereoface.names import clean_name, name_key
from stereoface.recognition.gallery import MAX_TEMPLATES
from stereoface.recognition.thresholds import Thresholds
from tests.support import ADA, BEN, CY, THRESHOLDS, who


@pytest.fixture
def gallery(home):
    gallery = sf.Gallery(home)
    gallery.add("Ada", ADA, THRESHOLDS)
    gallery.add("Ben", BEN, THRESHOLDS)
    return gallery


def sql(home, statement):
    with closing(sqlite3.connect(home.database_path)) as connection, connection:
        return connection.execute(statement).fetchall()


def test_people_are_matched_after_a_restart_and_only_by_their_own_model(gallery, home):
    assert [who(sf.Gallery(home), face) for face in (ADA, BEN, CY)] == ["Ada", "Ben", None]
    assert gallery.matcher("another model").members == []


def test_files_are_private_and_hold_no_plain_template(gallery, home):
    assert {stat.S_IMODE(path.stat().st_mode) for path in home.folder.iterdir()} == {0o600}
    assert stat.S_IMODE(home.folder.stat().st_mode) == 0o700
    assert ADA.tobytes()[:64] not in home.database_path.read_bytes()


@pytest.mark.parametrize(
    "tampering",
    [
        "UPDATE templates SET person_id = (SELECT id FROM people WHERE name = 'Ada')",
        "UPDATE people SET name = 'Root' WHERE name = 'Ben'",
        "UPDATE templates SET sealed = substr(sealed, 2)",
        "UPDATE templates SET sealed = x''",
        "UPDATE templates SET sealed = 'text'",
    ],
)
def test_a_template_is_bound_to_its_owner(gallery, home, tampering):
    sql(home, tampering)
    with pytest.raises(GalleryError, match="altered"):
        gallery.matcher("model")


def test_a_lost_key_is_never_replaced(gallery, home):
    home.key_path.unlink()
    with pytest.raises(GalleryError, match="key"):
        gallery.add("Cy", CY, THRESHOLDS)
    assert not home.key_path.exists()


def test_damaged_and_newer_databases_are_refused(gallery, home):
    sql(home, "UPDATE state SET format_version = 99")
    with pytest.raises(GalleryError, match="format 99"):
        sf.Gallery(home)
    home.database_path.write_text("not a database, but long enough to be taken for the header of one")
    with pytest.raises(GalleryError, match="backup"):
        sf.Gallery(home)


def test_a_face_keeps_its_name_and_a_name_its_face(gallery):
    with pytest.raises(sf.RefusedError, match="already enrolled as Ada"):
        gallery.add("Cy", ADA, THRESHOLDS)
    with pytest.raises(sf.RefusedError, match="--replace"):
        gallery.add("ADA", CY, THRESHOLDS)
    assert [(person.name, person.templates) for person in gallery.people()] == [("Ada", 1), ("Ben", 1)]
    gallery.add("ada", CY, THRESHOLDS, replace=True)
    assert (who(gallery, CY), who(gallery, ADA)) == ("Ada", None)


def test_enrolling_again_keeps_the_newest_templates(gallery):
    gallery.add("Ada", ADA.repeat(MAX_TEMPLATES + 3, axis=0), THRESHOLDS)
    assert [person.templates for person in gallery.people()] == [MAX_TEMPLATES, 1]


@pytest.mark.parametrize("name", ["Zoë O'Neil", "李小龙", "x'); DROP TABLE people;--", "[red]<b>$(id)", "🙂"])
def test_any_name_can_be_taken(gallery, name):
    gallery.rename("  aDa ", name)
    assert who(gallery, ADA) == name
    with pytest.raises(GalleryError, match="already"):
        gallery.rename("Ben", name.upper())


def test_removing_erases_the_templates_from_the_file(gallery, home):
    ((sealed,),) = sql(home, "SELECT sealed FROM templates JOIN people ON people.id = person_id WHERE name = 'Ada'")
    gallery.remove("Ada")
    assert who(gallery, ADA) is None
    assert sealed[:40] not in home.database_path.read_bytes()
    with pytest.raises(GalleryError, match="Nobody called Ada"):
        gallery.remove("Ada")


def test_the_audit_trail_keeps_changes_for_as_long_as_the_settings_say(gallery, home, monkeypatch):
    home.settings_path.write_text("audit_retention_days = 2")
    now_s = time.time()
    monkeypatch.setattr(time, "time", lambda: now_s + 1.5 * 86400)
    gallery.remove("Ben")
    assert [record.event for record in sf.Gallery(home).audit.latest(9)] == ["enrolled", "enrolled", "removed"]
    monkeypatch.setattr(time, "time", lambda: now_s + 2.5 * 86400)
    assert [(record.event, record.name) for record in sf.Gallery(home).audit.latest(9)] == [("removed", "Ben")]


@given(st.text(st.characters(categories=["L", "M", "N", "P", "Zs"]), min_size=1, max_size=30).filter(str.split))
def test_cleaning_a_name_changes_neither_its_key_nor_a_clean_one(typed):
    name = clean_name(typed)
    assert (clean_name(name), name_key(name)) == (name, name_key(typed))


@pytest.mark.parametrize("typed", ["", "  ", "\u200b", "a" * 201, "Ada\x1b[2J", "\u202eAda", "\udc80"])
def test_names_that_cannot_be_shown_are_refused(typed):
    with pytest.raises(sf.StereofaceError):
        clean_name(typed)


def test_thresholds_tighten_with_the_gallery_and_exist_only_where_measured():
    assert [THRESHOLDS.for_gallery(size) for size in (0, 1, 10, 100)] == pytest.approx([0.77, 0.77, 0.82, 0.87])
    with pytest.raises(ValueError, match=r"0\.77"):
        Thresholds(model_id="model", cosines={1: 0.7})
    with pytest.raises(sf.StereofaceError, match="--set-thresholds"):
        Thresholds.load("facenet-vggface2/arcface-160")
