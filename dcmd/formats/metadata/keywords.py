"""The keyword lists of an XMP packet: reading them, and adding or removing one keyword."""

import re
from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple

from dcmd.base.errors import RefusedError
from dcmd.base.splice import Splice
from dcmd.formats.metadata.xmp import RDF, Name, Node, Packet

ROOT = "dcmd"
"""The parent of dcmd's own keywords in a hierarchy."""

_NOT_TEXT = re.compile("[\0-\x1f\ud800-\udfff\ufffe\uffff]+")

Path = tuple[str, ...]
"""A keyword, after its parents."""


class Kind(NamedTuple):
    prefix: str
    name: Name
    container: str
    separator: str | None

    def parse(self, text: str) -> Path:
        return tuple(text.split(self.separator)) if self.separator else (text,)

    def spell(self, path: Path) -> str:
        if not self.separator:
            return path[-1]
        return self.separator.join(part.replace(self.separator, "-") for part in path)


FLAT = Kind("dc", ("http://purl.org/dc/elements/1.1/", "subject"), "Bag", None)
LIGHTROOM = Kind("lr", ("http://ns.adobe.com/lightroom/1.0/", "hierarchicalSubject"), "Bag", "|")
DIGIKAM = Kind("digiKam", ("http://www.digikam.org/ns/1.0/", "TagsList"), "Seq", "/")
_KINDS = (LIGHTROOM, DIGIKAM, FLAT)


def tidy(keyword: str) -> str:
    """Drop what XML cannot hold."""
    return _NOT_TEXT.sub(" ", keyword).strip()


def read_paths(packet: Packet) -> list[Path]:
    kinds = [kind for kind in _KINDS if packet.mentions(kind.name)]
    return [
        kind.parse(text)
        for kind in kinds
        for node in packet.properties(kind.name)
        for text in _texts(node)
    ]


def has_keyword(paths: Iterable[Path], keyword: str) -> bool:
    return any(path[-1].casefold() == keyword.casefold() for path in paths)


def change_keywords(
    packet: Packet, known: Sequence[Path], add: str | None, remove: str | None, *, create: bool
) -> list[Splice]:
    """Edit the lists that exist, and with `create` make those that are missing.

    Photo managers read only the first list that they find, so a new list carries all that is
    `known` from anywhere in the file.
    """
    unwanted: set[Path] = set()
    if remove:
        unwanted = {kind.parse(kind.spell((ROOT, remove))) for kind in (LIGHTROOM, DIGIKAM)}
        if not any(path[-1] == remove for path in known if path[1:] and path not in unwanted):
            unwanted.add((remove,))  # unless the user has filed it under a parent of their own
    kept = [path for path in known if path not in unwanted]
    # A keyword that the user gave stays theirs, and is not filed under dcmd.
    new = next((p for p in kept if has_keyword([p], add)), (ROOT, add)) if add else None

    splices, lists = [], []
    for kind in _KINDS:
        nodes = list(packet.properties(kind.name))
        for node in nodes:
            texts = [text for text in _texts(node) if kind.parse(text) not in unwanted]
            extra = _missing(kind, texts, new)
            if node.children:
                splices += _change_list(packet, node, kind, extra, unwanted)
            elif extra or texts != _texts(node):  # a bare value or an attribute becomes a list
                if node.qualifiers:
                    raise RefusedError(f"its XMP holds {node.tag} in a form that is not a list")
                splices.append(packet.replace(node.start, node.end, ""))
                lists.append((kind, texts + extra))
        if new and create and not nodes and kind is not DIGIKAM:
            texts = _carried(kind, kept)
            lists.append((kind, texts + _missing(kind, texts, new)))
    return [*splices, _add_lists(packet, lists)] if lists else splices


def _texts(node: Node) -> list[str]:
    items = node.children[0].children if node.children else [node]
    return [text for item in items if (text := item.text.strip())]


def _missing(kind: Kind, texts: list[str], new: Path | None) -> list[str]:
    if not new:
        return []
    text = kind.spell(new)
    return [] if has_keyword(map(kind.parse, texts), kind.parse(text)[-1]) else [text]


def _carried(kind: Kind, paths: list[Path]) -> list[str]:
    filed = {part for path in paths if path[1:] for part in path} if kind.separator else set()
    texts = (kind.spell(p) if p[1:] else p[0] for p in paths if p[1:] or p[0] not in filed)
    return list(dict.fromkeys(filter(None, texts)))


def _change_list(
    packet: Packet, node: Node, kind: Kind, extra: list[str], unwanted: set[Path]
) -> list[Splice]:
    container = node.children[0]
    gone = [item for item in container.children if kind.parse(item.text.strip()) in unwanted]
    splices = [packet.replace(item.start, item.end, "") for item in gone]
    if extra:
        if container.name not in ((RDF, "Bag"), (RDF, "Seq")):
            raise RefusedError(f"its XMP holds {node.tag} in a form that is not a list")
        splices.append(packet.append(container, _items(container.prefix, extra)))
    return splices


def _add_lists(packet: Packet, lists: list[tuple[Kind, list[str]]]) -> Splice:
    # Android rejects a motion photo that has a second description, so use one that is there.
    parent = [packet.rdf, *packet.descriptions][-1]
    xml = ""
    for kind, texts in lists:
        tag, container = f"{kind.prefix}:{kind.name[1]}", f"rdf:{kind.container}"
        spaces = {kind.prefix: kind.name[0], "rdf": RDF}
        declared = "".join(
            f' xmlns:{p}="{u}"' for p, u in spaces.items() if parent.scope.get(p) != u
        )
        xml += f"<{tag}{declared}><{container}>{_items('rdf:', texts)}</{container}></{tag}>"
    if parent is packet.rdf:
        rdf = parent.prefix
        xml = f'<{rdf}Description {rdf}about="">{xml}</{rdf}Description>'
    return packet.append(parent, xml)


def _items(prefix: str, texts: list[str]) -> str:
    return "".join(f"<{prefix}li>{escape(tidy(t), quote=False)}</{prefix}li>" for t in texts)
