"""The installation, and what the unit promises."""

import re

from tests.system.conftest import INSTALL, offer_checkout
from tests.system.service import configure, journal, unit_property, wait_for_status


def test_the_units_are_sound_and_sandboxed(guest):
    assert unit_property(guest, "Type") == "notify"
    assert guest.run("systemctl is-active dcmd; systemctl is-enabled dcmd") == "active\nenabled\n"
    assert guest.run("systemctl is-enabled dcmd-review", check=False) == "disabled\n"
    assert not guest.run("systemd-analyze verify --man=no dcmd.service dcmd-review.service")
    for unit, most in ("dcmd", 3.0), ("dcmd-review", 4.0):
        score = re.search(
            r"exposure level.*: ([\d.]+)", guest.run(f"systemd-analyze security {unit}")
        )
        print(unit, score[1])
        assert float(score[1]) <= most


def test_the_review_page_runs_in_its_sandbox(guest):
    guest.run("systemctl start dcmd-review")
    guest.wait_until("echo > /dev/tcp/127.0.0.1/8765 || systemctl is-failed dcmd-review")
    fetch = "import urllib.request as u; print(u.urlopen('http://127.0.0.1:8765/').status)"
    assert guest.run(f'python3 -c "{fetch}"') == "200\n"


def test_an_added_folder_says_how_to_allow_it_and_then_works(guest, upright):
    folder = "/home/anna/100% Wi-Fi"
    (guest.share / "photo").write_bytes(upright[0])
    guest.run(f"install -d -m 700 -o anna '{folder}'")
    configure(guest, {"folders": [folder], "caution": "wild"})
    assert "failed" in guest.run("systemctl reload dcmd", check=False)
    assert 'caution is "wild"' in guest.run("journalctl --sync; journalctl -u dcmd")
    configure(guest, {"folders": [folder]})
    guest.run("systemctl reload dcmd")
    assert "sudo dcmd install" in wait_for_status(guest, "read-only")

    guest.run(f"dcmd install; install -m 640 -o anna -g anna /share/photo '{folder}/a.jpg'")
    wait_for_status(guest, "done, 1 photo, 1 changed")
    assert guest.run(f"stat -c '%U %G %a' '{folder}'/*") == "anna anna 640\n"


def test_the_watchdog_notices_a_stuck_worker(guest, upright):
    (guest.share / "photo").write_bytes(upright[0])
    configure(guest, {"folders": ["/var/lib/dcmd/in"]})
    guest.run("""
        mkdir /var/lib/dcmd/in /etc/systemd/system/dcmd.service.d
        printf '[Service]\nWatchdogSec=30\n' > /etc/systemd/system/dcmd.service.d/quick.conf
        systemctl daemon-reload; systemctl restart dcmd
        exec 4> /var/lib/dcmd/edit.lock; flock 4
        cp /share/photo /var/lib/dcmd/in/a.jpg
        until journalctl -u dcmd | grep -q 'Watchdog timeout'; do ((SECONDS < 600)); sleep 5; done
        rm /etc/systemd/system/dcmd.service.d/quick.conf; systemctl daemon-reload""")
    guest.wait_until("! cmp /share/photo /var/lib/dcmd/in/a.jpg")
    assert unit_property(guest, "NRestarts") != "0"


def test_upgrade_keeps_the_settings_and_uninstall_leaves_only_the_users_data(guest):
    offer_checkout(guest)
    with (guest.share / "checkout/dcmd/__init__.py").open("a") as source:
        source.write("# the next release\n")
    configure(guest, {"decode_memory_mb": 80})
    old_pid = unit_property(guest, "MainPID")
    guest.run("systemctl reload dcmd")
    guest.wait_until("journalctl -t dcmd | grep -q reloaded")
    guest.run(INSTALL)
    assert "leaves room for 64" in journal(guest, "-p warning")[0]["MESSAGE"]
    guest.run("grep 'next release' /opt/dcmd/lib/*/site-packages/dcmd/__init__.py")
    assert unit_property(guest, "MainPID") not in ("0", old_pid)
    assert unit_property(guest, "MemoryMax") == str(200 << 20)

    guest.run("/share/checkout/tools/install.sh --uninstall")
    assert unit_property(guest, "LoadState") == "not-found"
    assert guest.run("find /etc /opt /usr/local -name '*dcmd*'") == "/etc/dcmd.yaml\n"
    guest.run("grep 80 /etc/dcmd.yaml; test -f /var/lib/dcmd/catalogue.sqlite")
