"""The only code that talks to a camera. It lists and reads, and has no call that writes.

It is a process of its own, so that the daemon's sandbox need not open to USB, and a driver that
hangs or crashes stops nothing else. Standard input is a socket. A request is a JSON list, and so is
its answer, on one line: [null, value], or [the kind of fault, its cause].

["open", port or null]  ->  [model, port] of each camera. If there is just one, it is opened.
["list", folder]        ->  [[name, size, mtime] of each file, name of each folder]
["read", folder, name]  ->  null, once the file is written to the descriptor sent with the request
"""

import json
import os
import socket
import warnings
from typing import Any

try:
    import gphoto2 as gp
except ImportError:
    gp = None


class _Reader:
    def __init__(self) -> None:
        self.camera: Any = None

    def open(self, port: str | None) -> list[tuple[str, str]]:
        # libgphoto2 also offers mounted cards, as "disk:" ports.
        found = [(m, p) for m, p in gp.Camera.autodetect().items() if p.startswith(port or "usb:")]
        if len(found) == 1:
            ports, models = gp.PortInfoList(), gp.CameraAbilitiesList()
            ports.load()
            models.load()
            self.camera = gp.Camera()
            self.camera.set_abilities(models[models.lookup_model(found[0][0])])
            self.camera.set_port_info(ports[ports.lookup_path(found[0][1])])
            self.camera.init()
        return found

    def list(self, folder: str) -> Any:
        files = []
        for name in self.camera.folder_list_files(folder).keys():  # noqa: SIM118 (no dict)
            info = self.camera.file_get_info(folder, name)
            files.append((name, info.file.size, info.file.mtime))
        return files, [*self.camera.folder_list_folders(folder).keys()]

    def read(self, folder: str, name: str, fd: int) -> None:
        """A CameraFile that has a descriptor keeps nothing in memory, and closes it at its end."""
        target = gp.check_result(gp.gp_file_new_from_fd(fd))
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            self.camera.file_get(folder, name, gp.GP_FILE_TYPE_NORMAL, target)


def _answer(reader: _Reader, request: list[Any], fds: list[int]) -> tuple[str | None, Any]:
    if not gp:
        return "no library", None
    actions: dict[str, Any] = {"open": reader.open, "list": reader.list, "read": reader.read}
    try:
        return None, actions[request[0]](*request[1:], *fds)
    except gp.GPhoto2Error as error:
        kinds = {
            gp.GP_ERROR_IO_USB_CLAIM: "claimed",
            gp.GP_ERROR_IO_LOCK: "claimed",
            gp.GP_ERROR_CAMERA_BUSY: "busy",
            gp.GP_ERROR_NOT_SUPPORTED: "unsupported",
        }
        return kinds.get(error.code, "other"), error.string


def main() -> None:
    reader = _Reader()
    with socket.socket(fileno=os.dup(0)) as client:
        try:
            while (received := socket.recv_fds(client, 1 << 16, 1))[0]:
                answer = _answer(reader, json.loads(received[0]), received[1])
                client.sendall(json.dumps(answer).encode() + b"\n")
        except ConnectionError:
            pass  # The import has been stopped.
        finally:
            if reader.camera:
                gp.gp_camera_exit(reader.camera)


if __name__ == "__main__":
    main()
