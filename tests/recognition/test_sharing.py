import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import numpy as np
import psycopg
import pytest

import stereoface as sf
from stereoface.auth.lockout import settle
from stereoface.database import audit, templates
from stereoface.errors import DatabaseAwayError, GalleryError
from stereoface.postgres import SharedDatabase
from stereoface.recognition.matcher import Member
from tests.servers import HOSTILE_NAME, wait_until
from tests.support import ADA, BEN, CY, THRESHOLDS, sample, who


@pytest.fixture
def url(postgres):
    return postgres.new_database()


@pytest.fixture
def door(url, tmp_path):
    def door(name, more="", url=url):
        home = sf.Home(tmp_path / name)
        home.folder.mkdir(exist_ok=True)
        home.key_path.write_bytes(bytes(range(32)))
        home.settings_path.write_text(f"door = '{name}'\n" + (f"[database]\nurl = '{url}'\n{more}" if url else ""))
        return sf.Gallery(home)

    return door


def tries(gallery, member, outcome="granted"):
    with gallery.following():
        return settle(gallery, sf.Decision(sf.Outcome(outcome), "", 3, (member,))).outcome


def test_changes_reach_another_door_and_removal_erases_every_copy(door, url):
    front, back = door("front"), door("back")
    ada = front.add("Ada", ADA, THRESHOLDS)
    front.add("Ben", BEN, THRESHOLDS)
    with back.following():
        front.rename("Ben", HOSTILE_NAME)
        front.rename("Ada", "Ben")
        wait_until(lambda: [who(back, ADA), who(back, BEN)] == ["Ben", HOSTILE_NAME])
        with back.database.snapshot() as copy:
            sealed = copy.execute(templates.select().where(templates.c.person_id == ada.id)).one().sealed
        front.remove(ada)
        wait_until(lambda: who(back, ADA) is None)
    assert tries(back, ada) == "unknown"
    assert not any(sealed[:40] in each.database.path.read_bytes() for each in (front, back))
    with psycopg.connect(url) as connection:
        assert connection.execute("SELECT count(*) FROM templates").fetchone() == (1,)


def test_setting_the_url_moves_the_gallery_and_its_trail(door):
    door("front", url=None).add("Ada", ADA, THRESHOLDS)
    assert [person.name for person in door("front").people()] == ["Ada"]
    assert [(each.door, each.event) for each in door("back").audit.latest(9)] == [("front", "enrolled")]


def test_a_homes_own_people_are_never_overwritten_and_an_old_copy_never_fills_a_database(door, postgres):
    door("front").add("Ada", ADA, THRESHOLDS)
    door("back", url=None).add("Ben", BEN, THRESHOLDS)
    door("side").people()
    door("side", url=None).add("Cy", CY, THRESHOLDS)
    for gallery in (door("back"), door("side"), door("front", url=postgres.new_database())):
        with pytest.raises(GalleryError, match="people export"):
            gallery.people()
    assert [len(door(name, url=None).people()) for name in ("front", "back", "side")] == [1, 1, 2]


def test_an_offline_door_works_for_its_limit_then_denies_and_its_records_arrive_once(door, postgres, monkeypatch):
    ada = door("front").add("Ada", ADA, THRESHOLDS)
    back, now_s = door("back", "offline_limit_s = 600"), time.time()
    back.people()
    with postgres.away():
        outcomes = []
        for later_s in (500, 700, -100):
            with monkeypatch.context() as patch:
                patch.setattr(time, "time", lambda later_s=later_s: now_s + later_s)
                outcomes.append(tries(door("back", "offline_limit_s = 600"), ada))
        assert outcomes == ["granted", "locked", "locked"]
        with pytest.raises(DatabaseAwayError):
            back.add("Ben", BEN, THRESHOLDS)
    with back.database.snapshot() as copy:
        waiting = [row._asdict() for row in copy.execute(audit.select())]
    back.sharing.sync()
    with back.database.transaction() as copy:  # as if the door had died before it crossed them off
        copy.execute(audit.insert(), waiting)
    assert tries(back, ada) == "granted"
    assert sorted(each.event for each in door("front").audit.latest(99)) == [
        "enrolled",
        *sorted([*outcomes, "granted"]),
    ]


def test_a_clock_set_back_locks_nobody_out_and_a_retired_doors_records_expire(door, monkeypatch):
    ada, now_s = door("old").add("Ada", ADA, THRESHOLDS), time.time()
    front = door("front")
    for later_s, events in ((0, 2), (-30, 3), (91 * 86400, 1)):
        monkeypatch.setattr(time, "time", lambda later_s=later_s: now_s + later_s)
        assert (tries(front, ada), len(front.audit.latest(9))) == ("granted", events)


def test_doors_that_enrol_at_once_lose_nobody_and_let_no_face_have_two_names(door):
    galleries, faces = [door(str(number)) for number in range(4)], np.eye(8, 512, dtype=np.float32)[:, None]
    with ThreadPoolExecutor(4) as pool:
        tasks = [pool.submit(galleries[n % 4].add, f"Person {n}", faces[n // 2], THRESHOLDS) for n in range(16)]
    assert {type(task.exception()) for task in tasks} == {type(None), sf.RefusedError}
    assert len(door("other").people()) == 8


def test_a_door_without_the_key_denies_and_makes_none(door, url, enrolled, tmp_path):
    enrolled.settings_path.write_text(f"door = 'front'\ndatabase.url = '{url}'")
    assert sf.Authenticator().authenticate(sample("member"))
    other = sf.Home(tmp_path / "other")
    shutil.copytree(enrolled.folder, other.folder, ignore=shutil.ignore_patterns("gallery.*"))
    with pytest.raises(GalleryError, match="another door"):
        sf.Authenticator(other.folder).authenticate(sample("member"))
    assert not other.key_path.exists()


@pytest.mark.parametrize(
    ("limits", "outcomes"),
    [
        ({"suspended": True}, ["locked", "locked"]),
        ({"until": date.today() + timedelta(1)}, ["granted", "granted"]),
        ({"until": date.today() - timedelta(1)}, ["locked", "locked"]),
        ({"doors": ["  BACK", "lab"]}, ["locked", "granted"]),
    ],
)
def test_limits_hold_at_every_door_and_tell_a_spoof_nothing(door, limits, outcomes):
    front, back = door("front"), door("back")
    ada = front.add("Ada", ADA, THRESHOLDS)
    front.limit("Ada", **limits)
    front.add("Ada", ADA, THRESHOLDS, replace=True)
    assert [tries(front, ada), tries(back, ada)] == outcomes
    assert tries(front, Member(ada.id, "Ada"), "spoof") == outcomes[0].replace("granted", "spoof")


def test_a_remote_database_is_verified_unless_the_url_says_otherwise_and_a_bad_url_keeps_its_password():
    urls = "db.example/a", "db.example/a?sslmode=require", "localhost/a", "/a"
    modes = [SharedDatabase(f"postgresql://{url}").parameters.get("sslmode") for url in urls]
    assert modes == ["verify-full", "require", None, None]
    for password in ("hunter2%zz", "hunter2%ab", "a@hunter2", "a/hunter2"):
        with pytest.raises(GalleryError, match="percent-encoded") as error:
            SharedDatabase(f"postgresql://door:{password}@localhost/a")
        assert "hunter2" not in str(error.value)
