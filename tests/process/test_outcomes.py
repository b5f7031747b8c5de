"""What dcmd reports is what is on the disk, whatever fails and whenever."""

import errno
import shutil

import pytest

from dcmd.base.errors import CatalogueError
from dcmd.catalogue.database import Catalogue
from dcmd.disk.safewrite import SafeWriter
from dcmd.process.pipeline import Pipeline
from tests import needs
from tests.process.scenes import shoot, shown


def failing_from(monkeypatch, owner, name, call, error):
    real, calls = getattr(owner, name), []

    def method(*arguments, **options):
        calls.append(arguments)
        if len(calls) >= call:
            raise error
        return real(*arguments, **options)

    monkeypatch.setattr(owner, name, method)


@pytest.mark.parametrize("call", range(1, 5))
def test_a_full_state_disk_never_leads_to_a_second_turn(card, person, monkeypatch, call):
    photo = shoot(card / "a.jpg")
    original = photo.read_bytes()
    with monkeypatch.context() as patch:
        failing_from(patch, Catalogue, "save", call, CatalogueError("full", errno.ENOSPC))
        outcome = person.correct(photo, 90)
    assert (outcome.status, shown(photo)[0]) in (("failed", 1), ("changed", 6))
    person.undo(photo)
    assert photo.read_bytes() == original


@needs.program("jpegtran")
def test_pixels_that_find_no_room_are_still_reported_as_turned(run, card, monkeypatch):
    photo = shoot(card / "a.jpg", 90, orientation=1)
    with monkeypatch.context() as patch:
        failing_from(patch, SafeWriter, "rewrite", 2, OSError(errno.ENOSPC, "No space left"))
        outcome = run(photo, rotate="pixels")
    assert (outcome.status, outcome.turn, shown(photo)[0]) == ("changed", 90, 6)
    assert "No space left" in outcome.reason
    assert (run(photo, rotate="pixels").turn, shown(photo)[0]) == (0, 1)


def test_nothing_is_edited_once_the_state_directory_has_gone(config, engine, card):
    photo = shoot(card / "a.jpg", 90)
    with Pipeline(config) as pipeline:
        shutil.rmtree(config.state_dir)
        assert pipeline.process(photo).status == "failed"
    assert shown(photo) == (1, ())


def test_a_file_that_replaces_one_just_written_is_a_new_photo(run, card, monkeypatch, tmp_path):
    photo, other = shoot(card / "a.jpg", 90), shoot(tmp_path / "b.jpg", 270, seed=1)
    rewrite = SafeWriter.rewrite

    def rewrite_and_replace(*arguments, **options):
        written = rewrite(*arguments, **options)
        other.replace(photo)
        return written

    with monkeypatch.context() as patch:
        patch.setattr(SafeWriter, "rewrite", rewrite_and_replace)
        run(photo)
    assert run(photo).turn == 270


def test_a_fault_in_dcmd_keeps_its_traceback(run, card, engine, caplog):
    engine.meanwhile = lambda: 1 / 0
    assert run(shoot(card / "a.jpg")).status == "failed"
    assert "Traceback" in caplog.text
