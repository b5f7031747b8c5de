#!/bin/sh
# Run the arm64 package on Debian 13 and an emulated Cortex-A53, the core of a Raspberry Pi Zero 2 W
# or 3: first its dcmd-profile, and then any tests that are named.
#
#   tools/build-deb.sh arm64 --fast
#   tools/test-aarch64.sh dcmd_*_arm64.deb [PYTEST ARGUMENTS]
#
# Needs a Debian host with mmdebstrap and qemu-user-static, and `python3` with pip. The arm64
# system and the tests' wheels are kept in $DCMD_GUEST_CACHE/arm64: delete that to fetch them again.
set -eu
package=$(readlink -f "${1:?name the arm64 package}")
shift
cd "$(dirname "$0")/.."
root=${DCMD_GUEST_CACHE:-$HOME/.cache/dcmd-guest}/arm64

if [ ! -d "$root" ]; then
    depends=$(dpkg-deb --field "$package" Depends | sed -E 's/ [(|][^,]*//g')
    rm -rf "$root.partial"
    mkdir -p "$root.partial"
    mmdebstrap --variant=extract --architectures=arm64 --include="base-files,$depends" \
        trixie "$root.partial"
    mv "$root.partial" "$root"
fi
rm -rf "$root/usr/lib/dcmd"
dpkg-deb --extract "$package" "$root"

# Python takes this script for sys.executable, so tests can start it without binfmt_misc.
python=$root/usr/lib/dcmd/bin/python
rm "$python"
cat >"$python" <<END
#!/bin/sh
exec qemu-aarch64-static -cpu cortex-a53 -L "$root" -0 "\$0" "$root/usr/bin/python3" "\$@"
END
chmod +x "$python"

unset PYTHONPATH
"$python" -c 'import cv2, platform as p; print(p.machine(), p.python_version(), cv2.__version__)'
# Emulation is too slow for any budget.
"$python" "$root/usr/bin/dcmd-profile" --config /dev/null --limit 2 --budget 1e9
[ $# != 0 ] || exit 0

if [ ! -d "$root/for-tests" ]; then
    python3 -m pip install --quiet --target "$root/for-tests" --only-binary=:all: \
        --python-version 3.13 --platform manylinux2014_aarch64 \
        --platform manylinux_2_27_aarch64 --platform manylinux_2_28_aarch64 ".[test]"
    rm -r "$root/for-tests/dcmd" # The tests take it from the checkout.
fi
PYTHONPATH="$PWD:$root/for-tests" exec "$python" -m pytest "$@"
