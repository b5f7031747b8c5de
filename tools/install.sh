#!/bin/sh
# Install or upgrade dcmd as a service, on Debian 12 or later or 64-bit Raspberry Pi OS.
#
#   sudo tools/install.sh              install, or upgrade to this checkout
#   sudo tools/install.sh --uninstall  remove all but /etc/dcmd.yaml and /var/lib/dcmd
set -eu
umask 022
checkout=$(dirname "$(dirname "$(readlink -f "$0")")")
venv=/opt/dcmd
packages="python3-venv python3-systemd libjpeg-turbo-progs"

fail() {
    echo "$1" >&2
    exit 1
}

[ "$(id -u)" = 0 ] || fail "This needs root: run it with sudo."
case "$*" in
    "") ;;
    --uninstall)
        [ -x $venv/bin/dcmd ] || fail "dcmd is not installed in $venv."
        $venv/bin/dcmd install --uninstall
        rm -rf $venv /usr/local/bin/dcmd /usr/local/bin/dcmd-profile
        exit 0
        ;;
    *) fail "Usage: $0 [--uninstall]" ;;
esac
[ "$(getconf LONG_BIT)" = 64 ] || fail "dcmd needs a 64-bit system: NumPy and OpenCV have no 32-bit wheels."

if [ "$(dpkg-query -W -f '${db:Status-Status}\n' $packages 2>/dev/null | grep -cx installed)" != 3 ]; then
    apt-get update
    apt-get install -y --no-install-recommends $packages
fi

# On disk, since /tmp may be in memory. Building a copy leaves no files of root's in the checkout.
TMPDIR=$(mktemp -d /var/tmp/dcmd-install.XXXXXX)
export TMPDIR
# 256 MB do not hold pip beside the daemon. What was running comes back, even after a failure.
running=$(systemctl list-units --plain --no-legend --state=active dcmd.service dcmd-review.service | cut -d' ' -f1)
trap 'rm -rf "$TMPDIR"; [ -z "$running" ] || systemctl start $running' EXIT
[ -z "$running" ] || systemctl stop $running
mkdir "$TMPDIR/source"
(cd "$checkout" && cp -R pyproject.toml README.md dcmd etc models systemd "$TMPDIR/source")

# The system's packages are visible for the sake of systemd-python, which has no wheel.
[ -x $venv/bin/pip ] || python3 -m venv --system-site-packages $venv
$venv/bin/pip install --no-cache-dir --disable-pip-version-check "$TMPDIR/source"
ln -sf $venv/bin/dcmd $venv/bin/dcmd-profile /usr/local/bin/
$venv/bin/dcmd install
rm -rf /usr/local/lib/dcmd  # Release 1.1.0 kept a script there.
