import os
from pathlib import Path

import pytest

from dcmd.disk import volumes

MOUNTINFO = rb"""21 1 254:0 / / rw,noatime shared:1 - ext4 /dev/vda rw
40 21 8:1 / /media/EOS\040DIGITAL rw,nosuid shared:9 master:2 - vfat /dev/sda1 rw,utf8
41 21 8:17 / /media/b rw - exfat /dev/sdb1 rw
42 41 8:33 / /media/b rw - exfat /dev/sdc1 ro
43 21 8:1 /DCIM /srv/part rw - vfat /dev/sda1 rw
"""


@pytest.fixture(autouse=True)
def mounts(tmp_path, monkeypatch):
    (tmp_path / "mountinfo").write_bytes(MOUNTINFO)
    (tmp_path / "b8:1").write_text("S:disk/x\nE:ID_FS_UUID=1A2B-3C4D\nE:ID_FS_LABEL=EOS_DIGITAL\n")
    monkeypatch.setattr(volumes, "MOUNTINFO", tmp_path / "mountinfo")
    monkeypatch.setattr(volumes, "_UDEV_DATA", tmp_path)


def test_a_card_is_known_by_serial_and_label():
    card = volumes.volume_of(Path("/media/EOS DIGITAL/DCIM/a.jpg"))
    assert (card.key, card.base) == ("1A2B-3C4D/EOS_DIGITAL", Path("/media/EOS DIGITAL"))
    assert not card.read_only


def test_the_mount_on_top_counts():
    card = volumes.volume_of(Path("/media/b/a.jpg"))
    assert (card.device, card.read_only) == (os.makedev(8, 33), True)


@pytest.mark.parametrize("path", ["/home/a.jpg", "/media/bb/a.jpg", "/srv/part/a.jpg"])
def test_other_volumes_go_by_absolute_path(path):
    volume = volumes.volume_of(Path(path))
    assert (volume.key, volume.base) == ("", Path("/"))


def test_fstype_by_device():
    found = [volumes.fstype_of(os.makedev(8, minor)) for minor in (1, 17, 3)]
    assert found == ["vfat", "exfat", ""]
