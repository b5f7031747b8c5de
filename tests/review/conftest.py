"""A card that the real pipeline has dealt with, judged by a stand-in for the trained models."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

import msgspec
import numpy as np
import pytest

from dcmd.base.images import TURNS, turned
from dcmd.catalogue.database import Catalogue
from dcmd.config import Config
from dcmd.daemon.status import Status, address
from dcmd.process.pipeline import Pipeline
from dcmd.review.access import Access
from dcmd.review.app import create_app
from dcmd.review.backend import Backend
from dcmd.vision.evidence import CATEGORIES, Evidence, softmax
from tests.formats.jpeg import make


class SkyEngine:
    """Up is where the picture is brightest, and every photo shows water."""

    model, vocabulary = "sky", CATEGORIES

    def looks(self, image):
        tops = np.array([turned(image, turn)[:20].mean() for turn in TURNS])
        categories = {name: 0.96 if name == "water" else 0.01 for name in CATEGORIES}
        yield Evidence(softmax(tops / 4), categories, saw_all_turns=True)


class Card:
    def __init__(self, home):
        self.home = home
        self.folder = home / "HOLIDAY/DCIM/100TEST"
        self.folder.mkdir(parents=True)
        self.config = Config(state_dir=home / "state", music_dir=home / "music")
        self.originals = {}

    def add(self, name, needs=0, doubtful=False, image=None, **traits):
        """A photo that `needs` a turn gets it, unless it is to be `doubtful`."""
        number = len(self.originals)
        if image is None:
            image = make.picture(*((300, 400) if needs else (400, 300)), seed=number) // 2
            image[:60] = 250
        taken = datetime(2024, 6, 1, 10) + timedelta(minutes=number)
        traits = {"orientation": 1, "thumbnail": True, "taken": taken} | traits
        self.originals[name] = make.camera_jpeg(turned(image, -needs), **traits)
        (self.folder / name).write_bytes(self.originals[name])
        caution = "always-ask" if doubtful else "normal"
        with Pipeline(msgspec.structs.replace(self.config, caution=caution)) as pipeline:
            pipeline.process(self.folder / name)
        return self.record(name)

    def record(self, name):
        with Catalogue(self.config.state_dir) as catalogue:
            ending = os.fsencode(f"/{name}")
            return next(
                photo for photo in catalogue.photos(range(99)) if photo.path.endswith(ending)
            )

    def edit_record(self, name, **fields):
        with Catalogue(self.config.state_dir) as catalogue:
            return catalogue.save(replace(self.record(name), **fields))

    def take_out(self, name):
        """Make it a photo of a card that is not inserted."""
        return self.edit_record(name, volume="0000-DC3D/TRIP", path=f"DCIM/{name}".encode())

    def on_disk(self, name):
        """The orientation and keywords, as Pillow reads them."""
        from PIL import Image

        with Image.open(self.folder / name) as image:
            xmp = image.info.get("xmp", b"").decode()
            return image.getexif()[0x112], {word for word in CATEGORIES if f">{word}<" in xmp}


@pytest.fixture
def card(tmp_path, monkeypatch):
    monkeypatch.setattr("dcmd.process.judge.load_engine", lambda *_: SkyEngine())
    return Card(tmp_path)


@pytest.fixture
def backend(card):
    with Backend(card.config) as backend:
        yield backend


@pytest.fixture
def client(backend):
    return create_app(backend, Access("127.0.0.1", None)).test_client()


@pytest.fixture
def daemon(card):
    """A list of Progress, which the status socket reports."""
    sources = []

    def answer():
        with suppress(OSError):
            while True:
                with listener.accept()[0] as connection:
                    connection.sendall(msgspec.json.encode(Status(1, sources)))

    card.config.state_dir.mkdir(exist_ok=True)
    with socket.socket(socket.AF_UNIX) as listener, address(card.config.state_dir) as path:
        listener.bind(path)
        listener.listen()
        threading.Thread(target=answer, daemon=True).start()
        yield sources
        listener.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def start(card):
    """Start `dcmd review`, and return the process and the first link that it prints."""
    settings = card.home / "dcmd.yaml"
    settings.write_text(json.dumps({"state_dir": "state", "music_dir": "music"}))
    processes = []

    def start(*options):
        command = [sys.executable, "-m", "dcmd", "review", "--config", settings, "--port", "0"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        processes.append(process := subprocess.Popen([*command, *options], **pipes))
        return process, process.stdout.readline().removeprefix("Open ").strip()

    yield start
    for process in processes:
        if process.returncode is None:
            process.terminate()
            assert process.communicate()[1] == ""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    playwright.expect.set_options(timeout=60_000)
    with playwright.sync_playwright() as driver:
        flags = ["--disable-gpu", "--disable-quic"]
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def visit(browser, start):
    """Open the page. A script error or a breach of the page's policy fails the test."""
    pages, errors = [], []

    def visit(*options, **screen):
        pages.append(page := browser.new_page(**screen))
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Policy" in line.text and errors.append(line.text))
        page.goto(start(*options)[1])
        return page

    yield visit
    for page in pages:
        page.context.close()
    assert not errors
