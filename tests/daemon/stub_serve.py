"""`dcmd serve` around a pipeline that only marks files, so that tests see just the daemon's part.

A file that begins with "crash" ends the process, "eio" and "full" fail, and "slow" takes a while.
"""

import errno
import os
import sys
import time
import types
from collections import deque

from dcmd.base.errors import ModelError
from dcmd.base.splice import Splice
from dcmd.cli.main import main
from dcmd.disk.safewrite import SafeWriter
from dcmd.process.outcome import Outcome


class Pipeline:
    def __init__(self, config):
        if config.engine == "bayes":
            raise ModelError("no such model")
        self._writer = SafeWriter(config.state_dir)

    def process_all(self, paths):
        ahead = deque()
        for path in paths:
            ahead.append(path)
            if len(ahead) > 3:
                yield self.process(ahead.popleft())
        yield from map(self.process, ahead)

    def process(self, path):
        print(path.name, flush=True)
        data = path.read_bytes()
        if data.startswith(b"crash"):
            os._exit(9)
        if data.startswith(b"slow"):
            time.sleep(0.05)
        if number := {b"eio": errno.EIO, b"full": errno.ENOSPC}.get(data):
            path.open("r+b").close()  # Raises an event, as a failed edit does.
            return Outcome(path, "failed", os.strerror(number), errno=number)
        if not data or data.endswith(b"+"):
            return Outcome(path, route="known")
        self._writer.rewrite(path, [Splice(len(data), b"", b"+")], path.stat())
        return Outcome(path, "changed")

    def close(self):
        pass


if __name__ == "__main__":
    sys.modules["dcmd.process.pipeline"] = types.SimpleNamespace(Pipeline=Pipeline)
    main()
