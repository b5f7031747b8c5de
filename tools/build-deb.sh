#!/bin/sh
# Build dcmd_VERSION_ARCH.deb in the checkout, for Debian 12 and 13 alike.
#
#   tools/build-deb.sh [amd64|arm64] [--fast]
#
# Any Debian machine can build for either. It needs python3-venv and a network, but not root.
set -eu
cd "$(dirname "$0")/.."

# The manual pages are made from the commands, so this machine must be able to import dcmd.
venv=build/deb-venv
python3 -m venv --upgrade $venv
$venv/bin/python -c 'import tomllib
print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")' |
    $venv/bin/python -m pip install --quiet --no-compile --requirement /dev/stdin
exec $venv/bin/python -m tools.deb.build "$@"
