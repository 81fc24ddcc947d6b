"""The processes that this test run has started, from /proc."""

import os
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    command: str

    @property
    def is_worker(self):
        return self.command.endswith("winnow\0worker\0")

    @property
    def is_executor(self):
        return "CoarseGrainedExecutorBackend" in self.command

    def alive(self):
        return (now := read(self.pid)) is not None and now.command == self.command  # a zombie has no command

    def environment(self):
        try:
            return Path(f"/proc/{self.pid}/environ").read_text(errors="replace")
        except (ProcessLookupError, FileNotFoundError):  # it has ended, as one that another test killed has
            return ""

    def sockets(self):
        """The local address and the state of each TCP socket."""
        held = set()
        for descriptor in Path(f"/proc/{self.pid}/fd").iterdir():
            try:
                held.add(os.readlink(descriptor))
            except FileNotFoundError:
                continue
        tables = [table for name in ("tcp", "tcp6") if (table := Path("/proc/net", name)).exists()]
        rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
        return [(row[1].split(":")[0], row[3]) for row in rows if f"socket:[{row[9]}]" in held]


def read(pid):
    try:
        parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1]
        return Process(pid, int(parent), Path(f"/proc/{pid}/cmdline").read_text(errors="replace"))
    except OSError:
        return None


def descendants():
    everyone = [found for name in os.listdir("/proc") if name.isdigit() and (found := read(int(name)))]
    ours, parents = [], {os.getpid()}
    while children := [process for process in everyone if process.parent in parents]:
        ours, parents = ours + children, {child.pid for child in children}
    return ours


def executors_workers():
    ours = descendants()
    executors = {process.pid for process in ours if process.is_executor}
    return [process for process in ours if process.is_worker and process.parent in executors]


def eventually(holds):
    for _ in range(1200):
        if holds():
            return True
        time.sleep(0.05)
    return False
