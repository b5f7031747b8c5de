"""Runs in the guest, on the kernel's drivers: edits.py edit|naive FOLDER, or recover IMAGE..."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

from dcmd.base.splice import Splice, spliced
from dcmd.disk.safewrite import SafeWriter

writer = SafeWriter(Path("/var/tmp/edits"))


def temp_and_rename(path, splices, seen, backwards):
    """The usual way to replace a file, which is right on ext4."""
    with path.open("rb") as old, path.with_suffix(".NEW").open("wb") as new:
        new.writelines(spliced(old, splices))
        new.flush()
        os.fsync(new.fileno())
    path.with_suffix(".NEW").replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)


if __name__ == "__main__":
    action, *arguments = sys.argv[1:]
    if action == "recover":
        for image in arguments:
            subprocess.run(["mount", "-o", f"loop,offset={1 << 20}", image, "/mnt"], check=True)
            print(image, *writer.recover_tree(Path("/mnt")))
            subprocess.run(["umount", "/mnt"], check=True)
    else:
        rewrite = writer.rewrite if action == "edit" else temp_and_rename
        for step, name, *details in pickle.loads(Path("/share/edits.pickle").read_bytes()):
            path = Path(arguments[0], name)
            if step == "create":
                writer.create(path, details)
            elif step == "remove":
                writer.remove(path, path.stat())
            else:
                splices, backwards = details
                rewrite(path, [Splice(*splice) for splice in splices], path.stat(), backwards)
