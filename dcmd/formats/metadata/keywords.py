"""Which keywords are dcmd's own, and what adding or removing some means for a file.

change = plan_keywords(metadata.keyword_paths, add=["beach"], remove=["water"])
splices = change.splices(packet)
"""

from collections.abc import Sequence
from dataclasses import dataclass

from dcmd.base.splice import Splice
from dcmd.formats.metadata.keyword_lists import KeywordPath, edit_lists, tidy
from dcmd.formats.metadata.xmp import Packet

ROOT = "dcmd"
"""The parent of dcmd's own keywords in a hierarchy."""


@dataclass(frozen=True)
class KeywordChange:
    kept: tuple[KeywordPath, ...] = ()
    wanted: tuple[KeywordPath, ...] = ()
    unwanted: frozenset[KeywordPath] = frozenset()
    added: tuple[str, ...] = ()
    """The wanted keywords that the file does not have yet."""

    def __bool__(self) -> bool:
        return bool(self.wanted or self.unwanted)

    def splices(self, packet: Packet, *, create: bool = True) -> list[Splice]:
        """Edit the packet's lists, and with `create` make those that are missing.

        Raises RefusedError if that cannot be done safely.
        """
        carried = self.kept if create else None
        return edit_lists(packet, self.wanted, self.unwanted, carried) if self else []


def plan_keywords(
    known: Sequence[KeywordPath], add: Sequence[str], remove: Sequence[str]
) -> KeywordChange:
    """`known` is what the file has. `remove` spares what is filed under another parent."""
    adding = {_key(keyword): keyword for keyword in map(tidy, add) if keyword}
    removing = {_key(tidy(keyword)) for keyword in remove} - adding.keys()
    unwanted = {path for path in known if _is_own(path) and _key(path[1]) in removing}
    # Flat copies go too, unless another hierarchy needs them. Other programs make such copies of
    # the parent and of the whole path as well.
    needed = {_key(part) for path in known if path[1:] and path not in unwanted for part in path}
    copies = {_key(text) for path in unwanted for text in (*path, "/".join(path))}
    copies = (copies | removing) - needed
    unwanted |= {path for path in known if len(path) == 1 and _key(path[0]) in copies}
    kept = tuple(path for path in known if path not in unwanted)
    # A keyword that the owner gave stays theirs, and is not filed under dcmd.
    present = {path[-1].casefold(): path for path in reversed(kept)}
    wanted = tuple(present.get(k.casefold(), (ROOT, k)) for k in adding.values())
    added = tuple(k for k in adding.values() if k.casefold() not in present)
    return KeywordChange(kept, wanted, frozenset(unwanted), added)


def own_keywords(paths: Sequence[KeywordPath]) -> tuple[str, ...]:
    """The keywords that are filed under dcmd, as the flat list spells them."""
    filed = [path[1] for path in paths if _is_own(path)]
    flat = [path[0] for path in paths if len(path) == 1]
    spelling = {_key(keyword): keyword for keyword in [*reversed(filed), *flat]}
    return tuple(dict.fromkeys(spelling[_key(keyword)] for keyword in filed))


def _is_own(path: KeywordPath) -> bool:
    return len(path) == 2 and path[0].casefold() == ROOT


def _key(keyword: str) -> str:
    """For comparing keywords across lists, each of which writes its separator as a hyphen."""
    return keyword.casefold().replace("|", "-").replace("/", "-")
