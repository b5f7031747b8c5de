"""The lists in which photo managers keep keywords in XMP: reading them, and editing them."""

import re
from collections.abc import Collection, Iterator, Sequence
from html import escape, unescape
from typing import NamedTuple

from dcmd.base.errors import RefusedError
from dcmd.base.splice import Splice
from dcmd.formats.metadata.xmp import DC, LR, RDF, Name, Node, Packet

KeywordPath = tuple[str, ...]
"""A keyword, after its parents."""

UNREADABLE = "\ufffd"
"""Stands for a character in an unknown encoding."""

_NOT_TEXT = re.compile("[\0-\x1f\ud800-\udfff\ufffe\uffff]+")


class ListKind(NamedTuple):
    name: Name
    separator: str | None
    new_prefix: str | None = None
    """Set for the lists that dcmd creates where they are missing."""

    def parse(self, text: str) -> KeywordPath:
        return tuple(text.split(self.separator)) if self.separator else (text,)

    def spell(self, path: KeywordPath) -> str:
        if not self.separator:
            return path[-1]
        return self.separator.join(part.replace(self.separator, "-") for part in path)


_KINDS = (
    ListKind((LR, "hierarchicalSubject"), "|", "lr"),
    ListKind(("http://www.digikam.org/ns/1.0/", "TagsList"), "/"),
    ListKind(("http://ns.microsoft.com/photo/1.0/", "LastKeywordXMP"), "/"),
    ListKind(("http://ns.iview-multimedia.com/mediapro/1.0/", "CatalogSets"), "|"),
    ListKind(("http://ns.microsoft.com/expressionmedia/1.0/", "CatalogSets"), "|"),
    ListKind((DC, "subject"), None, "dc"),
)

# ACDSee keeps a tree as markup inside one text value. digiKam does not escape the names in it.
_ACDSEE = ("http://ns.acdsee.com/iptc/1.0/", "categories")
_CATEGORY = re.compile(r'<Category Assigned="(\d)">([^<]*)|</Category>')
_MAX_CATEGORY_DEPTH = 32


def tidy(keyword: str) -> str:
    """Drop what XML cannot hold."""
    return _NOT_TEXT.sub(" ", keyword).strip()


def read_paths(packet: Packet) -> list[KeywordPath]:
    """Raises RefusedError if the packet seems to have keywords and cannot be read."""
    paths = [
        kind.parse(text)
        for kind in _KINDS
        if packet.mentions(kind.name)
        for node in packet.properties(kind.name)
        for text in _texts(node)
    ]
    trees = packet.properties(_ACDSEE) if packet.mentions(_ACDSEE) else ()
    return paths + [c.path for tree in trees for c in _categories(tree.text) if c.is_assigned]


def edit_lists(
    packet: Packet,
    wanted: Sequence[KeywordPath],
    unwanted: Collection[KeywordPath],
    carried: Sequence[KeywordPath] | None,
) -> list[Splice]:
    """Edit the lists that exist. Unless `carried` is None, also make those that are missing.

    Photo managers read only the first list that has entries, so a list that dcmd starts also gets
    the `carried` keywords, which it would otherwise hide. A list that would split one is not made.
    """
    splices, new_lists = _prune_categories(packet, unwanted), []
    for kind in _KINDS:
        nodes = list(packet.properties(kind.name))
        may_start = kind.new_prefix and carried is not None and not _would_split(kind, carried)
        starts = wanted and may_start and not any(map(_texts, nodes))
        start = _spell_carried(kind, carried or ()) if starts else []
        for node in nodes:
            texts = [text for text in _texts(node) if kind.parse(text) not in unwanted]
            extra = start + _missing(kind, texts + start, wanted) if starts or _texts(node) else []
            if node.children:
                splices += _change_list(packet, node, kind, extra, unwanted)
            elif extra or texts != _texts(node):  # a bare value or an attribute becomes a list
                if node.qualifiers:
                    raise RefusedError(f"its XMP holds {node.tag} in a form that is not a list")
                splices.append(packet.replace(node.start, node.end, ""))
                new_lists.append((node.prefix[:-1] or "list", kind.name, _bag(texts + extra)))
        if starts and kind.new_prefix and not nodes:
            new_lists.append(
                (kind.new_prefix, kind.name, _bag(start + _missing(kind, start, wanted)))
            )
    return [*splices, packet.add_properties(new_lists)] if new_lists else splices


def _texts(node: Node) -> list[str]:
    items = node.children[0].children if node.children else [node]
    return [text for item in items if (text := item.text.strip())]


def _missing(kind: ListKind, texts: list[str], wanted: Sequence[KeywordPath]) -> list[str]:
    present = {kind.parse(text)[-1].casefold() for text in texts}
    return [t for t in map(kind.spell, wanted) if kind.parse(t)[-1].casefold() not in present]


def _would_split(kind: ListKind, paths: Sequence[KeywordPath]) -> bool:
    """Whether a keyword holds the list's separator, as AC|DC does, and is no copy of a path."""
    readings = {kind.parse(part) for path in paths for part in path}
    return any(len(reading) > 1 for reading in readings.difference(paths))


def _spell_carried(kind: ListKind, paths: Sequence[KeywordPath]) -> list[str]:
    if any(UNREADABLE in path[-1] for path in paths):
        raise RefusedError("it has a keyword in an unknown character set, which dcmd's would hide")
    nested = [path for path in paths if path[1:]]
    implied = {"/".join(path) for path in nested}  # Windows repeats a whole path as a keyword
    if kind.separator:
        implied |= {part for path in nested for part in path}
    texts = (kind.spell(p) if p[1:] else p[0] for p in paths if p[1:] or p[0] not in implied)
    return list(dict.fromkeys(filter(None, texts)))


def _change_list(
    packet: Packet, node: Node, kind: ListKind, extra: list[str], unwanted: Collection[KeywordPath]
) -> list[Splice]:
    container = node.children[0]
    gone = [item for item in container.children if kind.parse(item.text.strip()) in unwanted]
    if gone and len(gone) == len(container.children) and not extra:
        # exiftool, and so Immich and PhotoPrism, read the space in an empty list as a keyword.
        return [packet.replace(node.start, node.end, "")]
    splices = [packet.replace(item.start, item.end, "") for item in gone]
    if extra:
        if container.name not in ((RDF, "Bag"), (RDF, "Seq")):
            raise RefusedError(f"its XMP holds {node.tag} in a form that is not a list")
        splices.append(packet.append(container, _items(container.prefix, extra)))
    return splices


def _bag(texts: list[str]) -> str:
    # darktable's import of NAME.xmp skips one node before the bag and one before its first item.
    return f" <rdf:Bag> {_items('rdf:', texts)}</rdf:Bag>"


def _items(prefix: str, texts: list[str]) -> str:
    return "".join(f"<{prefix}li>{escape(tidy(t), quote=False)}</{prefix}li>" for t in texts)


class _Category(NamedTuple):
    path: KeywordPath
    is_assigned: bool
    start: int
    end: int


def _categories(tree: str) -> Iterator[_Category]:
    """Yield each of ACDSee's categories after those inside it."""
    opened: list[re.Match[str]] = []
    for tag in _CATEGORY.finditer(tree):
        if len(opened) > _MAX_CATEGORY_DEPTH:
            return
        if tag[1]:
            opened.append(tag)
        elif opened:
            path = tuple(tidy(unescape(parent[2])) for parent in opened)
            first = opened.pop()
            yield _Category(path, first[1] == "1" and all(path), first.start(), tag.end())


def _prune_categories(packet: Packet, unwanted: Collection[KeywordPath]) -> list[Splice]:
    """dcmd adds no categories, but digiKam copies its keywords there."""
    splices = []
    parents = {path[:-1] for path in unwanted}
    for node in packet.properties(_ACDSEE) if unwanted else ():
        tree = node.text
        for _ in ("keywords", "the parents that they leave empty"):
            for path, is_assigned, start, end in reversed(list(_categories(tree))):
                is_gone = path in unwanted or (path in parents and not is_assigned)
                if is_gone and tree.count("<", start, end) == 2:
                    tree = tree[:start] + tree[end:]
        if tree != node.text:
            splices.append(packet.replace(node.inner_start, node.inner_end, escape(tree)))
    return splices
