"""The image's entry point: run the given command, and never as root.

A bind mount keeps its owner's numeric id, so no fixed user can write to every checkout. Started as root,
this finds out whose checkout is mounted, hands that user the workspace, and becomes that user.
"""

import os
import pwd
import stat
import sys
from contextlib import suppress
from pathlib import Path


def choose_user(*mounts: Path) -> tuple[int, int, bool]:
    """A user and a group, neither of them root, and whether that user is the host's."""
    own = pwd.getpwnam("tabulite")
    for status in map(Path.stat, mounts):
        if status.st_uid not in (0, own.pw_uid):
            return status.st_uid, status.st_gid or own.pw_gid, True
    return own.pw_uid, own.pw_gid, False


def hand_over(workspace: Path, exports: Path, user: int, group: int) -> None:
    """The volume may have been written by another user. The host's exports are left as they are."""
    os.chown(workspace, user, group)
    for folder, subfolders, files, descriptor in os.fwalk(workspace):
        subfolders[:] = [name for name in subfolders if Path(folder, name) != exports]
        for name in subfolders + files:
            with suppress(FileNotFoundError):  # Another container may be at work on the volume.
                os.chown(name, user, group, dir_fd=descriptor, follow_symlinks=False)


def open_exports(exports: Path, user: int, group: int, is_host_user: bool) -> None:
    status = exports.stat()
    if status.st_uid == user:
        return
    if is_host_user:  # The folder was missing, so Docker made it as root.
        os.chown(exports, user, group)
    else:  # Root keeps its folder: under rootless Docker, root is the host's user.
        os.chown(exports, -1, group)
        exports.chmod(stat.S_IMODE(status.st_mode) | stat.S_IRWXG)


def main() -> None:
    if os.geteuid() == 0:
        source = Path(os.environ["TABULITE_SOURCE_DIR"].partition(":/")[0])  # The first, if it names several.
        workspace = Path(os.environ["TABULITE_WORKSPACE_DIR"])
        exports = workspace / "exports"
        exports.mkdir(parents=True, exist_ok=True)
        user, group, is_host_user = choose_user(exports, source)
        hand_over(workspace, exports, user, group)
        with suppress(OSError):  # Some shared folders have no owners to change, and let anyone write.
            open_exports(exports, user, group, is_host_user)
        os.setgroups([])
        os.setgid(group)
        os.setuid(user)
        os.environ["HOME"] = "/tmp"
    os.execvp(sys.argv[1], sys.argv[1:])


if __name__ == "__main__":
    main()
