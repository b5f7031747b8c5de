import os
from pathlib import Path

from dcmd.catalogue.scope import EVERYTHING, Scope
from dcmd.disk.volumes import Volume


def test_a_folder_holds_what_is_beneath_it_and_not_its_namesakes(catalogue, add, card):
    inside = [add("a/1.jpg"), add("a/b/2.jpg"), add(os.fsdecode(b"a/\xff.jpg"))]
    outside = [add("a.jpg"), add("a0/1.jpg"), add("a b/1.jpg")]
    (card / "link").symlink_to("a")
    assert Scope.under(card / "link").ids(catalogue) == inside
    assert Scope.under(card / "a.jpg").ids(catalogue) == outside[:1]
    assert Scope.under(Path("/")).ids(catalogue) == inside + outside


def test_deleted_photos_are_left_out_and_absent_cards_are_not(catalogue, add, card):
    add("deleted.jpg")
    (card / "deleted.jpg").unlink()
    away = add(volume="1234-ABCD/EOS", path=b"DCIM/1.JPG")
    assert EVERYTHING.ids(catalogue) == [away]


def test_a_card_is_found_wherever_it_is_mounted(catalogue, add, card, monkeypatch):
    volumes = [Volume(card, 1, "vfat", False, "1234-ABCD", "EOS")]
    for module in ("dcmd.catalogue.scope", "dcmd.disk.volumes"):
        monkeypatch.setattr(f"{module}.mounted_volumes", lambda: volumes)
    photo = add("DCIM/1.JPG", volume=volumes[0].key, path=b"DCIM/1.JPG")
    add(volume=volumes[0].key, path=b"DCIM/deleted.JPG")
    for path in (card.parent, card, card / "DCIM"):
        assert Scope.under(path).ids(catalogue) == [photo]
