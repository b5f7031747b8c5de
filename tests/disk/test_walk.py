import os

from dcmd.disk.walk import find_photos


def test_finds_every_jpeg_and_nothing_else(tmp_path):
    wanted = ["A.JPG", "b.Jpeg", os.fsdecode(b"\xff.jpg"), "folder.jpg/c.jpg"]
    unwanted = ["._A.JPG", "A.CR2", "A.MOV", ".Trashes/a.jpg", "$RECYCLE.BIN/a.jpg", "@eaDir/a.jpg"]
    for name in wanted + unwanted:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "link.jpg").symlink_to("A.JPG")
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe.jpg")
    assert list(find_photos(tmp_path, print)) == [tmp_path / name for name in wanted]


def test_reports_a_folder_that_cannot_be_listed(tmp_path):
    errors = []
    assert list(find_photos(tmp_path / "gone", errors.append)) == []
    assert [error.filename for error in errors] == [str(tmp_path / "gone")]
