"""Plugging in cards, good and bad."""

import json
import re

from tests.system.cards import add_partition, contents, fsck, make_card, partition_of, put_back
from tests.system.photos import as_png, enlarged, numbered, tags
from tests.system.service import (
    configure,
    journal,
    pull,
    unit_property,
    wait_for_status,
    wait_until_safe,
)

FIRST = "DCIM/100TEST/IMG_0000.JPG"


def test_camera_files_on_a_vfat_and_an_exfat_card_at_once(guest, shared, sideways, tmp_path):
    camera = sorted(p for p in (shared / "camera").iterdir() if p.suffix.lower() == ".jpg")
    camera = camera[::3]  # Each takes seconds under emulation. intact.py checks them all.
    originals, images = {}, {}
    for half, fstype in enumerate(["vfat", "exfat"]):
        files = numbered([sideways[half], *(path.read_bytes() for path in camera[half::2])])
        files |= {"Backup/IMG_0000.JPG": sideways[2], "DCIM/100TEST/MVI_0001.MOV": b"video"}
        originals[fstype] = files
        images[fstype] = make_card(guest, fstype, fstype, files, label=fstype.upper())
    readers = [guest.plug(image) for image in images.values()]
    wait_until_safe(guest, "VFAT")
    wait_until_safe(guest, "EXFAT")

    assert "safe to remove" in guest.run("systemctl status --full dcmd")
    status = json.loads(guest.run("dcmd status --json"))
    assert status["idle"]
    assert [(card["safe_to_remove"], card["failed"]) for card in status["sources"]] == [
        (True, 0)
    ] * 2
    assert sum(card["done"] for card in status["sources"]) == len(camera) + 2
    announced = journal(guest, "DCMD_SAFE_TO_REMOVE=1")
    assert sorted(entry["DCMD_LABEL"] for entry in announced) == ["EXFAT", "VFAT"]

    # What has reached the card by now is all that a user who pulls it gets.
    pulled = {name: contents(image) for name, image in images.items()}
    guest.run("umount /media/sda1 /media/sdb1")
    for fstype, image in images.items():
        old, new = originals[fstype], contents(image)
        assert new == pulled[fstype]
        assert not fsck(image)
        assert new.keys() == old.keys()
        changed = {path: data for path, data in new.items() if data != old[path]}
        assert all(path.startswith("DCIM/") and path.endswith(".JPG") for path in changed)
        found = tags(changed, tmp_path / fstype)
        assert found[FIRST]["Orientation"] == 6
        assert sum("HierarchicalSubject" in tag for tag in found.values()) >= 3

    # The same cards again cost a listing. Undo works beside the daemon, with its catalogue.
    guest.yank(readers[0])
    pull(guest, readers[1])
    changes = len(journal(guest, "DCMD_STATUS=changed"))
    doubts = len(journal(guest, "DCMD_STATUS=unchanged"))
    for image in reversed(images.values()):
        guest.plug(image)
    wait_until_safe(guest, "VFAT")
    assert "changed" not in wait_until_safe(guest, "EXFAT")
    assert len(journal(guest, "DCMD_STATUS=changed")) == changes
    assert len(journal(guest, "DCMD_STATUS=unchanged")) == doubts
    guest.run("dcmd undo /media/*/DCIM; systemctl reload dcmd")
    guest.wait_until("journalctl -t dcmd | grep -q reloaded")
    wait_until_safe(guest, "VFAT")
    wait_until_safe(guest, "EXFAT")
    assert {name: contents(image) for name, image in images.items()} == originals
    assert unit_property(guest, "NRestarts") == "0"


def test_cards_that_came_first_by_our_rule_and_by_udisks(guest, sideways, tmp_path):
    guest.run("systemctl stop dcmd")
    ours = make_card(guest, "ours", "exfat", numbered(sideways[:1]), label="OURS")
    theirs = make_card(guest, "theirs", "vfat", numbered(sideways[1:2]), label="MY CARD")
    guest.plug(ours)
    guest.wait_until("test -d /media/sda1/DCIM")
    guest.run("systemctl mask --runtime dcmd-mount@sdb1.service")
    guest.plug(theirs)
    guest.run("""
        printf '[defaults]\nvfat_defaults=uid=1000,gid=1000,utf8=1,flush\n' > /tmp/options
        echo vfat_allow=uid=1000,gid=1000,utf8,flush >> /tmp/options
        mv /tmp/options /etc/udisks2/mount_options.conf""")
    guest.wait_until("udisksctl mount -b /dev/sdb1")
    assert guest.run("stat -c %U '/media/root/MY CARD/DCIM'") == "anna\n"
    guest.run("systemctl start dcmd")
    wait_until_safe(guest, "OURS")
    # A desktop's mount is the desktop's to unmount.
    assert "done, 1 photo, 1 changed; still writable" in wait_for_status(guest, "MY.CARD[^|]*done")
    guest.run("touch '/media/root/MY CARD/mine'")
    assert not journal(guest, "DCMD_SAFE_TO_REMOVE=1 DCMD_LABEL=MY_CARD")
    guest.run("umount /media/sda1; udisksctl unmount -b /dev/sdb1")
    for image in ours, theirs:
        assert tags(contents(image), tmp_path / image.stem)[FIRST]["Orientation"] == 6
        assert not fsck(image)


def test_a_locked_card_is_reported_and_left_whole(guest, upright):
    image = make_card(guest, "card", "vfat", numbered(upright[:2]))
    guest.plug(image, locked=True)
    assert "locked or read-only" in wait_until_safe(guest)
    assert contents(image) == numbered(upright[:2])


def test_a_full_card_and_a_protected_photo_are_left_whole(guest, upright):
    files = numbered([upright[0] + bytes(200_000), upright[1]])
    fill = "chmod a-w DCIM/*/IMG_0001.JPG; fallocate -l $(($(df -B1 --output=avail . | tail -1)"
    image = make_card(guest, "card", "vfat", files, megabytes=40, then=f"{fill} - 65536)) FULL")
    guest.plug(image)
    assert "1 skipped, 1 failed; it is full" in wait_until_safe(guest)
    assert "write-protected" in journal(guest, "DCMD_STATUS=skipped")[0]["DCMD_REASON"]
    guest.run("umount /media/sda1")
    assert {path: data for path, data in contents(image).items() if path != "FULL"} == files
    assert not fsck(image)


def test_a_full_or_deleted_state_directory_changes_no_photo_beyond_undo(guest, upright):
    files = numbered(upright[:3])
    image = make_card(guest, "card", "exfat", files)
    guest.run("""
        systemctl stop dcmd
        truncate -s 8M /var/tmp/small; mkfs.ext4 -q -m 0 /var/tmp/small
        mount -o loop /var/tmp/small /var/lib/dcmd
        systemctl start dcmd
        cat /dev/zero > /var/lib/dcmd/filler || true""")
    guest.plug(image)
    assert "safe to remove" not in wait_for_status(guest, "CARD[^|]*: 3 failed.*will try again")
    assert contents(image) == files
    guest.run("rm /var/lib/dcmd/filler")
    assert "3 changed" in wait_until_safe(guest)
    assert unit_property(guest, "NRestarts") == "0"

    guest.run("dcmd undo /media/sda1; rm -rf /var/lib/dcmd/*")
    guest.wait_until("systemctl show -p NRestarts dcmd | grep -q =1")
    wait_for_status(guest, "3 changed; safe to remove")
    guest.run("dcmd undo /media/sda1")
    assert contents(image) == files


def test_an_io_error_stops_the_card_and_not_the_daemon(guest, upright):
    files = numbered(upright[:6])
    failing = make_card(guest, "failing", "exfat", files, label="BAD")
    good = make_card(guest, "good", "vfat", files, label="GOOD")
    guest.plug(failing, writes_fail=True)
    assert "Input/output error" in wait_until_safe(guest, "BAD")
    assert len(journal(guest, "DCMD_STATUS=failed")) < len(files)
    assert contents(failing) == files
    guest.plug(good)
    assert "6 changed" in wait_until_safe(guest, "GOOD")
    assert unit_property(guest, "NRestarts") == "0"


def test_a_backup_disk_and_a_boot_disk_are_left_alone(guest, upright):
    files = numbered(upright[:1], "Holidays")
    backup = make_card(guest, "backup", "exfat", files)
    reader = guest.plug(backup)
    assert "safe to remove" not in wait_for_status(guest, "no folder DCIM")
    pull(guest, reader)
    assert contents(backup) == files

    # Like a Raspberry Pi's SD card: a FAT partition, and another that the system is using.
    boot = make_card(guest, "boot", "vfat", numbered(upright[:1]))
    add_partition(boot, megabytes=8)
    guest.run("systemctl mask --runtime dcmd-mount@sda1.service")
    guest.plug(boot)
    guest.wait_until("test -b /dev/sda2")
    guest.run("""
        mkfs.ext4 -q /dev/sda2; mount /dev/sda2 /mnt; udevadm settle
        systemctl unmask --runtime dcmd-mount@sda1.service
        udevadm trigger --action=add /dev/sda1""")
    guest.wait_until("journalctl -u dcmd-mount@sda1 | grep -q 'its disk is in other use'")
    assert "sda1" not in guest.run("cat /proc/mounts")


def test_unmount_and_hook_for_a_card_without_a_partition_table(guest, upright):
    image = make_card(guest, "card", "vfat", numbered(upright[:2]))
    bare = guest.share / "bare.img"
    script = 'echo "$DCMD_STATE $DCMD_SAFE_TO_REMOVE $DCMD_CHANGED" >> /var/lib/dcmd/calls'
    configure(guest, {"cards": {"unmount": True}, "hook": ["sh", "-c", script]})
    guest.run("systemctl reload dcmd")
    guest.wait_until("journalctl -t dcmd | grep -q reloaded")
    guest.plug(partition_of(image).rename(bare))
    assert "(/media/sda): unmounted, 2 photos, 2 changed" in wait_until_safe(guest)
    assert "/media/" not in guest.run("cat /proc/mounts")
    guest.wait_until("grep -q unmounted /var/lib/dcmd/calls")
    assert guest.run("cat /var/lib/dcmd/calls") == "working 0 0\nunmounted 1 2\n"
    put_back(bare, image)
    assert not fsck(image)


def assert_nobody_was_killed(guest):
    print(guest.run("grep VmHWM /proc/$(systemctl show --value -p MainPID dcmd)/status"))
    assert "oom_kill 0" in guest.run("cat /sys/fs/cgroup/system.slice/dcmd.service/memory.events")
    assert "oom_kill 0" in guest.run("cat /proc/vmstat")
    assert unit_property(guest, "NRestarts") == "0"


def test_a_card_of_mixed_formats_is_done_and_undone(guest, shared, sideways):
    """Both of the iPhones' files have 12 megapixels."""
    names = "iphone_7.heic", "IMG_2927.HEIC", "canon_eos_6d.dng", "Epson_PerfectionV800.tiff"
    files = {name: (shared / "formats" / name).read_bytes() for name in names}
    files |= {"PAIR.JPG": sideways[0], "PAIR.DNG": files["canon_eos_6d.dng"], "CLIP.MOV": b"video"}
    files["SCAN.PNG"] = as_png(sideways[1])
    files = {f"DCIM/100TEST/{name}": data for name, data in files.items()}
    image = make_card(guest, "card", "exfat", files)
    guest.plug(image)
    status = wait_until_safe(guest)
    assert re.search(r"done, 6 photos, \d changed(, \d to review)?; not handled: 1 video", status)
    assert_nobody_was_killed(guest)
    found = contents(image)
    assert found["DCIM/100TEST/PAIR.JPG"] != sideways[0]
    assert any(re.search(r"/PAIR.*\.xmp", path) for path in found)
    assert not fsck(image)
    guest.run("systemctl stop dcmd; dcmd undo /media/sda1")
    assert contents(image) == files


def test_the_largest_photos_get_nobody_killed(guest, sideways):
    photos = [
        enlarged(sideways[0], 8660, 5774),
        enlarged(sideways[0], 8660, 5774, progressive=True),
        enlarged(sideways[0], 5472, 3648, progressive=True),
        sideways[1],
    ]
    image = make_card(guest, "card", "exfat", numbered(photos))
    guest.plug(image)
    assert "failed" not in wait_until_safe(guest)
    assert_nobody_was_killed(guest)
    outcomes = [entry for entry in journal(guest) if "DCMD_PATH" in entry]
    assert len(outcomes) == len(photos)
    assert outcomes[1]["DCMD_STATUS"] == "changed" or "memory" in outcomes[1]["DCMD_REASON"]
    assert [outcomes[index]["DCMD_TURN"] for index in (0, 2, 3)] == ["90"] * 3
