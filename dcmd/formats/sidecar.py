"""XMP sidecars: the files beside a photo that photo managers believe before the photo itself.

sidecar = Sidecar(path.read_bytes(), path.name, content.facts)
edit = sidecar.plan_edit(orientation=6, add=["beach"])
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import PurePath

from dcmd.base.errors import RefusedError
from dcmd.base.splice import Splice
from dcmd.formats.interface import Edit, Facts
from dcmd.formats.metadata import darktable, xmp
from dcmd.formats.metadata.keyword_lists import read_paths
from dcmd.formats.metadata.keywords import own_keywords, plan_keywords
from dcmd.formats.metadata.spheres import SPHERE, declares_sphere
from dcmd.formats.metadata.xmp import Packet
from dcmd.formats.splices import minimal

MAX_SIDECAR_BYTES = 8 << 20

BLANK = (
    '<?xml version="1.0" encoding="UTF-8"?>\n'
    '<x:xmpmeta xmlns:x="adobe:ns:meta/">\n'
    f' <rdf:RDF xmlns:rdf="{xmp.RDF}">\n'
    '  <rdf:Description rdf:about=""\n'
    f'    xmlns:tiff="{xmp.TIFF}"\n'
    f'    xmlns:dc="{xmp.DC}"\n'
    f'    xmlns:lr="{xmp.LR}">\n'
    "  </rdf:Description>\n"
    " </rdf:RDF>\n"
    "</x:xmpmeta>\n"
).encode()
"""An empty sidecar. Apply an edit of it to make a new one."""

_WIDE_ENCODINGS = {
    (b"\xff\xfe", b"<\0"): "utf-16-le",
    (b"\xfe\xff", b"\0<"): "utf-16-be",
}
_HOLE = bytes(64)


def sidecar_names(photo_name: str) -> list[str]:
    """The names that a photo's sidecar may have, the most specific first."""
    bases = dict.fromkeys((photo_name, PurePath(photo_name).stem))
    return [base + suffix for base in bases for suffix in (".xmp", ".XMP")]


def new_sidecar_names(photo_name: str) -> list[str]:
    """Two choices for a new sidecar: use the second if another photo has the same stem.

    NAME.xmp is the only name that Lightroom reads, and the only one in which darktable obeys
    tiff:Orientation. Immich reads both, and digiKam the one that its settings choose.
    """
    return [f"{PurePath(photo_name).stem}.xmp", f"{photo_name}.xmp"]


class Sidecar:
    """Raises RefusedError, which names the sidecar, if it is damaged or too large."""

    orientation: int | None
    """How its readers show the stored picture. None if it leaves that to the photo."""
    keywords: tuple[str, ...]
    own_keywords: tuple[str, ...]
    protection: str | None

    def __init__(self, data: bytes, name: str = "", photo: Facts | None = None) -> None:
        """A sidecar's first keyword would hide those of the `photo`, so they are copied in."""
        self._data, self._name = data, name
        encodings = (e for starts, e in _WIDE_ENCODINGS.items() if data.startswith(starts))
        self._wide_encoding = next(encodings, None)
        with self._naming_refusals():
            self._packet = packet = self._parse()
            paths = tuple(dict.fromkeys(read_paths(packet)))
            self.orientation = darktable.read_flip(packet) or packet.orientation
        self._known = paths or (photo.keyword_paths if photo else ())
        self.keywords = tuple(dict.fromkeys(path[-1] for path in paths))
        self.own_keywords = own_keywords(paths)
        self.protection = SPHERE if declares_sphere(packet) else None

    def plan_edit(
        self, orientation: int | None = None, add: Sequence[str] = (), remove: Sequence[str] = ()
    ) -> Edit:
        """Like `Content.plan_edit`. The splices apply to the bytes that it was built from."""
        with self._naming_refusals():
            packet = _oriented(self._packet, orientation) if orientation else self._packet
        keywords = plan_keywords(self._known, add, remove)
        try:
            with self._naming_refusals():
                new = packet.applied(keywords.splices(packet))
        except RefusedError as error:
            return Edit(self._splices(packet.data), keyword_obstacle=str(error))
        return Edit(self._splices(new), keywords.added)

    def _parse(self) -> Packet:
        if len(self._data) > MAX_SIDECAR_BYTES:
            raise RefusedError(f"it is larger than {MAX_SIDECAR_BYTES >> 20} MB")
        data = self._data
        if self._wide_encoding:
            try:
                data = data.decode(self._wide_encoding).encode()
            except UnicodeDecodeError as error:
                raise RefusedError("its UTF-16 is damaged") from error
        if not data.strip():
            raise RefusedError("it is empty")
        if _HOLE in data.rstrip(b"\0"):
            raise RefusedError("a part of it is missing")
        return Packet(data)

    def _splices(self, new: bytes) -> list[Splice]:
        if self._wide_encoding:
            new = new.decode().encode(self._wide_encoding)
        if len(new) > MAX_SIDECAR_BYTES:
            raise RefusedError(f"{self._title} would grow past {MAX_SIDECAR_BYTES >> 20} MB")
        return minimal([Splice(0, self._data, new)])

    @property
    def _title(self) -> str:
        return f"its sidecar {self._name}".rstrip()

    @contextmanager
    def _naming_refusals(self) -> Iterator[None]:
        try:
            yield
        except RefusedError as error:
            raise RefusedError(f"{self._title} is in the way: {error}") from error


def _oriented(packet: Packet, orientation: int) -> Packet:
    tag = packet.set_number(xmp.ORIENTATION, orientation)
    tag = tag or [packet.add_properties([("tiff", xmp.ORIENTATION, str(orientation))])]
    return Packet(packet.applied([*tag, *darktable.set_flip(packet, orientation)]))
