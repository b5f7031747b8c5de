"""The keyword lists of an XMP packet: reading them, and adding or removing keywords."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

from dcmd.base.errors import RefusedError
from dcmd.base.splice import Splice
from dcmd.formats.metadata.xmp import DC, LR, RDF, Name, Node, Packet

ROOT = "dcmd"
"""The parent of dcmd's own keywords in a hierarchy."""

_NOT_TEXT = re.compile("[\0-\x1f\ud800-\udfff\ufffe\uffff]+")

KeywordPath = tuple[str, ...]
"""A keyword, after its parents."""


class ListKind(NamedTuple):
    prefix: str
    name: Name
    container: str
    separator: str | None

    def parse(self, text: str) -> KeywordPath:
        return tuple(text.split(self.separator)) if self.separator else (text,)

    def spell(self, path: KeywordPath) -> str:
        if not self.separator:
            return path[-1]
        return self.separator.join(part.replace(self.separator, "-") for part in path)


FLAT = ListKind("dc", (DC, "subject"), "Bag", None)
LIGHTROOM = ListKind("lr", (LR, "hierarchicalSubject"), "Bag", "|")
DIGIKAM = ListKind("digiKam", ("http://www.digikam.org/ns/1.0/", "TagsList"), "Seq", "/")
_KINDS = (LIGHTROOM, DIGIKAM, FLAT)


def tidy(keyword: str) -> str:
    """Drop what XML cannot hold."""
    return _NOT_TEXT.sub(" ", keyword).strip()


def read_paths(packet: Packet) -> list[KeywordPath]:
    kinds = [kind for kind in _KINDS if packet.mentions(kind.name)]
    return [
        kind.parse(text)
        for kind in kinds
        for node in packet.properties(kind.name)
        for text in _texts(node)
    ]


def has_keyword(paths: Iterable[KeywordPath], keyword: str) -> bool:
    return any(path[-1].casefold() == keyword.casefold() for path in paths)


def own_keywords(paths: Sequence[KeywordPath]) -> tuple[str, ...]:
    """The keywords that are filed under dcmd, as the flat list spells them."""
    filed = [path[1] for path in paths if _is_own(path)]
    flat = [path[0] for path in paths if len(path) == 1]
    spelling = {_key(keyword): keyword for keyword in [*reversed(filed), *flat]}
    return tuple(dict.fromkeys(spelling[_key(keyword)] for keyword in filed))


def _is_own(path: KeywordPath) -> bool:
    return len(path) == 2 and path[0].casefold() == ROOT


def _key(keyword: str) -> str:
    """What is left of a keyword in every list: a hierarchy cannot hold its separator."""
    return keyword.casefold().replace("|", "-").replace("/", "-")


@dataclass(frozen=True)
class KeywordChange:
    """Keywords to add and remove, set against those that the file has. False if there are none.

    change = plan_keywords(metadata.keyword_paths, add=["beach"], remove=["water"])
    splices = change.splices(packet)
    """

    kept: tuple[KeywordPath, ...] = ()
    wanted: tuple[KeywordPath, ...] = ()
    unwanted: frozenset[KeywordPath] = frozenset()
    added: tuple[str, ...] = ()
    """The wanted keywords that the file does not have yet."""

    def __bool__(self) -> bool:
        return bool(self.wanted or self.unwanted)

    def splices(self, packet: Packet, *, create: bool = True) -> list[Splice]:
        """Edit the lists that exist, and with `create` make those that are missing.

        Photo managers read only the first list that they find, so a new list carries the
        keywords from everywhere in the file. Raises RefusedError if the packet cannot be edited.
        """
        splices, lists = [], []
        for kind in _KINDS if self else ():
            nodes = list(packet.properties(kind.name))
            for node in nodes:
                texts = [text for text in _texts(node) if kind.parse(text) not in self.unwanted]
                extra = _missing(kind, texts, self.wanted)
                if node.children:
                    splices += _change_list(packet, node, kind, extra, self.unwanted)
                elif extra or texts != _texts(node):  # a bare value or an attribute becomes a list
                    if node.qualifiers:
                        raise RefusedError(f"its XMP holds {node.tag} in a form that is not a list")
                    splices.append(packet.replace(node.start, node.end, ""))
                    lists.append((kind, texts + extra))
            if self.wanted and create and not nodes and kind is not DIGIKAM:
                texts = _carried(kind, self.kept)
                lists.append((kind, texts + _missing(kind, texts, self.wanted)))
        return [*splices, _add_lists(packet, lists)] if lists else splices


def plan_keywords(
    known: Sequence[KeywordPath], add: Sequence[str], remove: Sequence[str]
) -> KeywordChange:
    """`remove` takes out only what is filed under dcmd."""
    adding = {_key(keyword): keyword for keyword in map(tidy, add) if keyword}
    removing = {_key(tidy(keyword)) for keyword in remove} - adding.keys()
    unwanted = {path for path in known if _is_own(path) and _key(path[1]) in removing}
    # The flat copies go too, unless another hierarchy needs them. Lightroom also copies parents.
    needed = {_key(part) for path in known if path[1:] and path not in unwanted for part in path}
    orphans = {_key(part) for path in unwanted for part in path} - needed
    unwanted |= {path for path in known if len(path) == 1 and _key(path[0]) in orphans}
    kept = tuple(path for path in known if path not in unwanted)
    # A keyword that the user gave stays theirs, and is not filed under dcmd.
    wanted = (next((p for p in kept if has_keyword([p], k)), (ROOT, k)) for k in adding.values())
    added = tuple(keyword for keyword in adding.values() if not has_keyword(kept, keyword))
    return KeywordChange(kept, tuple(wanted), frozenset(unwanted), added)


def _texts(node: Node) -> list[str]:
    items = node.children[0].children if node.children else [node]
    return [text for item in items if (text := item.text.strip())]


def _missing(kind: ListKind, texts: list[str], wanted: Sequence[KeywordPath]) -> list[str]:
    present = [kind.parse(text) for text in texts]
    return [t for t in map(kind.spell, wanted) if not has_keyword(present, kind.parse(t)[-1])]


def _carried(kind: ListKind, paths: Sequence[KeywordPath]) -> list[str]:
    filed = {part for path in paths if path[1:] for part in path} if kind.separator else set()
    texts = (kind.spell(p) if p[1:] else p[0] for p in paths if p[1:] or p[0] not in filed)
    return list(dict.fromkeys(filter(None, texts)))


def _change_list(
    packet: Packet, node: Node, kind: ListKind, extra: list[str], unwanted: frozenset[KeywordPath]
) -> list[Splice]:
    container = node.children[0]
    gone = [item for item in container.children if kind.parse(item.text.strip()) in unwanted]
    splices = [packet.replace(item.start, item.end, "") for item in gone]
    if extra:
        if container.name not in ((RDF, "Bag"), (RDF, "Seq")):
            raise RefusedError(f"its XMP holds {node.tag} in a form that is not a list")
        splices.append(packet.append(container, _items(container.prefix, extra)))
    return splices


def _add_lists(packet: Packet, lists: list[tuple[ListKind, list[str]]]) -> Splice:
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
