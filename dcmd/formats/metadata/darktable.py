"""The orientation in darktable's history, which it obeys in place of tiff:Orientation."""

from dcmd.base.errors import RefusedError
from dcmd.base.splice import Splice
from dcmd.formats.metadata.xmp import Node, Packet

_SPACE = "http://darktable.sf.net/"
_FLIP_VERSION = "2"
# The parameter of the flip module for each EXIF Orientation. "ffffffff" means the file's own.
_FLIPS = {n: f"{bits:02x}000000" for n, bits in enumerate((0, 2, 3, 1, 4, 5, 7, 6), start=1)}
# These modules place their effect on the picture as flipped, so a new flip would move it.
_PLACED_AFTER_FLIP = {"crop": "crop", "clipping": "crop", "graduatednd": "graduated filter"}


def read_flip(packet: Packet) -> int | None:
    """The Orientation that the history sets, or None if it leaves that to the photo."""
    flip = _steps_in_force(packet).get("flip")
    if not flip or _text(flip, "modversion") != _FLIP_VERSION:
        return None
    if _text(flip, "enabled") == "0":
        return 1
    return next((n for n, params in _FLIPS.items() if params == _text(flip, "params")), None)


def set_flip(packet: Packet, orientation: int) -> list[Splice]:
    """Make darktable show this Orientation. A packet that is not darktable's needs no change."""
    if any(node.children[0].children for node in _lists(packet, "history_operation")):
        raise RefusedError("its darktable history is in an old format, and would hide a turn")
    if not (histories := _lists(packet, "history")) or read_flip(packet) == orientation:
        return []
    steps = _steps_in_force(packet)
    for module, effect in _PLACED_AFTER_FLIP.items():
        if module in steps and _text(steps[module], "enabled") != "0":
            raise RefusedError(f"a turn would move the {effect} in its darktable history")
    values = {"enabled": "1", "modversion": _FLIP_VERSION, "params": _FLIPS[orientation]}
    if flip := steps.get("flip"):
        fields = {name: _field(flip, name) for name in values}
        if not all(fields.values()):
            raise RefusedError("its darktable history is damaged")
        return [packet.set_text(field, values[name]) for name, field in fields.items() if field]
    sequence = histories[0].children[0]
    count = len(sequence.children)
    if _history_end(packet, count) < count:
        raise RefusedError("its darktable history ends in undone steps, which would hide a turn")
    values = {"num": str(count), "operation": "flip", **values}
    values |= {"multi_name": "", "multi_priority": "0"}
    attributes = "".join(f' {histories[0].prefix}{name}="{v}"' for name, v in values.items())
    step = packet.append(sequence, f"<{sequence.prefix}li{attributes}/>")
    return [step, *packet.set_number((_SPACE, "history_end"), count + 1)]


def _lists(packet: Packet, name: str) -> list[Node]:
    return [node for node in packet.properties((_SPACE, name)) if node.children]


def _history_end(packet: Packet, default: int) -> int:
    end = packet.number((_SPACE, "history_end"))
    return default if end is None else end


def _steps_in_force(packet: Packet) -> dict[str, Node]:
    """The last step of each module, leaving out those that were undone."""
    steps = [step for node in _lists(packet, "history")[:1] for step in node.children[0].children]
    return {_text(step, "operation"): step for step in steps[: _history_end(packet, len(steps))]}


def _field(step: Node, name: str) -> Node | None:
    """darktable writes attributes, which exiftool rewrites as elements."""
    holders = (step, *step.children[:1])  # the second may be a nested rdf:Description
    nodes = (node for holder in holders for node in (*holder.attributes, *holder.children))
    return next((node for node in nodes if node.name == (_SPACE, name)), None)


def _text(step: Node, name: str) -> str:
    field = _field(step, name)
    return field.text.strip() if field else ""
