import json
import os
import shutil
import signal
import subprocess
import time

import pytest
from click.testing import CliRunner

from dcmd.cli.main import main
from dcmd.daemon.inbox import CAPACITY
from dcmd.daemon.status import read_status
from dcmd.daemon.watch import STORM


def put(path, data=b"photo"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def is_marked(path):
    return lambda: path.read_bytes().endswith(b"+")


def test_takes_what_is_there_and_what_arrives_once_each(daemon, tmp_path):
    put(daemon.folder / "there.jpg")
    daemon.start(settle_seconds=0.5)
    daemon.wait_until_idle(done=1)
    put(daemon.folder / "new/deep/written.JPEG")
    put(daemon.folder / "upload.part").rename(daemon.folder / "renamed.jpg")
    put(tmp_path / "outside.jpg").rename(daemon.folder / "moved.jpg")
    put(tmp_path / "tree/in tree.jpg").parent.rename(daemon.folder / "tree")
    for ignored in "raw.CR2", "._fork.jpg", ".Trash-1000/old.jpg":
        put(daemon.folder / ignored)
    (daemon.folder / "link.jpg").symlink_to(put(tmp_path / "target.jpg"))
    progress = daemon.wait_until_idle(done=5)
    assert (progress.state, progress.done, progress.total, progress.changed) == ("done", 5, 5, 5)
    names = ["in tree.jpg", "moved.jpg", "renamed.jpg", "there.jpg", "written.JPEG"]
    assert sorted(daemon.looked_at) == names


@pytest.mark.parametrize("began", ["before the start", "after the start"])
def test_waits_for_a_writer_that_stalls(daemon, began):
    if began == "after the start":
        daemon.start()
        daemon.wait_until_idle()
    with (daemon.folder / "stalled.jpg").open("wb", buffering=0) as file:
        file.write(b"first half")
        if began == "before the start":
            daemon.start()
        daemon.wait_for(is_marked(put(daemon.folder / "witness.jpg")))
        time.sleep(0.3)
        file.write(b", second half")
    daemon.wait_until_idle(done=2)
    assert (daemon.folder / "stalled.jpg").read_bytes() == b"first half, second half+"


def test_a_storm_becomes_a_rescan_that_misses_nothing(daemon):
    daemon.start()
    daemon.wait_until_idle()
    names = {f"{number}.jpg" for number in range(CAPACITY * 2)}
    for name in [*names, *(f"{number}.raw" for number in range(STORM))]:
        (daemon.folder / name).touch()
    daemon.wait_for(lambda: set(daemon.looked_at) == names)
    daemon.wait_for(is_marked(put(daemon.folder / "after.jpg")))


def test_a_folder_may_come_late_and_be_replaced(daemon):
    daemon.folder.rmdir()
    daemon.start()
    assert daemon.wait_until_idle().problem == "there is no such folder"
    daemon.wait_for(is_marked(put(daemon.folder / "first.jpg")))
    daemon.wait_until_idle()
    shutil.rmtree(daemon.folder)
    daemon.wait_for(is_marked(put(daemon.folder / "second.jpg")))
    daemon.wait_until_idle()
    daemon.folder.rename(daemon.home / "archive")
    daemon.wait_for(is_marked(put(daemon.folder / "third.jpg")))


def test_an_io_error_stops_only_its_own_source(daemon):
    put(daemon.folder / "a.jpg", b"eio")
    last = [put(daemon.folder / f"b{number}.jpg") for number in range(9)][-1]
    other = put(daemon.home / "other/a.jpg")
    daemon.start(folders=[str(daemon.folder), str(other.parent)], settle_seconds=0)
    progress = daemon.wait_until_idle()
    assert (progress.state, progress.problem) == ("failed", "stopped at a.jpg: Input/output error")
    assert (last.read_bytes(), other.read_bytes()) == (b"photo", b"photo+")


def test_a_failed_edit_is_not_retried_because_of_its_own_event(daemon):
    put(daemon.folder / "a.jpg", b"full")
    daemon.start()
    assert "full" in daemon.wait_until_idle().problem
    put(daemon.folder / "b.jpg")
    daemon.wait_until_idle(done=2)
    assert daemon.looked_at == ["a.jpg", "b.jpg"]


def test_a_poison_file_is_quarantined_until_it_changes_and_its_neighbours_are_not(daemon):
    photos = [put(daemon.folder / f"{number}.jpg") for number in range(6)]
    put(photos[2], b"crash")
    for _ in range(2):
        daemon.start(settle_seconds=0)
        assert daemon.process.wait() == 9
    daemon.start()
    assert daemon.wait_until_idle(done=6).skipped == 1
    assert "2.jpg: skipped, it stopped the daemon twice" in daemon.log
    assert [photo.read_bytes() for photo in photos].count(b"photo+") == 5
    daemon.wait_for(is_marked(put(photos[2], b"repaired")))


def test_sigterm_stops_between_photos_and_blames_none(daemon):
    for number in range(500):
        put(daemon.folder / f"{number}.jpg", b"slow")
    daemon.start()
    daemon.wait_for(lambda: daemon.looked_at)
    daemon.process.terminate()
    assert daemon.process.wait() == 0
    assert {path.read_bytes() for path in daemon.folder.iterdir()} == {b"slow", b"slow+"}
    assert read_status(daemon.state_dir) is None
    assert json.loads((daemon.state_dir / "in-hand.json").read_bytes())["photos"] == []


def test_reload_takes_good_settings_and_survives_bad_ones(daemon):
    daemon.start()
    daemon.wait_until_idle()
    for bad, message in (
        ({"caution": "x"}, 'caution is "x"'),
        ({"engine": "bayes"}, "no such model"),
    ):
        daemon.configure(**bad)
        daemon.process.send_signal(signal.SIGHUP)
        daemon.wait_for(lambda message=message: message in daemon.log)
    daemon.wait_for(is_marked(put(daemon.folder / "a.jpg")))
    other = put(daemon.home / "other/a.jpg")
    daemon.configure(folders=[str(other.parent)])
    daemon.process.send_signal(signal.SIGHUP)
    daemon.wait_for(is_marked(other))


def test_one_daemon_for_each_state_folder(daemon):
    daemon.start()
    daemon.wait_until_idle()
    second = subprocess.run(daemon.command("serve"), capture_output=True, text=True)
    assert second.returncode == 1
    assert "another dcmd serve" in second.stderr
    assert read_status(daemon.state_dir).pid == daemon.process.pid


def test_odd_names_are_escaped_in_the_log(daemon, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "utf-8:backslashreplace")
    put(daemon.folder / os.fsdecode(b"two\nlines\xff.jpg"))
    daemon.start()
    daemon.wait_until_idle(done=1)
    assert "two\\nlines\\udcff.jpg: changed" in daemon.log


def test_camera_files_copied_slowly_come_out_as_run_leaves_them(daemon, shared, tmp_path):
    sources = [path for path in (shared / "camera").iterdir() if path.suffix.lower() == ".jpg"]
    (tmp_path / "run").mkdir()
    daemon.start(real=True)
    daemon.wait_until_idle()
    files = [(daemon.folder / source.name).open("wb", buffering=0) for source in sources]
    for part in range(3):  # Each pause is longer than settle_seconds.
        for source, file in zip(sources, files, strict=True):
            data = source.read_bytes()
            file.write(data[len(data) * part // 3 : len(data) * (part + 1) // 3])
        time.sleep(0.3)
    for source, file in zip(sources, files, strict=True):
        file.close()
        shutil.copyfile(source, tmp_path / "run" / source.name)
    assert daemon.wait_until_idle(done=len(sources)).changed

    run = [*daemon.command("run", real=True), "--state-dir", tmp_path / "other", tmp_path / "run"]
    subprocess.run(run, capture_output=True)
    assert len(list(daemon.folder.iterdir())) == len(sources)
    for path in (tmp_path / "run").iterdir():
        assert (daemon.folder / path.name).read_bytes() == path.read_bytes(), path.name


def test_the_status_command(daemon):
    def status(*options):
        result = CliRunner().invoke(main, [*map(str, daemon.command("status")[3:]), *options])
        return result.exit_code, result.output

    put(daemon.folder / "a.jpg")
    daemon.start()
    daemon.wait_until_idle(done=1)
    totals = "Catalogue: 0 photos, 0 turned, 0 tagged, 0 to review\n"
    assert status() == (0, f"{daemon.folder}: done, 1 photo, 1 changed\n{totals}")
    report = json.loads(status("--json")[1])
    assert (report["idle"], report["sources"][0]["changed"]) == (True, 1)
    daemon.process.kill()
    daemon.process.wait()
    assert status() == (3, f"The daemon is not running\n{totals}")
