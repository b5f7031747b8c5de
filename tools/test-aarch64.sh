#!/bin/sh
# Run the unit tests on an emulated Cortex-A53, the core of a Raspberry Pi Zero 2 W or 3.
#
#   tools/test-aarch64.sh [PYTEST ARGUMENTS]
#
# Needs a Debian host with mmdebstrap and qemu-user-static, and `python3` with pip. The arm64
# system and wheels are kept in $DCMD_GUEST_CACHE/aarch64: delete that to fetch them again.
set -eu
cd "$(dirname "$0")/.."
cache=${DCMD_GUEST_CACHE:-$HOME/.cache/dcmd-guest}/aarch64
root=$cache/root

if [ ! -x "$cache/python" ]; then
    rm -rf "$cache"
    mkdir -p "$cache"
    sources=/etc/apt/sources.list.d/debian.sources
    [ -f $sources ] || sources=/etc/apt/sources.list
    mmdebstrap --variant=extract --architectures=arm64 --include=python3,libstdc++6 \
        "$(. /etc/os-release && echo "$VERSION_CODENAME")" "$root" $sources
    python=$(readlink "$root/usr/bin/python3")
    python3 -m pip install --quiet --target "$cache/packages" --only-binary=:all: \
        --python-version "${python#python}" --platform manylinux2014_aarch64 \
        --platform manylinux_2_27_aarch64 --platform manylinux_2_28_aarch64 ".[test]"
    rm -r "$cache/packages/dcmd" # The tests take it from the checkout.
    # Python takes this script for sys.executable, so tests can start it without binfmt_misc.
    cat > "$cache/python" <<END
#!/bin/sh
export PYTHONHOME="$root/usr"
exec qemu-aarch64-static -cpu cortex-a53 -L "$root" -0 "\$0" "$root/usr/bin/$python" "\$@"
END
    chmod +x "$cache/python"
fi

export PYTHONPATH="$PWD:$cache/packages"
"$cache/python" -c 'import platform; print("Testing on", platform.machine())'
exec "$cache/python" -m pytest "$@"
