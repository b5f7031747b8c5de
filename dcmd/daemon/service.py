"""The daemon's loop. It runs in the main thread, so a worker that is stuck pings no watchdog."""

import fcntl
import os
import queue
import signal
import subprocess
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import msgspec

from dcmd.base.errors import DcmdError
from dcmd.config import Config
from dcmd.daemon import journal
from dcmd.daemon.hook import Hook
from dcmd.daemon.inbox import Inbox
from dcmd.daemon.listener import Listener
from dcmd.daemon.memory import release_free_memory, within_memory_limit
from dcmd.daemon.quarantine import Quarantine
from dcmd.daemon.source import Source
from dcmd.daemon.status import Progress, Status
from dcmd.daemon.targets import Target, targets
from dcmd.disk.safewrite import SafeWriter
from dcmd.disk.state import make_state_dir
from dcmd.disk.volumes import Volume
from dcmd.process.finding import Finder
from dcmd.process.outcome import Outcome
from dcmd.process.pipeline import Pipeline

TURN_SECONDS = 5.0
"""How long one card may keep the others waiting."""
_POLL_SECONDS = 2.0


class Service:
    def __init__(self, config: Config, reread_config: Callable[[], Config]) -> None:
        self._config, self._reread_config = within_memory_limit(config), reread_config
        self._writer = SafeWriter(config.state_dir)
        self._sources: dict[Target, Source] = {}
        self._unmounted: list[Progress] = []
        self._mounts: dict[int, Volume] | None = None
        self._wakeups: queue.SimpleQueue[None] = queue.SimpleQueue()  # Safe in a signal handler.
        self._stopping = self._reloading = False
        self._next_ping = 0.0

    def run(self) -> None:
        """Serve until SIGTERM or SIGINT. SIGHUP reads the config again."""
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._on_signal)
        state_dir = self._config.state_dir
        make_state_dir(state_dir)
        with ExitStack() as stack:
            try:
                lock = stack.enter_context((state_dir / "daemon.lock").open("ab"))
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise DcmdError(f"another dcmd serve is using {state_dir}") from None
            self._pipeline = Pipeline(self._config)
            stack.callback(lambda: self._pipeline.close())
            self._quarantine = stack.enter_context(closing(Quarantine(state_dir)))
            self._hook = stack.enter_context(closing(Hook()))
            self._listener = Listener(state_dir, self._status, self._wake)
            self._follow_mounts()
            self._listener.start()
            stack.callback(self._listener.close)
            journal.notify("READY=1")
            while not self._stopping:
                self._step()
            journal.notify("STOPPING=1\nSTATUS=")
            for source in self._sources.values():
                source.close()

    def _step(self) -> None:
        if not self._listener.is_alive():
            raise DcmdError("mounts can no longer be followed")
        if self._reloading:
            self._reload()
        self._follow_mounts()
        for target, source in self._sources.items():
            source.poll()
            if not self._is_interrupted():
                self._serve(target, source)
        self._ping()
        now = time.monotonic()
        due = min([now + _POLL_SECONDS, *(source.due for source in self._sources.values())])
        with suppress(queue.Empty):
            self._wakeups.get(timeout=max(0, due - now))

    def _serve(self, target: Target, source: Source) -> None:
        if source.is_busy and source.progress.state != "working":
            source.progress.state = "working"
            self._announce(source.progress)
        if source.due <= time.monotonic():
            source.rescan_if_due(self._writer, self._ping)
            self._take_turn(source)
            release_free_memory()
        if source.progress.state == "working" and not source.is_busy:
            self._finish(target, source)

    def _finish(self, target: Target, source: Source) -> None:
        if source.finish() and not target.is_card:
            journal.log_progress(source.progress)
        if target.is_card and source.progress.state == "done" and self._config.cards.unmount:
            self._unmount(source)
        self._announce(source.progress)

    def _take_turn(self, source: Source) -> None:
        deadline = time.monotonic() + TURN_SECONDS
        in_hand: deque[os.stat_result] = deque()
        suspects = []

        def photos() -> Iterator[Path]:
            while time.monotonic() < deadline and not self._is_interrupted():
                if not (photo := source.take()):
                    return
                if self._quarantine.is_suspect(*photo):
                    suspects.append(photo)
                    continue
                self._quarantine.begin(*photo)
                in_hand.append(photo[1])
                yield photo[0]

        for outcome in self._pipeline.process_all(photos()):
            self._quarantine.end()
            self._record(source, outcome, in_hand.popleft())
        for path, status in suspects:
            if self._quarantine.is_poison(path, status):
                reason = f"it stopped the daemon twice; to try again, see {self._quarantine.file}"
                outcome = Outcome(path, "skipped", reason)
            else:
                self._quarantine.begin(path, status)
                outcome = self._pipeline.process(path)
                self._quarantine.end()
            self._record(source, outcome, status)

    def _record(self, source: Source, outcome: Outcome, taken: os.stat_result) -> None:
        source.record(outcome, taken)
        journal.log_outcome(outcome)
        self._ping()

    def _follow_mounts(self) -> None:
        if self._mounts is self._listener.mounts:
            return
        self._mounts = self._listener.mounts
        old, new = self._sources, {}
        for target in targets(self._config, self._mounts):
            inbox = Inbox(self._config.settle_seconds, self._wake)
            progress, finder = target.new_progress(), Finder(self._config)
            new[target] = old.get(target) or Source(target.top, progress, inbox, finder)
        self._sources = new
        for target in old.keys() - new.keys():
            old[target].close()
            if target.is_card and old[target].progress.state != "unmounted":
                self._announce(_removed(old[target].progress))
        for target in new.keys() - old.keys():
            if target.is_card:
                self._unmounted = []
            self._announce(new[target].progress)

    def _unmount(self, source: Source) -> None:
        """Through systemd, since an unmount inside the sandbox would not reach the host."""
        tool = ["systemd-mount", "--umount"] if journal.under_systemd() else ["umount"]
        root = source.top if self._config.cards.folder == "." else source.top.parent
        result = subprocess.run([*tool, root], capture_output=True, text=True, errors="replace")
        if result.returncode:
            journal.warning(f"{root} could not be unmounted: {result.stderr.strip()}")
        else:
            source.close()
            source.progress.state = "unmounted"
            self._unmounted = [*self._unmounted, source.progress]

    def _reload(self) -> None:
        self._reloading = False
        try:
            config = within_memory_limit(self._reread_config())
            if config.state_dir != self._config.state_dir:
                raise DcmdError("a new state_dir needs `sudo dcmd install`, or a restart")
        except DcmdError as error:
            journal.warning(f"the old settings stay: {error}")
            return
        self._pipeline.close()
        del self._pipeline  # There is no room for two sets of models.
        try:
            self._pipeline = Pipeline(config)
        except DcmdError as error:
            journal.warning(f"the old settings stay: {error}")
            self._pipeline = Pipeline(self._config)
            return
        for source in self._sources.values():
            source.close()
        self._config, self._sources, self._mounts = config, {}, None
        journal.info("reloaded the settings")

    def _announce(self, progress: Progress) -> None:
        if progress.kind == "card":
            journal.log_progress(progress)
            self._hook.call(self._config.hook, progress)
        self._next_ping = 0.0
        self._ping()

    def _ping(self) -> None:
        if (now := time.monotonic()) >= self._next_ping:
            self._next_ping = now + 1
            journal.notify(f"WATCHDOG=1\nSTATUS={self._status()}")

    def _status(self) -> Status:
        mounted = [s.progress for s in self._sources.values() if s.progress.state != "unmounted"]
        return Status(os.getpid(), mounted + self._unmounted)

    def _is_interrupted(self) -> bool:
        return self._stopping or self._reloading or self._mounts is not self._listener.mounts

    def _on_signal(self, number: int, _: object) -> None:
        if number == signal.SIGHUP:
            self._reloading = True
        else:
            self._stopping = True
        self._wake()

    def _wake(self) -> None:
        if self._wakeups.empty():
            self._wakeups.put(None)


def _removed(progress: Progress) -> Progress:
    is_early = progress.state in ("working", "failed")
    problem = "removed before it was done; dcmd will go on when it returns" if is_early else None
    return msgspec.structs.replace(progress, state="removed", problem=problem)
