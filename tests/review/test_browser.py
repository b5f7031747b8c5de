import os
import re
import wave
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import urlsplit

import pytest

from dcmd.albums.mood import MOODS
from dcmd.catalogue.database import Catalogue
from dcmd.daemon.status import Progress
from dcmd.process.corrections import Corrections
from dcmd.review.app import version_of
from tests import needs
from tests.formats.jpeg import make
from tests.review.scenes import pebbles

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = needs.program("chromium")

PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}


def tile(page, name):
    found = page.locator(".tile", has_text=name)
    expect(found.locator("img")).to_have_attribute("data-kind", "thumbnail")
    return found


def test_from_a_doubt_to_a_corrected_file_and_back(card, visit):
    card.add("A.JPG", needs=90, doubtful=True)
    card.add("B.JPG", needs=270, doubtful=True)
    page = visit()
    first, second = tile(page, "A.JPG"), tile(page, "B.JPG")
    expect(first.locator("img")).to_have_css("rotate", "90deg")
    assert card.on_disk("A.JPG") == (1, {"water"})

    page.keyboard.press("a")
    expect(first).to_have_attribute("data-state", "checked")
    assert card.on_disk("A.JPG") == (6, {"water"})
    page.keyboard.press("d")
    expect(second).to_have_attribute("data-state", "checked")
    assert card.on_disk("B.JPG") == (1, {"water"})

    page.keyboard.press("ArrowLeft")
    page.keyboard.type("rrl1")  # Faster than the server saves.
    expect(first.locator("select")).to_have_value("mountains")
    assert card.on_disk("A.JPG") == (3, {"mountains"})

    page.keyboard.press("u")
    expect(first.get_by_label("Undo")).to_be_disabled()
    # Quick turns are drawn as one, which may go either way round.
    expect(first.locator("img")).to_have_css("rotate", re.compile(r"^(0|-?360)deg$"))
    assert (card.folder / "A.JPG").read_bytes() == card.originals["A.JPG"]


def test_many_at_once_and_one_that_is_refused(card, visit):
    for name, needed in ("A.JPG", 90), ("B.JPG", 90), ("C.JPG", 270):
        card.add(name, needs=needed, doubtful=True)
    (card.folder / "B.JPG").chmod(0o444)
    page = visit()
    page.get_by_text("Select all").click()
    page.locator("#selection").get_by_label("Accept").click()
    expect(page.locator("#toast")).to_contain_text("B.JPG was not changed: it is write-protected")
    assert [card.on_disk(name)[0] for name in card.originals] == [6, 1, 8]


def test_a_turn_made_elsewhere_shows(card, visit):
    card.add("A.JPG", needs=90, doubtful=True)
    image = tile(visit(), "A.JPG").locator("img")
    expect(image).to_have_js_property("naturalWidth", 400)
    with Corrections(card.config) as corrections:
        corrections.correct(card.folder / "A.JPG", 270)
    expect(image).to_have_js_property("naturalWidth", 300)
    expect(image).to_have_css("rotate", "0deg")


def test_on_a_phone_with_the_token(card, browser, start):
    card.add("A.JPG", needs=90, doubtful=True)
    link = urlsplit(start("--host", "0.0.0.0")[1])
    with browser.new_page(**PHONE) as page:
        page.goto(f"http://127.0.0.1:{link.port}/?{link.query}")
        assert "token" not in page.url
        tile(page, "A.JPG").get_by_label("Accept").tap()
        expect(page.locator(".tile")).to_have_attribute("data-state", "checked")
        assert page.evaluate("() => document.documentElement.scrollWidth") == 360
        page.get_by_label("View A.JPG").tap()
        page.locator("#viewer").get_by_role("button", name="Portraits").tap()
        expect(page.locator("#viewer .keywords")).to_have_text("portraits")
    assert card.on_disk("A.JPG") == (6, {"portraits"})


def test_names_and_keywords_stay_text(card, visit):
    name, keyword = "<img src=x onerror=alert(1)>.jpg", "<script>alert(2)</script>"
    xmp = make.packet(make.bag("dc:subject", keyword.replace("<", "&lt;")))
    card.add(name, needs=90, xmp=xmp, make="<h1>Maker")
    page = visit()
    tile(page, name).locator(".picture").click()
    expect(page.locator("#viewer h2")).to_have_text(name)
    expect(page.locator("#viewer .facts")).to_contain_text("<h1>Maker")
    expect(page.locator("#viewer .keywords li")).to_have_text([keyword, "water"])


def test_live_progress_and_a_card_that_is_out(card, daemon, visit):
    daemon.append(progress := Progress(kind="card", root=str(card.home / "HOLIDAY"), total=2))
    page = visit()
    expect(page.locator(".collection")).to_contain_text("Working, 0 of 2")
    card.add("A.JPG", needs=90), card.add("B.JPG", needs=90)
    progress.state, progress.done = "done", 2
    expect(page.locator(".collection")).to_contain_text("2 photos · safe to remove")
    expect(page.locator(".tile")).to_have_count(2)

    card.take_out("B.JPG")
    page.locator(".collection", has_text="TRIP").click()
    expect(page.locator("#notice")).to_contain_text("This card is not inserted")
    expect(page.locator(".tile .badge")).to_have_text("Card not inserted")
    expect(page.locator(".tile").get_by_label("Accept")).to_be_disabled()


def test_ten_thousand_photos_make_a_small_page(card, visit):
    photo = card.add("A.JPG", needs=90, doubtful=True)
    with Catalogue(card.config.state_dir) as catalogue, catalogue.durably():
        for number in range(1, 10_000):
            copy = catalogue.save(replace(photo, id=None, path=photo.path + b"%05d" % number))
            os.link(card.folder / "A.JPG", b"/" + copy.path)
    page = visit()
    expect(page.locator(".heading")).to_contain_text("10,000")
    page.keyboard.press("End")
    expect(page.locator(".tile.cursor")).to_contain_text("09999")
    expect(page.locator(".tile.cursor")).to_be_in_viewport()
    assert page.locator(".tile").count() < 60
    assert page.evaluate("() => performance.getEntriesByType('resource').length") < 200


def test_another_site_cannot_show_a_photo(card, browser, start):
    photo = card.add("A.JPG")
    picture = f"{start()[1]}photos/{photo.id}/{version_of(photo)}/thumbnail"
    (card.home / "index.html").write_text(f'<img src="{picture}">')
    handler = partial(SimpleHTTPRequestHandler, directory=card.home)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site, browser.new_page() as page:
        Thread(target=site.serve_forever, daemon=True).start()
        assert page.goto(picture).ok  # So the browser has it in its cache too.
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        site.shutdown()
        expect(page.locator("img")).to_have_js_property("complete", True)
        expect(page.locator("img")).to_have_js_property("naturalWidth", 0)


def test_the_sharpest_of_similar_photos_is_marked(card, visit):
    card.add("A.JPG", image=pebbles(blur=5)), card.add("B.JPG", image=pebbles())
    page = visit()
    page.get_by_role("link", name="Similar").click()
    expect(page.locator(".tile", has_text="Sharpest")).to_contain_text("B.JPG")


def test_a_slideshow_plays_the_albums_music(card, visit):
    for name in "A.JPG", "B.JPG", "C.JPG":
        card.add(name)
    for mood in MOODS:
        (card.config.music_dir / mood).mkdir(parents=True)
        with wave.open(str(card.config.music_dir / mood / f"{mood} tune.wav"), "wb") as tune:
            tune.setparams((1, 2, 8000, 0, "NONE", ""))
            tune.writeframes(bytes(16000 * 30))
    page = visit()
    page.get_by_role("link", name="Events").click()
    expect(page.locator(".heading h2")).to_have_text("2024-06-01 water")
    (card.folder / "B.JPG").unlink()
    page.locator(".heading").get_by_label("Slideshow").click()
    expect(page.locator("#slideshow .facts")).to_contain_text("tune")
    expect(page.locator("audio")).not_to_have_js_property("currentTime", 0)
    assert page.evaluate("() => document.fullscreenElement !== null")
    expect(page.locator(".slides img").last).to_have_attribute("alt", "C.JPG")

    page.keyboard.press("Space")
    expect(page.locator("audio")).to_have_js_property("paused", True)
    page.locator("#slideshow").get_by_label("Close").click()
    expect(page.locator("#slideshow")).to_be_hidden()
