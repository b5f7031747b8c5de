import errno
import os
import shutil

import pytest

from dcmd.albums.export import Exporter


def write(folder, *names, text=""):
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / name).write_bytes(os.fsencode(text or name))
    return folder / names[0]


def export(photo, out):
    return [copy.status for copy in Exporter().export(photo, out)]


def contents(folder):
    return {path.name: os.fsdecode(path.read_bytes()) for path in folder.iterdir()}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_raw_and_sidecars_go_with_their_jpeg_and_no_other(card, out):
    family = ["IMG_1.JPG", "IMG_1.CR3", "img_1.cr3.xmp", "IMG_1.JPG.xmp"]
    photo = write(card, *family, "IMG_10.CR3", "IMG_1.edit.jpg", "IMG_1.edit.xmp", "._IMG_1.JPG")
    assert export(photo, out) == ["copied"] * 4
    assert contents(out) == {name: name for name in family}


def test_a_copy_keeps_its_time_and_its_privacy(card, out):
    photo = write(card, os.fsdecode(b"\xe9t\xe9.jpg"))
    photo.chmod(0o600)
    os.utime(photo, (1e9, 1e9))
    export(photo, out)
    stat = (out / photo.name).stat()
    assert (stat.st_mtime, stat.st_mode & 0o777) == (1e9, 0o600)


def test_a_taken_name_renames_the_whole_family_and_only_once(card, out):
    photo = write(card, "a.jpg", "a.nef", "a.nef.xmp")
    write(out, "a.nef", text="someone else's")
    assert export(photo, out) == ["copied"] * 3
    assert export(photo, out) == ["present"] * 3
    assert contents(out) == {
        "a.nef": "someone else's",
        "a-2.jpg": "a.jpg",
        "a-2.nef": "a.nef",
        "a-2.nef.xmp": "a.nef.xmp",
    }


def test_a_link_to_the_card_is_no_copy(card, out):
    photo = write(card, "a.jpg")
    out.mkdir()
    (out / "a.jpg").symlink_to(photo)
    assert export(photo, out) == ["copied"]
    assert not (out / "a-2.jpg").is_symlink()


def full_disk(source, target):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def failing_disk(source, target):
    target.write(source.read().swapcase())


@pytest.mark.parametrize(("disk", "reason"), [(full_disk, "No space"), (failing_disk, "differs")])
def test_a_bad_copy_is_reported_and_leaves_nothing(card, out, monkeypatch, disk, reason):
    monkeypatch.setattr(shutil, "copyfileobj", disk)
    [copy] = Exporter().export(write(card, "a.jpg"), out)
    assert copy.status == "failed"
    assert reason in copy.reason
    assert contents(out) == {}


def test_a_file_that_appears_meanwhile_is_not_replaced(card, out, monkeypatch):
    def race(source, target):
        target.write(source.read())
        write(out, "a.jpg", text="newcomer")

    monkeypatch.setattr(shutil, "copyfileobj", race)
    assert export(write(card, "a.jpg"), out) == ["failed"]
    assert contents(out) == {"a.jpg": "newcomer"}
