import os

from dcmd.disk import folder


def die_at(step, action):
    """Run `action` in a child that is killed before its `step`th write. Return whether it was."""
    if not (child := os.fork()):
        calls = iter(range(step, -1, -1))

        def fatal(function):
            return lambda *args, **kw: function(*args, **kw) if next(calls) else os._exit(9)

        for name in "pwrite", "fsync", "rename", "unlink", "chmod", "utime":
            setattr(os, name, fatal(getattr(os, name)))
        folder.libc.renameat2 = fatal(folder.libc.renameat2)
        try:
            action()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, 9)
    return status == 9
