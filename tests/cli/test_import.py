"""`dcmd import` as a user runs it, with the shipped models."""

import json
import os
import shutil

import pytest

from tests.cli.test_photo_commands import dcmd
from tests.ingest.conftest import contents


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    dcmd("demo", folder)
    dcmd("undo", "--state-dir", folder / "state", folder)
    return shutil.copytree(folder / "DCIM", folder / "card/DCIM").parent


def test_copies_fixes_and_ends_with_the_verdict(card, tmp_path):
    def run(*options, status=0):
        words = "--config", os.devnull, "--state-dir", tmp_path / "state", "--template", "all"
        return dcmd("import", card, dest, *words, *options, status=status).stdout.splitlines()

    dest, before = tmp_path / "dest", contents(card)
    assert "this was a dry run" in run("--dry-run")[-1]
    assert not any(tmp_path.iterdir())

    lines = run()
    assert lines[-1].startswith(f"Everything on the card is now safe: {len(before)} files")
    assert any("turned 90°" in line and str(dest) in line for line in lines)
    assert contents(card) == before

    shutil.rmtree(tmp_path / "state")
    (dest / "all/IMG_0001.JPG").unlink()
    *files, verdict = map(json.loads, run("--json", status=1))
    assert [file["status"] for file in files] == ["deleted"] + ["present"] * (len(before) - 1)
    assert (verdict["safe"], verdict["deleted"]) == (False, 1)

    assert run("--again", "--no-fix")[-1].startswith("Everything")
    assert (dest / "all/IMG_0001.JPG").read_bytes() == before["DCIM/100_DEMO/IMG_0001.JPG"]


def test_a_source_that_is_not_there_is_not_safe(tmp_path):
    done = dcmd("import", tmp_path / "no", tmp_path / "dest", "--config", os.devnull, status=1)
    assert done.stdout.startswith("NOT everything") and "is not a folder" in done.stdout
