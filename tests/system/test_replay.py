"""Every state that a card passes through while it is edited, before and after fsck."""

import io
import pickle
import random
from collections import Counter
from pathlib import Path

import pytest

from dcmd.base.splice import Splice, inverse, spliced
from tests.system.cards import contents, fsck, make_card, read_card, replay
from tests.system.guest import copy_sparse

FOLDER = "DCIM/100CANON"
PYTHON = "/opt/dcmd/bin/python"


def apply(data, splices):
    return b"".join(spliced(io.BytesIO(data), splices))


def splice(data, offset, old_length, new_length):
    return Splice(offset, data[offset : offset + old_length], b"\xaa" * new_length)


def make_edits():
    """Return the files, the edits with their undos, and the versions that each file may have.

    17 files of three entries each put an exFAT entry set at every alignment within a sector.
    """
    names = [f"IMG_{number:04}.JPG" for number in range(17)] + ["Über den Wolken, am Morgen.jpeg"]
    files = {name: random.Random(name).randbytes(70_000) for name in names}
    edits = {name: [splice(data, 600, 10, 2000)] for name, data in files.items()}
    edits[names[0]] = [splice(files[names[0]], 30, 2, 2)]
    edits[names[1]] = [splice(files[names[1]], 4, 2, 2), splice(files[names[1]], 41_000, 900, 900)]
    edits[names[2]] = [splice(files[names[2]], 4000, 900, 900)]
    edits[names[3]] = [splice(files[names[3]], 600, 10, 40_000)]
    steps = [(name, edits[name], False) for name in reversed(names)]
    steps += [(name, inverse(edits[name]), True) for name in names[:5]]
    whole = {f"{FOLDER}/{n}": {files[n], apply(files[n], edits[n])} for n in names}
    files = {f"{FOLDER}/{name}": data for name, data in files.items()}
    files[f"{FOLDER}/IMG_0001.CR2"] = random.Random(1).randbytes(50_000)
    whole[f"{FOLDER}/IMG_0001.CR2"] = {files[f"{FOLDER}/IMG_0001.CR2"]}
    half_way = {apply(files[f"{FOLDER}/{names[1]}"], edits[names[1]][1:])}
    return files, steps, whole, half_way


def record(guest, fstype, files, steps, action):
    """Edit a card in the guest, and return its image from before, and the log of the writes."""
    guest.run("systemctl stop dcmd udisks2")
    card, log = make_card(guest, "card", fstype, files), guest.folder / "writes.log"
    before = copy_sparse(card, guest.folder / "state.img")
    plain = [(name, [tuple(s) for s in splices], backwards) for name, splices, backwards in steps]
    (guest.share / "edits.pickle").write_bytes(pickle.dumps(plain))
    script = guest.put(Path(__file__).with_name("edits.py"))
    reader = guest.plug(card, log=log)
    guest.wait_until("test -d /media/sda1/DCIM")
    guest.run(f"{PYTHON} {script} {action} /media/sda1/{FOLDER}; umount /media/sda1")
    guest.yank(reader)
    return before, log


def lost_photos(image, whole, half_way=frozenset()):
    """Name the files whose own name does not open a whole version."""
    found = {}
    for file in read_card(image):
        found.setdefault(file.path, set()).add(file.data)
    return [path for path in whole if not found.get(path, {None}) <= whole[path] | half_way]


def check_every_state(guest, image, log, whole, half_way):
    """Check the card after each write, then after fsck, and both after recovery."""
    to_recover = {}
    for number in replay(log, image):
        owners = Counter(cluster for file in read_card(image) for cluster in file.clusters)
        assert max(owners.values()) == 1, f"files share clusters after write {number}"
        assert all(file.data is not None for file in read_card(image)), f"write {number}"
        repaired = copy_sparse(image, guest.folder / "repaired.img")
        fsck(repaired, repair=True)
        for stage, state in ("raw", image), ("fsck", repaired):
            assert not lost_photos(state, whole, half_way), f"write {number}, {stage}"
            files = tuple((f.path, hash(f.data)) for f in read_card(state) if "/" in f.path)
            if len(files) > len(whole) and files not in to_recover:
                to_recover[files] = copy_sparse(state, guest.share / f"{number}-{stage}.img")
    assert not fsck(image)
    assert to_recover

    guest.run("systemctl stop systemd-udevd{-control.socket,-kernel.socket,.service}")  # For speed.
    script = guest.put(Path(__file__).with_name("edits.py"))
    images = " ".join(f"/share/{state.name}" for state in to_recover.values())
    print(guest.run(f"{PYTHON} {script} recover {images}"))
    for state in to_recover.values():
        assert not lost_photos(state, whole), state.name
        # fsck.vfat saves clusters that were taken but not yet named in FSCK0000.REC at the top.
        assert {path for path in contents(state) if "/" in path} == set(whole), state.name
    assert "error" not in guest.run("dmesg | grep -i fat-fs", check=False).lower()
    print(f"{number + 1} log entries, {len(to_recover)} different states to recover from")


@pytest.mark.parametrize("fstype", ["vfat", "exfat"])
def test_no_block_write_loses_a_photo(guest, fstype):
    files, steps, whole, half_way = make_edits()
    image, log = record(guest, fstype, files, steps, "edit")
    check_every_state(guest, image, log, whole, half_way)
    edited = {path for path, data in contents(image).items() if data != files[path]}
    assert len(edited) == 13  # 18 edits, 5 undos


@pytest.mark.parametrize("fstype", ["vfat", "exfat"])
def test_the_same_check_fails_for_temp_and_rename(guest, fstype):
    files, steps, whole, half_way = make_edits()
    image, log = record(guest, fstype, files, steps, "naive")
    losses = [number for number in replay(log, image) if lost_photos(image, whole, half_way)]
    print(f"{len(losses)} states lose a photo")
    assert losses
    assert not lost_photos(image, whole)
