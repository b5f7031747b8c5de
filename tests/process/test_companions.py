from dcmd.process.companions import Companions


def test_a_sidecar_is_tried_under_one_spelling():
    """On a card every letter case opens it, and its undo record goes by the name."""
    assert Companions(["A.JPG"]).possible_sidecars("A.JPG") == ["A.JPG.xmp", "A.xmp"]
    assert Companions(["A.JPG", "A.XMP"]).possible_sidecars("A.JPG") == ["A.JPG.xmp", "A.XMP"]
