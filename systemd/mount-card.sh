#!/bin/sh
# mount-card.sh start|stop NAME: mount /dev/NAME at /media/NAME, unless its disk has another use.
set -eu
device=/dev/$2
target=/media/$2

leave() {
    echo "Leaving $device alone: $1"
    exit 0
}

if [ "$1" = stop ]; then
    # Lazily, or a card that was pulled with a file open would stay mounted.
    if findmnt --mountpoint "$target" >/dev/null; then umount --lazy --no-canonicalize "$target"; fi
    if [ -d "$target" ]; then rmdir --ignore-fail-on-non-empty "$target"; fi
    exit 0
fi

type=$(lsblk --nodeps --noheadings --output FSTYPE "$device" 2>/dev/null) || exit 0
options=noatime,nosuid,nodev,noexec
case $type in
    vfat) options=$options,utf8 ;;
    exfat) ;;
    *) exit 0 ;;
esac

# A desktop mounts through udisks, and goes first.
if systemctl --quiet is-active udisks2.service; then sleep 3; fi

if findmnt --fstab --evaluate --source "$device" >/dev/null; then leave "it is in /etc/fstab"; fi
if findmnt --source "$device" >/dev/null; then leave "it is mounted already"; fi

# This is what keeps the boot disk out: it has /, /boot or swap somewhere on it.
disk=$(lsblk --nodeps --noheadings --output PKNAME "$device")
uses=$(lsblk --raw --noheadings --output NAME,MOUNTPOINTS "/dev/${disk:-$2}")
if echo "$uses" | grep -qvE '^([^ ]+) (/media/\1)?$'; then leave "its disk is in other use"; fi

mkdir -p "$target"
mount --types "$type" --options "$options" "$device" "$target"
