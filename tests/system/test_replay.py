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
ABSENT = "absent"
PYTHON = "/usr/lib/dcmd/bin/python"


class Scenario:
    """Files, what is done to them, and the versions that each may have on the way.

    `half_way` has further versions, which recovery must put right.
    """

    def __init__(self, files, steps, half_way):
        self.steps, self.first, self.half_way = steps, in_folder(files), in_folder(half_way)
        now = dict(files)
        whole = {name: {data} for name, data in files.items()}
        for action, name, *details in steps:
            if action == "rewrite":
                now[name] = apply(now[name], [Splice(*fields) for fields in details[0]])
            else:
                now[name] = details[0] if action == "create" else ABSENT
            whole.setdefault(name, {ABSENT}).add(now[name])
        self.whole = in_folder(whole)
        self.last = in_folder({name: data for name, data in now.items() if data != ABSENT})

    def lost_files(self, image, is_recovered=False):
        """Name the files whose own name does not open a version that they may have."""
        found = {}
        for file in read_card(image):
            found.setdefault(file.path, set()).add(file.data)
        half_way = {} if is_recovered else self.half_way
        return [
            path
            for path, whole in self.whole.items()
            if not found.get(path, {ABSENT}) <= whole | half_way.get(path, set())
        ]

    def needs_recovery(self, image):
        # fsck.vfat saves clusters that were taken but not yet named in FSCK0000.REC at the top.
        paths = [file.path for file in read_card(image) if "/" in file.path]
        has_debris = len(paths) > len(self.whole.keys() & paths)
        return has_debris or bool(self.lost_files(image, is_recovered=True))


def in_folder(by_name):
    return {f"{FOLDER}/{name}": value for name, value in by_name.items()}


def apply(data, splices):
    return b"".join(spliced(io.BytesIO(data), splices))


def splice(data, offset, old_length, new_length):
    return Splice(offset, data[offset : offset + old_length], b"\xaa" * new_length)


def rewriting(name, splices, backwards=False):
    return "rewrite", name, [tuple(splice) for splice in splices], backwards


def photo_edits():
    """17 files of three entries each put an exFAT entry set at every alignment within a sector."""
    names = [f"IMG_{number:04}.JPG" for number in range(17)] + ["Über den Wolken, am Morgen.jpeg"]
    files = {name: random.Random(name).randbytes(70_000) for name in names}
    edits = {name: [splice(data, 600, 10, 2000)] for name, data in files.items()}
    edits[names[0]] = [splice(files[names[0]], 30, 2, 2)]
    edits[names[1]] = [splice(files[names[1]], 4, 2, 2), splice(files[names[1]], 41_000, 900, 900)]
    edits[names[2]] = [splice(files[names[2]], 4000, 900, 900)]
    edits[names[3]] = [splice(files[names[3]], 600, 10, 40_000)]
    steps = [rewriting(name, edits[name]) for name in reversed(names)]
    steps += [rewriting(name, inverse(edits[name]), backwards=True) for name in names[:5]]
    half_way = {names[1]: {apply(files[names[1]], edits[names[1]][1:])}}
    return Scenario(files | {"IMG_0001.CR2": random.Random(1).randbytes(50_000)}, steps, half_way)


def sidecar_edits():
    """Enough new names that their entries cross a sector, and some that take a removed one's."""
    old, new = ["IMG_0000.xmp", "IMG_0001.JPG.xmp"], [f"IMG_000{n}.CR2.xmp" for n in range(2, 6)]
    new.append("Über den Wolken, am Morgen.xmp")
    data = {name: random.Random(name).randbytes(3000) for name in ["IMG_0001.JPG", *old, *new]}
    steps = [("create", name, data[name]) for name in new[:3]]
    steps += [rewriting(old[0], [splice(data[old[0]], 700, 1, 1)])]
    steps += [rewriting(name, [splice(data[name], 900, 0, 200)]) for name in (old[1], new[0])]
    steps += [("remove", name) for name in new[:2]]
    steps += [("create", name, data[name]) for name in new[3:]]
    files = {name: data[name] for name in data if name not in new}
    return Scenario(files, steps, {name: {b""} for name in new})


def record(guest, fstype, scenario, action):
    """Edit a card in the guest, and return its image from before, and the log of the writes."""
    guest.run("systemctl stop dcmd udisks2")
    card, log = make_card(guest, "card", fstype, scenario.first), guest.folder / "writes.log"
    before = copy_sparse(card, guest.folder / "state.img")
    (guest.share / "edits.pickle").write_bytes(pickle.dumps(scenario.steps))
    script = guest.put(Path(__file__).with_name("edits.py"))
    reader = guest.plug(card, log=log)
    guest.wait_until("test -d /media/sda1/DCIM")
    guest.run(f"{PYTHON} {script} {action} /media/sda1/{FOLDER}; umount /media/sda1")
    guest.yank(reader)
    return before, log


def check_every_state(guest, image, log, scenario):
    """Check the card after each write, then after fsck, and both after recovery."""
    to_recover = {}
    for number in replay(log, image):
        owners = Counter(cluster for file in read_card(image) for cluster in file.clusters)
        assert max(owners.values()) == 1, f"files share clusters after write {number}"
        assert all(file.data is not None for file in read_card(image)), f"write {number}"
        repaired = copy_sparse(image, guest.folder / "repaired.img")
        fsck(repaired, repair=True)
        for stage, state in ("raw", image), ("fsck", repaired):
            assert not scenario.lost_files(state), f"write {number}, {stage}"
            files = tuple((f.path, hash(f.data)) for f in read_card(state) if "/" in f.path)
            if files not in to_recover and scenario.needs_recovery(state):
                to_recover[files] = copy_sparse(state, guest.share / f"{number}-{stage}.img")
    assert not fsck(image)
    assert to_recover

    guest.run("systemctl stop systemd-udevd{-control.socket,-kernel.socket,.service}")  # For speed.
    script = guest.put(Path(__file__).with_name("edits.py"))
    images = " ".join(f"/share/{state.name}" for state in to_recover.values())
    print(guest.run(f"{PYTHON} {script} recover {images}"))
    for state in to_recover.values():
        assert not scenario.needs_recovery(state), state.name
    assert "error" not in guest.run("dmesg | grep -i fat-fs", check=False).lower()
    print(f"{number + 1} log entries, {len(to_recover)} different states to recover from")


@pytest.mark.parametrize("fstype", ["vfat", "exfat"])
@pytest.mark.parametrize("edits", [photo_edits, sidecar_edits])
def test_no_block_write_loses_a_file(guest, fstype, edits):
    scenario = edits()
    image, log = record(guest, fstype, scenario, "edit")
    check_every_state(guest, image, log, scenario)
    assert contents(image) == scenario.last


@pytest.mark.parametrize("fstype", ["vfat", "exfat"])
def test_the_same_check_fails_for_temp_and_rename(guest, fstype):
    scenario = photo_edits()
    image, log = record(guest, fstype, scenario, "naive")
    losses = [number for number in replay(log, image) if scenario.lost_files(image)]
    print(f"{len(losses)} states lose a photo")
    assert losses
    assert contents(image) == scenario.last
