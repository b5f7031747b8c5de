"""Photos for the cards, chosen by asking the host's dcmd what it would do with them."""

import csv
import json
import random
import subprocess
import sys

import cv2
import numpy as np


def dry_run(folder):
    command = [sys.executable, "-m", "dcmd", "run", "--dry-run", "--json", "--config", "/dev/null"]
    command += ["--state-dir", folder / "state", folder]
    lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
    return [json.loads(line) for line in lines]


def samples(shared, folder):
    """Return small JPEGs that need a quarter turn, and others that need just a keyword."""
    with (shared / "photos/test.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if "other" not in row["categories"]]
    random.Random(0).shuffle(rows)
    for number, row in enumerate(rows[:250]):
        picture = cv2.imread(str(shared / "photos" / row["path"]))
        if picture.shape[0] > picture.shape[1]:  # As a camera without a sensor stores a tall shot.
            picture = np.rot90(picture)
        cv2.imwrite(str(folder / f"{number}.jpg"), picture)
    changed = [answer for answer in dry_run(folder) if answer["status"] == "changed"]
    changed.sort(key=lambda answer: -answer["confidence"])
    sideways = [(folder / a["path"]).read_bytes() for a in changed if a["turn"] == 90]
    upright = [(folder / a["path"]).read_bytes() for a in changed if not a["turn"]]
    return sideways, upright


def numbered(photos, folder="DCIM/100TEST"):
    return {f"{folder}/IMG_{number:04}.JPG": data for number, data in enumerate(photos)}


def enlarged(photo, width, height, progressive=False):
    picture = cv2.resize(cv2.imdecode(np.frombuffer(photo, np.uint8), 1), (width, height))
    options = [cv2.IMWRITE_JPEG_PROGRESSIVE, int(progressive), cv2.IMWRITE_JPEG_QUALITY, 90]
    return cv2.imencode(".jpg", picture, options)[1].tobytes()


def as_png(photo):
    return cv2.imencode(".png", cv2.imdecode(np.frombuffer(photo, np.uint8), 1))[1].tobytes()


def tags(files, folder):
    """Return each file's Orientation and keywords, as exiftool reads them."""
    folder.mkdir()
    paths = [folder / f"{number}.jpg" for number in range(len(files))]
    for path, data in zip(paths, files.values(), strict=True):
        path.write_bytes(data)
    command = ["exiftool", "-json", "-n", "-IFD0:Orientation", "-XMP:HierarchicalSubject", *paths]
    found = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    return dict(zip(files, found, strict=True))
