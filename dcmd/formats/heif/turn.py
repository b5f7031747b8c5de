"""Turn a HEIF picture by the `irot` property, with its thumbnails and maps. No pixel is touched."""

from dcmd.base.errors import RefusedError
from dcmd.base.splice import Splice
from dcmd.formats.boxes import Box, first
from dcmd.formats.heif.items import DAMAGED, Index, Item, Number, Property
from dcmd.formats.splices import applied, growth

_ROTATION_HEAD = b"\0\0\0\x09irot"
_MAX_COMPANIONS = 64
# Boxes that are known to hold no file offsets, apart from those of `iloc`.
_MOVABLE = {b"ftyp", b"meta", b"mdat", b"free", b"skip"}
_MOVABLE |= {b"hdlr", b"dinf", b"pitm", b"iinf", b"iref", b"iprp", b"idat", b"iloc", b"grpl"}


def plan_turn(index: Index, degrees: int) -> list[Splice]:
    """Turn the displayed picture clockwise. Raises RefusedError where that is not provably safe."""
    angles = {item: _angle_after(item, degrees) for item in _family(index)}
    values = {p: p.data[0] & 3 for p in index.properties if p.box.type == b"irot" and p.data}
    users: dict[Property, set[int | None]] = {}
    for item in index.items:
        for used, _ in item.associations:
            users.setdefault(used, set()).add(angles.get(item))

    splices = []
    for rotation in values:
        angle, *others = users.get(rotation, [None])
        if angle is not None and not others:
            values[rotation] = angle
            splices.append(Splice(rotation.box.body, rotation.data[:1], bytes([angle])))
    left_over = {
        item: angle
        for item, angle in angles.items()
        if not any(values.get(used) == angle for used, _ in item.associations)
    }
    return _with_new_rotations(index, splices, values, left_over) if left_over else splices


def _family(index: Index) -> list[Item]:
    """The primary picture, and all that must turn with it."""
    family = [index.primary]
    for item in family:
        maps = index.attached(item, b"auxl")
        if any(other.orientation != item.orientation for other in maps):
            raise RefusedError("its depth, gain or alpha map is not turned as the picture is")
        family += (other for other in index.attached(item, b"thmb") + maps if other not in family)
        if len(family) > _MAX_COMPANIONS:
            raise RefusedError(f"it has more than {_MAX_COMPANIONS} thumbnails and maps")
    # A derived picture takes its inputs as turned, and states a size that would then be wrong.
    members = set(family)
    for item in index.items:
        if members.intersection(item.targets(b"dimg")):
            what = "its HDR version" if item.type == b"tmap" else "another picture in it"
            raise RefusedError(f"{what} is derived from the picture, and would not turn with it")
    return family


def _angle_after(item: Item, degrees: int) -> int:
    """The value of its `irot` after the turn, in quarters anticlockwise."""
    steps = [p for p, _ in item.associations if p.box.type in (b"clap", b"irot", b"imir")]
    kinds = [step.box.type for step in steps]
    is_usual = kinds == [kind for kind in (b"clap", b"irot", b"imir") if kind in kinds]
    if not is_usual or not all(step.data for step in steps):
        raise RefusedError("it crops, turns and mirrors its picture in an unusual order")
    quarters = degrees // 90 if b"imir" in kinds else -degrees // 90  # a mirror reverses a turn
    return (int.from_bytes(item.property_data(b"irot")[:1]) + quarters) % 4


def _with_new_rotations(
    index: Index, splices: list[Splice], values: dict[Property, int], angles: dict[Item, int]
) -> list[Splice]:
    """Give each of these items an `irot` with its angle, which makes the `meta` box longer."""
    maps = [box for box in index.property_parts if box.type == b"ipma"]
    store, parent = first(index.property_parts, b"ipco"), first(index.parts, b"iprp")
    if len(maps) != 1 or not store or not parent or index.properties[-1].box.end != store.end:
        raise RefusedError("its properties are listed in an unusual way")
    places = {values[p]: place for place, p in enumerate(index.properties, 1) if p in values}
    missing = sorted(set(angles.values()) - set(places))
    places |= {angle: place for place, angle in enumerate(missing, len(index.properties) + 1)}
    added = Splice(store.end, b"", b"".join(_ROTATION_HEAD + bytes([angle]) for angle in missing))
    links = [s for item, angle in angles.items() for s in _associate(index, item, places[angle])]

    extra = growth([added, *links])
    grown = (
        (store, len(added.new)),
        (maps[0], growth(links)),
        (parent, extra),
        (index.meta, extra),
    )
    sizes = [_resized(index, box, by) for box, by in grown]
    return _with_room(index, [*splices, *links, added, *sizes], extra)


def _associate(index: Index, item: Item, place: int) -> list[Splice]:
    size, count = index.association_size, item.association_count
    essential = 1 << 8 * size - 1
    if place >= essential or count is None or count.value == 255:
        raise RefusedError("its list of properties has no room for a rotation")
    new = (essential | place).to_bytes(size)
    at = {used.box.type: at for used, at in item.associations}
    if b"irot" in at:
        return [Splice(at[b"irot"], index.reader.peek(at[b"irot"], size), new)]
    end = count.at + 1 + count.value * size
    return [_increased(count, 1), Splice(at.get(b"imir", end), b"", new)]


def _with_room(index: Index, splices: list[Splice], extra: int) -> list[Splice]:
    """Take the room from a `free` box that follows, or else move the rest of the file."""
    meta, reader = index.meta, index.reader
    free = next((box for box in index.top if box.start == meta.end and box.type == b"free"), None)
    if free and free.content.size < extra:
        free = None
    if extra and not free:
        is_known = all(box.type in _MOVABLE for box in index.top + index.parts)
        if not is_known or index.top[-1].end != reader.size:
            raise RefusedError("a rotation would have to be added, and would move its maker's data")
        splices = [*splices, *(_increased(offset, extra) for offset in index.file_offsets)]
    # One splice, because the box would be broken between any two of its changes.
    old = reader.peek(meta.start, meta.end - meta.start)
    new = applied(old, splices, meta.start)
    if extra and free:
        old += reader.peek(free.start, extra + 8)
        new += (free.end - free.start - extra).to_bytes(4) + b"free"
    return [Splice(meta.start, old, new)]


def _resized(index: Index, box: Box, extra: int) -> Splice:
    size = box.end - box.start
    if index.reader.peek(box.start, 4) != size.to_bytes(4):
        raise RefusedError("its boxes state their sizes in an unusual way")
    return _increased(Number(size, box.start, 4), extra)


def _increased(number: Number, extra: int) -> Splice:
    value, at, size = number
    if (value + extra) >> 8 * size:
        raise RefusedError(DAMAGED)
    return Splice(at, value.to_bytes(size), (value + extra).to_bytes(size))
