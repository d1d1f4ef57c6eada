import pytest

import stereoface as sf
from stereoface.errors import GalleryError
from stereoface.recognition import archive
from tests.servers import HOSTILE_NAME
from tests.support import ADA, BEN, CY, THRESHOLDS, sample, who

PASSPHRASE = "crème brûlée for two"


@pytest.fixture
def exported(tmp_path, monkeypatch):
    scrypt = archive.Scrypt
    monkeypatch.setattr(archive, "Scrypt", lambda salt, **costs: scrypt(salt, **costs | {"n": 2**8}))
    gallery = sf.Gallery(sf.Home(tmp_path / "old"))
    gallery.add("Ada", ADA, THRESHOLDS)
    gallery.add(HOSTILE_NAME, BEN.repeat(3, axis=0), THRESHOLDS)
    assert sf.export_gallery(gallery, tmp_path / "people", PASSPHRASE) == 2
    return tmp_path / "people"


def test_the_commands_move_people_and_their_limits(cli, enrolled, tmp_path, monkeypatch):
    file, other = tmp_path / "people", sf.Home(tmp_path / "other")
    assert cli("people", "limit", "ada", "--until", "2999-01-31", "--door", "Door", "--door", "lab").status == 0
    assert "STEREOFACE_PASSPHRASE" in cli("people", "export", file).err
    for passphrase, statuses in (("too short", [2]), (PASSPHRASE, [0, 2])):
        monkeypatch.setenv("STEREOFACE_PASSPHRASE", passphrase)
        assert [cli("people", "export", file).status for _ in statuses] == statuses
    assert cli("people", "import", file, "--home", other.folder, "--json").lines == [{"imported": 1, "kept": 0}]
    assert cli("people", "--home", other.folder, "--json").lines == cli("people", "--json").lines
    assert other.key_path.read_bytes() != enrolled.key_path.read_bytes()
    sf.Rig.load(enrolled.rig_path).save(other.rig_path)
    assert sf.Authenticator(other.folder).authenticate(sample("member")).identity == "Ada"
    for option, outcome in (("--suspend", "locked"), ("--resume", "granted")):
        cli("people", "limit", "Ada", option)
        assert sf.Authenticator().authenticate(sample("member")).outcome == outcome
    assert [cli("people", "limit", "Ada", *rest).status for rest in ([], ["--until", "01/02/2030"])] == [2, 2]


def test_line_ends_and_the_way_accents_are_typed_change_nothing(exported):
    exported.write_bytes(b"\xef\xbb\xbf" + exported.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert sf.import_gallery(sf.Gallery(), exported, PASSPHRASE.replace("è", "e\u0300")) == (2, 0)
    assert [who(sf.Gallery(), ADA), who(sf.Gallery(), BEN)] == ["Ada", HOSTILE_NAME]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda lines: lines[:-1], "cut short"),
        (lambda lines: [lines[0].replace('"people":2', '"people":1'), lines[1]], "altered"),
        (lambda lines: [lines[0], lines[2], lines[1]], "altered"),
        (lambda lines: [*lines[:2], lines[2][:-9]], "altered"),
        (lambda lines: lines[1:], "not a gallery"),
        (lambda lines: [], "not a gallery"),
    ],
)
def test_a_damaged_file_imports_nobody(exported, damage, cause):
    exported.write_text("\n".join(damage(exported.read_text().splitlines())))
    with pytest.raises(GalleryError, match=cause):
        sf.import_gallery(sf.Gallery(), exported, PASSPHRASE)
    assert not sf.Gallery().people()


def test_a_wrong_passphrase_is_told(exported):
    with pytest.raises(GalleryError, match="passphrase is wrong"):
        sf.import_gallery(sf.Gallery(), exported, PASSPHRASE.upper())


def test_importing_keeps_each_name_to_its_face_and_lifts_no_suspension(exported):
    gallery = sf.Gallery()
    gallery.add("ADA", CY, THRESHOLDS)
    with pytest.raises(sf.RefusedError, match="--replace"):
        sf.import_gallery(gallery, exported, PASSPHRASE)
    assert sf.import_gallery(gallery, exported, PASSPHRASE, replace=True) == (2, 0)
    gallery.limit("Ada", suspended=True)
    assert sf.import_gallery(gallery, exported, PASSPHRASE) == (0, 2)
    assert gallery.person("Ada").access.suspended
    gallery.rename("Ada", "Augusta")
    with pytest.raises(sf.RefusedError, match="enrolled here as Augusta"):
        sf.import_gallery(gallery, exported, PASSPHRASE)
