"""What has happened to a photo before: recognise it, and notice what people have done since."""

from dataclasses import dataclass, replace

from dcmd.catalogue.database import Catalogue
from dcmd.catalogue.records import Choice, Photo
from dcmd.disk.places import Place, locate
from dcmd.disk.volumes import mounted_volumes
from dcmd.formats.interface import Content
from dcmd.process.photofile import describe
from dcmd.vision import sketch


@dataclass(frozen=True)
class History:
    photo: Photo
    """A record of the file as it is now, with all that still holds from earlier ones."""
    choice: Choice | None = None
    put_back: bool = False
    """dcmd had turned this file, and its original is back: a fresh copy, or a person's verdict."""


def recall(catalogue: Catalogue, place: Place, content: Content, here: Photo | None) -> History:
    """Find the photo by its content. `here` is the record of the last file at this place."""
    choice = catalogue.choice(content.picture_hash)
    if here and here.fingerprint == content.content_hash:
        return History(describe(content, place, here), choice)

    relatives = catalogue.photos_showing(content.picture_hash)
    if here and here.original == content.content_hash:
        fresh = replace(describe(content, place), id=here.id)
        if here.turned and not choice:
            return History(fresh, Choice(picture=content.picture_hash), put_back=True)
        return History(fresh, choice)
    if twins := [photo for photo in relatives if photo.fingerprint == content.content_hash]:
        moved = next(filter(_has_gone, twins), None)
        photo = describe(content, place, moved or twins[0])
        return History(photo if moved else replace(photo, id=None), choice)
    if edit := catalogue.edit_that_made(content.content_hash):
        # dcmd's own work, with no record: a power cut came between the write and the saving.
        photo = describe(content, place)
        return History(
            replace(photo, edit=edit.id, turned=edit.turned, keyword=edit.keyword), choice
        )

    new = describe(content, place)
    if not (here and here.picture == content.picture_hash):
        here = next((photo for photo in relatives if _may_have_become(photo, new)), None)
    if here is None:
        return History(new, choice)
    return _changed_elsewhere(content, place, here, choice, here.orientation != new.orientation)


def recall_by_sight(
    history: History, place: Place, content: Content, here: Photo | None, seen: bytes
) -> History:
    """Recognise a photo whose pixels another program has rewritten, from its sketch."""
    if here is None or here.sketch is None or history.photo.id or history.photo.edit:
        return history
    if history.photo.taken not in (None, here.taken):
        return history  # The same view, shot again.
    if (turn := sketch.turn_between(here.sketch, seen)) is None:
        return history
    rewritten = _changed_elsewhere(content, place, here, history.choice, was_turned=turn != 0)
    return replace(rewritten, photo=replace(rewritten.photo, settings=""))


def _changed_elsewhere(
    content: Content, place: Place, earlier: Photo, choice: Choice | None, was_turned: bool
) -> History:
    photo = describe(content, place, earlier)
    if was_turned or earlier.reviewed:
        choice = choice or Choice(picture=content.picture_hash)
    if was_turned:
        photo = replace(photo, settings="", turned=0, reviewed=True)
    if earlier.keyword and earlier.keyword not in content.facts.keywords:
        choice = replace(choice or Choice(picture=content.picture_hash), leave_keywords=True)
        photo = replace(photo, keyword=None)
    return History(photo, choice)


def _may_have_become(earlier: Photo, new: Photo) -> bool:
    """Whether `new` is that file, edited and renamed, and not another copy of the picture."""
    is_same_shot = (earlier.camera, earlier.taken) == (new.camera, new.taken)
    return is_same_shot and earlier.original != new.fingerprint and _has_gone(earlier)


def _has_gone(photo: Photo) -> bool:
    path = locate(photo, mounted_volumes() if photo.volume else ())
    try:
        return path is not None and not path.exists()
    except OSError:
        return False
