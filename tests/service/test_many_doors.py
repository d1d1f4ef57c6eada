import shutil
import time

import stereoface as sf
from tests.servers import events_in, wait_until


def test_two_services_share_one_database_through_restarts(
    home, tmp_path, sample_rig, postgres, mosquitto, camera, serve
):
    url, homes = postgres.new_database(), {"front": home, "back": sf.Home(tmp_path / "back")}
    for name, each in homes.items():
        sample_rig.save(each.rig_path)
        each.settings_path.write_text(
            f"door = '{name}'\ndatabase.url = '{url}'\nservice.watch = false\n"
            f"mqtt = {{host = '127.0.0.1', port = {mosquitto.port}}}"
        )
    camera.scene = "member"
    front, back = (serve(each, camera.url).ready() for each in homes.values())
    answers = []

    def attempt():
        answers.append(back.door.post("/api/attempts").json()["outcome"])
        return answers[-1]

    with mosquitto.listener() as messages:
        ada = front.admin.post("/api/enrolments", json={"name": "Ada"}).json()
        shutil.copy(home.key_path, homes["back"].key_path)
        wait_until(lambda: back.admin.get("/api/people").json())
        assert attempt() == "granted"
        wait_until(lambda: events_in(messages))

        mosquitto.close()
        with postgres.away():
            time.sleep(2.1)  # a new visit
            assert attempt() == "granted"
            camera.scene = "print"
            time.sleep(0.3)
            assert attempt() == "spoof"
            assert front.admin.delete(f"/api/people/{ada['id']}").status_code == 503
        mosquitto.start()

        camera.scene = "member"
        assert front.admin.delete(f"/api/people/{ada['id']}").status_code == 204
        time.sleep(2)
        assert attempt() == "unknown"
        wait_until(lambda: len(front.audit("granted", "spoof", "unknown")) == len(answers))

    decided = front.audit("granted", "spoof", "unknown")
    assert [(record["door"], record["event"]) for record in decided] == [("back", each) for each in answers]
    assert [event["event_type"] for event in events_in(messages)].count("granted") == 1
    assert "hunter2" not in front.log + back.log
