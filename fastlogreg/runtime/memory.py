"""How much memory the process may still take, and the refusal of work that needs more."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

ALWAYS_GRANTED = 1e8  # bytes; asking the system about so little would cost more than it is worth

_ROOT = Path("/")
# By the type of the cgroup file system (version 2, then 1): the files that hold a group's limit and its
# usage, and the entries of memory.stat that count cached files, which the kernel drops when it needs room.
_CGROUP_FILES = {
    "cgroup2": ("memory.max", "memory.current", ("active_file", "inactive_file")),
    "cgroup": (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}


def available_memory() -> float:
    """The bytes left under the tightest limit: the host's memory, a container's, or the process's own."""
    rooms = [psutil.virtual_memory().available, *_cgroup_room(), *_process_room()]
    return float(max(min(rooms), 0))


def require_memory(needed: float, cause: str) -> None:
    """Raise MemoryError unless `needed` bytes are available. `cause` says what needs them, and any remedy."""
    if needed > ALWAYS_GRANTED and needed > (available := available_memory()):
        raise MemoryError(
            f"About {needed / 1e9:,.1f} GB of memory is needed, and {available / 1e9:,.1f} GB is available. "
            f"{cause}"
        )


def _process_room() -> Iterator[int]:
    """What is left under `ulimit -v` and `ulimit -d`, on the systems that enforce them."""
    if not hasattr(psutil, "RLIMIT_AS"):
        return
    process = psutil.Process()
    used = process.memory_info()
    for resource, taken in (psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data):
        limit = process.rlimit(resource)[0]
        if limit != psutil.RLIM_INFINITY:
            yield limit - taken


def _cgroup_room() -> Iterator[int]:
    """What is left in each Linux control group that limits the process. Containers are made of these."""
    for kind, folder in _cgroup_folders():
        limit_file, usage_file, cache_entries = _CGROUP_FILES[kind]
        limit = "".join(_lines(folder / limit_file))
        if limit.isdigit():  # a group without a limit has no such file, or "max" in it
            usage = int("".join(_lines(folder / usage_file)) or 0)
            entries = map(str.split, _lines(folder / "memory.stat"))
            cached = sum(int(entry[1]) for entry in entries if entry and entry[0] in cache_entries)
            yield int(limit) - max(usage - cached, 0)


def _cgroup_folders() -> Iterator[tuple[str, Path]]:
    """The process's memory group and the visible groups above it, each with its type of file system."""
    groups = {}
    for line in _lines(_ROOT / "proc/self/cgroup"):
        _, controllers, group = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = PurePosixPath(group)
    for line in _lines(_ROOT / "proc/self/mountinfo"):
        mount, _, file_system = line.partition(" - ")
        kind = file_system.partition(" ")[0]
        if kind in groups:
            top_group, mount_point = mount.split()[3:5]
            below = (
                groups[kind].relative_to(top_group).parts if groups[kind].is_relative_to(top_group) else ()
            )
            for depth in range(len(below) + 1):
                yield kind, _ROOT.joinpath(mount_point.lstrip("/"), *below[:depth])


def _lines(path: Path) -> list[str]:
    """No lines if the file is absent or may not be read."""
    with suppress(OSError):
        return path.read_text(errors="replace").splitlines()
    return []
