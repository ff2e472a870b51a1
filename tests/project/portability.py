"""What only Linux has stays in devices/system/ and cmake/system.cmake."""

import re
import sys
from pathlib import Path

FOLDERS = ["devices", "params", "nodes", "dynet_lite", "dynet", "examples", "benchmarks", "cmake"]
LINUX_ONLY = re.compile(
    r"""
    "/(proc|sys)\b | __linux__ | __GLIBC__ | -lrt\b | --as-needed
    | <(linux/\w+|malloc|endian|sys/(auxv|epoll|eventfd|prctl|sendfile|syscall|sysinfo|vfs))\.h>
    | \b( sched_[gs]et(affinity|cpu) | cpu_set_t | CPU_(AND|COUNT|ISSET|SET|ZERO) | pthread_\w+_np
        | madvise | mremap | memfd_create | malloc_trim | mallopt | _SC_LEVEL\w+
        | MAP_(HUGETLB|NORESERVE|POPULATE) | O_(DIRECT|NOATIME|PATH|TMPFILE) | AT_EMPTY_PATH
        | renameat2 | statx | st_[acm]tim | (posix_)?fallocate | posix_fadvise | fdatasync
        | copy_file_range | pipe2 | SOCK_(CLOEXEC|NONBLOCK|SEQPACKET) | MSG_NOSIGNAL | gettid
        )\b
    """,
    re.VERBOSE,
)


def check_the_check():
    for text in ['open("/proc/self/fd")', "#include <malloc.h>", "O_WRONLY | O_TMPFILE", "-lrt"]:
        assert LINUX_ONLY.search(text), text
    assert not LINUX_ONLY.search("open(path, O_DIRECTORY | O_CLOEXEC)")


def main():
    check_the_check()
    root = Path(sys.argv[1])
    found = []
    for path in sorted(path for folder in FOLDERS for path in (root / folder).rglob("*")):
        is_the_place = "system" in (path.stem, path.parent.name)
        if path.suffix in {".h", ".cc", ".cu", ".cmake"} and not is_the_place:
            for match in LINUX_ONLY.finditer(path.read_text(encoding="utf-8")):
                found.append(f"{path.relative_to(root)}: {match[0]} belongs in devices/system/")
    sys.exit("\n".join(found) or 0)


main()
