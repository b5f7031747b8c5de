"""Card images: making them, reading them without a mount, fsck, and replaying their write logs."""

import mmap
import os
import shutil
import struct
import subprocess
from contextlib import suppress
from dataclasses import dataclass

_FLUSH, _DISCARD = 1, 4
START = 1 << 20
"""Where the partition begins, as on a card that a camera formatted."""


def make_card(guest, name, fstype, files, label="CARD", megabytes=300, then=""):
    """Format an image and have the guest's kernel copy `files` (path: bytes) to it, in order."""
    image, staging = guest.share / f"{name}.img", guest.share / f"{name}.files"
    with image.open("wb") as file:
        file.truncate(megabytes << 20)
    table = f"{START // 512},,{'c' if fstype == 'vfat' else '7'}"
    subprocess.run(["sfdisk", "--quiet", image], input=table.encode(), check=True)
    partition = partition_of(image)
    options = ["-F", "32", "-n"] if fstype == "vfat" else ["-c", "32K", "-L"]
    subprocess.run([f"mkfs.{fstype}", *options, label, partition], check=True, capture_output=True)
    put_back(partition, image)
    for path, data in files.items():
        (staging / path).parent.mkdir(parents=True, exist_ok=True)
        (staging / path).write_bytes(data)
    (guest.share / "list").write_text("\0".join(files))
    guest.run(f"""
        mount -o loop,offset={START} /share/{image.name} /mnt
        tar -C /share/{staging.name} --null -T /share/list -c --mtime=2020-02-02 |
            tar -C /mnt -x --no-same-owner --no-same-permissions
        (cd /mnt; {then or ":"})
        umount /mnt""")
    shutil.rmtree(staging)
    return image


def add_partition(image, megabytes):
    os.truncate(image, image.stat().st_size + (megabytes << 20))
    subprocess.run(["sfdisk", "--quiet", "--append", image], input=b",", check=True)


def fsck(image, repair=False):
    """Return fsck's complaints, or "" for a clean card."""
    partition = partition_of(image)
    with partition.open("rb") as file:
        is_exfat = file.read(8)[3:] == b"EXFAT"
    command = ["fsck.exfat", "-y"] if is_exfat else ["fsck.vfat", "-a"]
    command[1] = command[1] if repair else "-n"
    result = subprocess.run([*command, partition], capture_output=True, text=True, errors="replace")
    if repair:
        put_back(partition, image)
    partition.unlink()
    return (result.stdout + result.stderr) * bool(result.returncode)


def logged_writes(log):
    with log.open("rb") as file:
        return int.from_bytes(file.read(24)[16:], "little")


def _log_entries(log):
    """Yield the offset, data and flags of each entry, in the format of dm-log-writes."""
    with log.open("rb") as entries:
        _, _, count, sector = struct.unpack("<QQQI", entries.read(28))
        entries.seek(sector)
        for _ in range(count):
            start, length, flags = struct.unpack_from("<QQQ", entries.read(sector))
            yield start * sector, b"" if flags & _DISCARD else entries.read(length * sector), flags


def is_flushed(log):
    """Whether the card has been told to empty its own cache since the last write."""
    *_, (_, _, flags) = _log_entries(log)
    return bool(flags & _FLUSH)


def replay(log, image):
    """Apply a write log to `image`. Pause after each write."""
    with image.open("r+b", buffering=0) as card:
        for number, (offset, data, _) in enumerate(_log_entries(log)):
            if data:
                card.seek(offset)
                card.write(data)
                yield number


@dataclass(frozen=True)
class File:
    path: str
    data: bytes | None
    """None where the entry is torn, or claims clusters that the card counts as free."""
    clusters: tuple[int, ...]


def read_card(image):
    """List every file in directory order, as the FAT32 and exFAT specifications lay them out."""
    with image.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as disk:
        volume = _Exfat(disk) if disk[START + 3 : START + 8] == b"EXFAT" else _Fat32(disk)
        return list(volume.walk("", volume.chain(volume.root)))


def contents(image):
    files = read_card(image)
    assert len({file.path for file in files}) == len(files), "a name is there twice"
    return {file.path: file.data for file in files}


class _Volume:
    def walk(self, prefix, clusters):
        table = self.read(clusters)
        entries = [table[at : at + 32] for at in range(0, len(table), 32)]
        end = next((i for i, entry in enumerate(entries) if not entry[0]), len(entries))
        for name, is_folder, size, chain, is_sound in self.parse(entries[:end]):
            if is_folder:
                yield from self.walk(f"{prefix}{name}/", chain)
            else:
                is_sound &= len(chain) * self.cluster >= size and all(map(self.is_taken, chain))
                yield File(prefix + name, self.read(chain)[:size] if is_sound else None, chain)

    def read(self, clusters):
        starts = (self.heap + (number - 2) * self.cluster for number in clusters)
        return b"".join(self.disk[at : at + self.cluster] for at in starts)

    def link(self, number):
        return struct.unpack_from("<I", self.disk, self.fat + 4 * number)[0] & 0xFFFFFFF

    def chain(self, number):
        clusters = {}
        while 2 <= number < (len(self.disk) - self.heap) // self.cluster + 2:
            if number in clusters:
                break
            clusters[number] = None
            number = self.link(number)
        return tuple(clusters)


class _Fat32(_Volume):
    def __init__(self, disk):
        sector, per_cluster, reserved, fats = struct.unpack_from("<HBHB", disk, START + 11)
        fat_sectors, self.root = struct.unpack_from("<I4xI", disk, START + 36)
        self.disk, self.cluster, self.fat = disk, sector * per_cluster, START + reserved * sector
        self.heap = self.fat + fats * fat_sectors * sector

    def is_taken(self, number):
        return self.link(number) != 0

    def parse(self, entries):
        long_name = b""
        for entry in entries:
            if entry[11] == 0x0F and entry[0] != 0xE5:
                long_name = entry[1:11] + entry[14:26] + entry[28:] + long_name
                continue
            if entry[0] not in b"\xe5." and not entry[11] & 8:
                short = (entry[:8].strip() + b"." + entry[8:11].strip()).rstrip(b".")
                name = long_name.decode("utf-16-le").partition("\0")[0] or short.decode("cp437")
                high, low, size = struct.unpack_from("<H4xHI", entry, 20)
                yield name, entry[11] & 16, size, self.chain(high << 16 | low), True
            long_name = b""


class _Exfat(_Volume):
    def __init__(self, disk):
        fat, heap, self.root, shift, per_cluster = struct.unpack_from(
            "<I4xI4xI8xBB", disk, START + 80
        )
        self.disk, self.cluster = disk, 1 << shift + per_cluster
        self.fat, self.heap = START + (fat << shift), START + (heap << shift)
        root = self.read([self.root])
        bitmap = next(at for at in range(0, len(root), 32) if root[at] == 0x81)
        self.bitmap = self.read(self.chain(struct.unpack_from("<I", root, bitmap + 20)[0]))

    def is_taken(self, number):
        return self.bitmap[(number - 2) // 8] >> (number - 2) % 8 & 1

    def parse(self, entries):
        for index, entry in enumerate(entries):
            group = entries[index : index + 1 + entry[1]]
            if entry[0] != 0x85 or len(group) < 3 or group[1][0] != 0xC0:
                continue
            flags, length, first, size = struct.unpack_from("<xBxB16xIQ", group[1])
            name = b"".join(part[2:] for part in group[2:])[: 2 * length]
            chain = self.chain(first)
            if flags & 2:  # Contiguous, with no chain in the FAT.
                chain = tuple(range(first, first - -size // self.cluster))
            checksum, raw = 0, b"".join(group)
            for byte in raw[:2] + raw[4:]:
                checksum = ((checksum << 15 | checksum >> 1) + byte) & 0xFFFF
            is_sound = checksum == int.from_bytes(raw[2:4], "little")
            yield name.decode("utf-16-le", "replace"), entry[4] & 16, size, chain, is_sound


def partition_of(image):
    """fsck.exfat and mkfs.exfat take no offset."""
    partition = image.with_suffix(".partition")
    _copy(image, START, partition, 0)
    return partition


def put_back(partition, image):
    _copy(partition, 0, image, START)


def _copy(source, skip, target, seek):
    """Replace `target` from `seek` on with `source` from `skip` on, keeping the holes."""
    with source.open("rb", buffering=0) as old, target.open("r+b" if seek else "wb") as new:
        new.truncate(seek)
        new.truncate(seek + old.seek(0, os.SEEK_END) - skip)
        end = skip
        with suppress(OSError):  # ENXIO: there is no more data.
            while True:
                start = os.lseek(old.fileno(), end, os.SEEK_DATA)
                end = os.lseek(old.fileno(), start, os.SEEK_HOLE)
                data = os.pread(old.fileno(), end - start, start)
                os.pwrite(new.fileno(), data, start - skip + seek)
