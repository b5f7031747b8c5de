import os
import shutil
from contextlib import closing

import pytest

from tests.system import image, photos
from tests.system.guest import MEGABYTES, Guest

INSTALL = "PIP_NO_INDEX=1 PIP_FIND_LINKS=/share/wheels /share/checkout/tools/install.sh"


def offer_checkout(guest):
    """Put what a user would have cloned, and what pip would have fetched, in /share."""
    shutil.copytree(image.wheels(), guest.share / "wheels")
    unwanted = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "sample-card")
    shutil.copytree(image.REPOSITORY, guest.share / "checkout", symlinks=True, ignore=unwanted)


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """A saved guest, in which the documented command has taken a fresh Debian to a service."""
    if not os.environ.get("DCMD_SYSTEM_TESTS"):
        pytest.skip("set DCMD_SYSTEM_TESTS=1 to run the tests in QEMU, which need root")
    folder = tmp_path_factory.mktemp("installed")
    with closing(Guest(image.debian(), folder)) as guest:
        offer_checkout(guest)
        guest.run(INSTALL)
        guest.save()
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def megabytes():
    return MEGABYTES


@pytest.fixture
def guest(installed, tmp_path, megabytes):
    """A board of its own for each test, with the service running."""
    with closing(Guest(image.debian(), tmp_path / "guest", installed, megabytes)) as guest:
        guest.run("systemctl start dcmd")  # Waits for a guest that has only just booted.
        yield guest
        if guest.is_running:
            print(guest.run("journalctl --no-pager -n 150 -o short-precise", check=False))
    shutil.rmtree(guest.share)


@pytest.fixture(scope="session")
def samples(installed, shared, tmp_path_factory):
    return photos.samples(shared, tmp_path_factory.mktemp("samples"))


@pytest.fixture
def sideways(samples):
    return samples[0]


@pytest.fixture
def upright(samples):
    return samples[1]
