"""What a user of the service sees and does."""

import json
import shlex

STATUS_TEXT = "systemctl show --value -p StatusText dcmd"


def wait_for_status(guest, pattern):
    guest.wait_until(f"{STATUS_TEXT} | grep -qE {shlex.quote(pattern)}")
    return guest.run(STATUS_TEXT).strip()


def wait_until_safe(guest, label="CARD"):
    return wait_for_status(guest, rf"{label} \([^|]*safe to remove")


def pull(guest, reader):
    guest.yank(reader)
    wait_for_status(guest, "^Waiting for a card")
    guest.wait_until("! grep -q ' /media/' /proc/mounts")


def journal(guest, match=""):
    lines = guest.run(f"journalctl --sync; journalctl -b -o json -t dcmd {match}").splitlines()
    return [json.loads(line) for line in lines]


def configure(guest, settings):
    guest.run(f"echo {shlex.quote(json.dumps(settings))} > /etc/dcmd.yaml")


def unit_property(guest, name, unit="dcmd"):
    return guest.run(f"systemctl show --value -p {name} {unit}").strip()
