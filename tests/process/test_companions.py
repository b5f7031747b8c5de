from dcmd.process.companions import Companions


def test_a_sidecar_is_tried_under_its_true_name_first():
    """On a card every letter case opens it, and its undo record goes by the name."""
    assert Companions(["A.JPG"]).possible_sidecars("A.JPG")[-2:] == ["A.xmp", "A.XMP"]
    assert Companions(["A.JPG", "A.XMP"]).possible_sidecars("A.JPG")[-2:] == ["A.XMP", "A.xmp"]
