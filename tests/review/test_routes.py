import io
import os
import shutil
import subprocess
import sys
import urllib.request
from datetime import datetime
from urllib.error import HTTPError

import msgspec
import pytest
from PIL import Image

from dcmd.albums.mood import MOODS
from dcmd.catalogue.database import Catalogue
from dcmd.daemon.status import Progress
from dcmd.learning.store import FILE
from dcmd.review.app import version_of
from tests.formats.jpeg import make
from tests.review.scenes import pebbles


def address(photo):
    return f"/photos/{photo.id}/{version_of(photo)}"


def view(client, name):
    [collection] = client.get("/overview").json["collections"]
    return client.get(f"/collections/{collection['id']}/{name}").json


def sections(client, name):
    return {section["title"]: section["ids"] for section in view(client, name)["sections"]}


def describe(client, photo):
    return client.get(f"/photos?ids={photo.id}").json["photos"][0]


def size(response):
    return Image.open(io.BytesIO(response.data)).size


def test_doubtful_photos_come_first(client, card):
    upright, turned = card.add("A.JPG"), card.add("B.JPG", needs=90)
    doubtful = card.add("C.JPG", needs=270, doubtful=True)
    listed = sections(client, "review")
    assert list(listed.items()) == [("In doubt", [doubtful.id]), ("Turned", [turned.id])]
    assert sections(client, "all") == {"Water": [upright.id, turned.id, doubtful.id]}
    assert describe(client, doubtful)["suggestion"] == 270


def test_each_card_has_a_collection(client, card):
    card.add("A.JPG", needs=90)
    card.add("B.JPG"), card.take_out("B.JPG")
    card.add("C.JPG")
    loose = (card.folder / "C.JPG").rename(card.home / "C.JPG")
    card.edit_record("C.JPG", path=bytes(loose).lstrip(b"/"))
    collections = client.get("/overview").json["collections"]
    summary = [
        (collection["name"], collection["present"], collection["waiting"])
        for collection in collections
    ]
    assert summary == [("Folders", True, 0), ("TRIP", False, 0), ("HOLIDAY", True, 1)]
    for collection, photo_id in zip(collections, (3, 2, 1), strict=True):
        assert client.get(f"/collections/{collection['id']}/all").json["sections"][0]["ids"] == [
            photo_id
        ]


def test_a_deleted_photo_is_not_listed_but_an_absent_one_is(client, card):
    kept, _ = card.add("A.JPG", needs=90), card.add("B.JPG", needs=90)
    (card.folder / "B.JPG").unlink()
    assert sections(client, "review") == {"Turned": [kept.id]}
    assert client.get("/overview").json["collections"][0]["waiting"] == 1
    shutil.rmtree(card.folder.parent)
    assert kept.id in sections(client, "review")["Turned"]
    assert not client.get("/overview").json["collections"][0]["present"]


def test_lists_read_an_index_and_not_the_rows(client, card, backend):
    card.add("A.JPG", needs=90)
    queries = []
    with backend.catalogue() as catalogue:
        catalogue.connection._sqlite.set_trace_callback(queries.append)
    view(client, "review"), view(client, "all"), view(client, "keywords")
    lists = [query for query in queries if "FROM photos" in query]
    with Catalogue(card.config.state_dir) as catalogue:
        plans = [list(catalogue.connection.rows(f"EXPLAIN QUERY PLAN {query}")) for query in lists]
    assert len(plans) == 5
    assert all("COVERING INDEX" in str(plan) for plan in plans)


def test_a_new_category_replaces_only_dcmds_keyword(client, card):
    photo = card.add("A.JPG", xmp=make.packet(make.bag("dc:subject", "Anna", "mountains")))
    answer = client.post(address(photo), json={"category": "portraits"})
    assert answer.json["photo"]["category"] == "portraits"
    keywords = client.get(f"{address(card.record('A.JPG'))}/keywords").json["keywords"]
    assert sorted(keywords) == ["Anna", "mountains", "portraits"]


def test_a_category_says_nothing_of_the_way_up(client, card):
    photo = card.add("A.JPG", needs=90, doubtful=True)
    answer = client.post(address(photo), json={"category": "monuments"}).json
    assert (answer["photo"]["doubtful"], answer["note"]) == (True, None)
    assert card.on_disk("A.JPG") == (1, {"monuments"})


def test_a_change_sent_twice_turns_once(client, card):
    photo = card.add("A.JPG", needs=90, doubtful=True)
    statuses = [client.post(address(photo), json={"turn": 90}).status_code for _ in range(2)]
    assert statuses == [200, 409]
    assert card.on_disk("A.JPG")[0] == 6


@pytest.mark.parametrize(
    "body",
    [
        *(b"", b"{}", b"[", b"\xff", b'{"turn": 45}', b'{"turn": 90, "undo": true}'),
        *(b'{"category": "<b>"}', b'{"category": "\xff"}', b'{"turn": 90, "path": "B.JPG"}'),
    ],
)
def test_a_bad_change_is_refused(client, card, body):
    photo = card.add("A.JPG")
    assert client.post(address(photo), data=body, mimetype="application/json").status_code == 400
    assert card.record("A.JPG") == photo


@pytest.mark.parametrize("ids", ["", "x", "-1", "9" * 30, ",".join("1" * 201), "1) OR (1"])
def test_a_bad_list_of_ids_is_refused(client, ids):
    assert client.get("/photos", query_string={"ids": ids}).status_code == 400


def test_a_refused_change_says_why(client, card):
    photo = card.add("A.JPG", needs=90, doubtful=True)
    (card.folder / "A.JPG").chmod(0o444)
    answer = client.post(address(photo), json={"turn": 90})
    assert (answer.status_code, answer.text) == (409, "it is write-protected")
    assert describe(client, photo)["doubtful"]


def test_pictures_are_served_as_displayed(client, card):
    photo = card.add("A.JPG", needs=90)
    assert size(client.get(f"{address(photo)}/preview")) == (120, 160)
    assert size(client.get(f"{address(photo)}/thumbnail")) == (300, 400)
    assert client.get(f"{address(photo)}/original").data == (card.folder / "A.JPG").read_bytes()


@pytest.mark.parametrize("swap", ["another photo", "text", "symlink", "fifo", "nothing"])
def test_only_the_catalogued_photo_is_served(client, card, swap):
    photo, path = card.add("A.JPG"), card.folder / "A.JPG"
    moved = path.rename(card.home / "moved.jpg")
    {
        "another photo": lambda: path.write_bytes(make.camera_jpeg(thumbnail=True)),
        "text": lambda: path.write_text("private"),
        "symlink": lambda: path.symlink_to(moved),
        "fifo": lambda: os.mkfifo(path),
        "nothing": lambda: None,
    }[swap]()
    for kind in "thumbnail", "original", "keywords":
        assert client.get(f"{address(photo)}/{kind}").status_code == 409
    assert size(client.get(f"{address(photo)}/preview")) == (128, 96)  # The catalogue's sketch.
    assert client.post(address(photo), json={"turn": 90}).status_code == 409


@pytest.mark.parametrize(
    "path", ["/photos/2/00/original", f"/photos/{'9' * 30}/00/original", "/static/../app.py"]
)
def test_nothing_else_has_an_address(client, card, path):
    card.add("A.JPG")
    assert client.get(path).status_code == 404


def test_a_card_that_is_not_inserted(client, card):
    card.add("A.JPG", needs=90, doubtful=True)
    photo = card.take_out("A.JPG")
    assert describe(client, photo)["absence"] == "Card not inserted"
    assert size(client.get(f"{address(photo)}/preview")) == (128, 96)
    assert client.post(address(photo), json={"turn": 90}).text == "its card is not inserted"


def test_a_name_that_is_not_utf8(client, card):
    photo = card.add(os.fsdecode(b"caf\xe9\n.jpg"), needs=90, doubtful=True)
    assert describe(client, photo)["name"] == r"caf\udce9\n.jpg"
    assert client.post(address(photo), json={"turn": 90}).status_code == 200


def test_a_damaged_lesson_leaves_the_built_in_categories(client, card):
    (card.config.state_dir / FILE).write_bytes(b"damaged")
    assert "water" in client.get("/overview").json["categories"]


def test_a_card_shows_before_its_first_photo(client, daemon):
    daemon.append(Progress(kind="card", root="/media/NEW", key="1234-5678/NEW", total=7))
    [collection] = client.get("/overview").json["collections"]
    assert (collection["name"], collection["progress"]["total"], collection["safe"]) == (
        "NEW",
        7,
        False,
    )


def test_the_server_does_not_load_the_network():
    script = "import sys, dcmd.review.server; print('dcmd.vision.network' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_events_and_colours(client, card):
    first = card.add("A.JPG")
    later = card.add("B.JPG", taken=datetime(2024, 8, 3, 9, 30))
    events = sections(client, "events")
    assert events == {"2024-06-01 water": [first.id], "2024-08-03 water": [later.id]}
    grouped = [photo_id for ids in sections(client, "colours").values() for photo_id in ids]
    assert sorted(grouped) == [first.id, later.id]


def test_blur_is_measured_on_request_but_never_during_a_card(client, card, daemon):
    shaken, sharp = card.add("A.JPG", image=pebbles(blur=5)), card.add("B.JPG", image=pebbles())
    assert view(client, "blurred") == {"sections": [], "unmeasured": [shaken.id, sharp.id]}

    daemon.append(Progress(kind="card", root=str(card.home / "HOLIDAY")))
    assert client.post("/blur", json={"id": sharp.id}).json["postponed"]
    daemon.clear()
    for photo_id in view(client, "similar")["unmeasured"]:
        assert not client.post("/blur", json={"id": photo_id}).json["postponed"]
    assert sections(client, "blurred") == {"Blurred": [shaken.id]}
    [group] = view(client, "similar")["sections"]
    assert (group["ids"], group["best"]) == ([shaken.id, sharp.id], sharp.id)


def test_a_slideshow_without_music_says_why(client, card):
    show = client.post("/slideshow", json={"ids": [card.add("A.JPG").id]}).json
    assert show["tracks"] == []
    assert "cannot read the music folder" in show["silence"]


def test_only_chosen_music_is_served_and_in_ranges(card, start):
    photo, track = card.add("A.JPG"), card.home / os.fsdecode(b"caf\xe9.mp3")
    track.write_bytes(bytes(range(256)) * 4)
    for mood in MOODS:
        (card.config.music_dir / mood).mkdir(parents=True)
        (card.config.music_dir / mood / track.name).symlink_to(track)
    link = start()[1].rstrip("/")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def fetch(path, data=None, **headers):
        try:
            with opener.open(urllib.request.Request(link + path, data, headers)) as answer:
                return answer.status, answer.read()
        except HTTPError as error:
            return error.code, b""

    json = {"Content-Type": "application/json"}
    show = fetch("/slideshow", msgspec.json.encode({"ids": [photo.id]}), **json)[1]
    [chosen] = msgspec.json.decode(show)["tracks"]
    assert fetch(chosen["url"]) == (200, track.read_bytes())
    assert fetch(chosen["url"], Range="bytes=10-12") == (206, bytes([10, 11, 12]))
    assert fetch(chosen["url"], Range="bytes=5000-")[0] == 416
    assert fetch("/music/calm")[0] == 404
    assert fetch("/slideshow", b" " * 70_000, **json)[0] == 413

    track.symlink_to(shutil.move(track, card.home / "private.txt"))
    assert fetch(chosen["url"])[0] == 404
