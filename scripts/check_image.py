"""Build the image with buildah, and run the main job in it for each way that a checkout can be owned.

It needs Linux, root and buildah, but no container engine and no image registry: unless `--base` names an
image that buildah has or can pull, debootstrap makes a stand-in for the Python base image.

    sudo make image-check
"""

import argparse
import json
import os
import shutil
import ssl
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import psutil

from scripts.job import ROOT, SALES, judge, require, through_sdk
from tests.support.servers import free_port, wait_until_healthy

IMAGE = "localhost/tabulite-check"
IMAGE_USER, HOST_USER = 10001, 1234
COMPOSE_CAPABILITIES = 0b1100_1011  # SETUID, SETGID, FOWNER, DAC_OVERRIDE and CHOWN.
# The rest of buildah's defaults. Unlike Docker, it cannot drop all and add some back.
UNNEEDED_CAPABILITIES = "AUDIT_WRITE,FSETID,KILL,MKNOD,NET_BIND_SERVICE,NET_RAW,SETFCAP,SETPCAP,SYS_CHROOT"
PICTURE = ROOT / "build/image-chart.png"


class Buildah:
    def __init__(self, folder: Path) -> None:
        self.command = ["buildah", "--storage-driver=vfs", f"--root={folder}/storage", f"--runroot={folder}/run"]

    def __call__(self, *arguments: str) -> str:
        return subprocess.run([*self.command, *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def stand_in_base(buildah: Buildah, rootfs: Path) -> str:
    if not (rootfs / "usr/bin/python3").exists():
        packages = "--include=python3,python3-venv,ca-certificates"
        subprocess.run(["debootstrap", "--variant=minbase", packages, "bookworm", rootfs], check=True)
    container = buildah("from", "scratch")
    buildah("add", "--quiet", container, str(rootfs), "/")
    buildah("config", "--env=PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", container)
    buildah("commit", "--quiet", "--rm", container, "localhost/tabulite-base")
    return "localhost/tabulite-base"


def build(buildah: Buildah, base: str, folder: Path) -> dict[str, Any]:
    """Returns the image's configuration. pip trusts what this host trusts, as it must behind a proxy."""
    mounts = []
    if bundle := ssl.get_default_verify_paths().cafile:
        settings = folder / "pip.conf"
        settings.write_text("[global]\ncert = /etc/host-ca.crt\n", encoding="utf-8")
        mounts = [f"--volume={bundle}:/etc/host-ca.crt:ro", f"--volume={settings}:/etc/pip.conf:ro"]
    buildah("build", "--format=docker", f"--build-arg=BASE_IMAGE={base}", f"--tag={IMAGE}", *mounts, str(ROOT))
    return dict(json.loads(buildah("inspect", "--type=image", IMAGE))["Docker"]["config"])


def check(buildah: Buildah, config: dict[str, Any], folder: Path, flags: list[str], owners: tuple[int, int]) -> None:
    """Run the image with the mounts of compose.yaml. `owners` own the source and exports folders."""
    source, exports = folder / "source", folder / "exports"
    for mount, owner in zip((source, exports), owners, strict=True):
        shutil.rmtree(mount, ignore_errors=True)
        mount.mkdir(mode=0o755)
        os.chown(mount, owner, owner)
    shutil.copy(SALES, source)
    mounts = (f"{source}:/source:ro", f"{folder / 'volume'}:/workspace", f"{exports}:/workspace/exports")
    run = ["run", *flags, *(f"--volume={mount}" for mount in mounts), "checked", "--"]
    port = free_port()  # Chroot isolation shares the host's network.
    command = [*buildah.command, *run, *config["Entrypoint"], *config["Cmd"], f"--port={port}"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
        try:
            wait_until_healthy(process, port)
            PICTURE.write_bytes(judge(through_sdk(f"http://127.0.0.1:{port}/mcp"), exports)[0])
            (export,) = exports.iterdir()
            expected = owners[0] or IMAGE_USER
            users = {user for server in servers_under(process) for user in server.uids()}
            require(users == {expected}, f"the server and its workers run as user {expected}")
            status = export.stat()
            require(status.st_uid == expected and status.st_mode & 0o004, "the export is that user's, and readable")
            require(exports.stat().st_uid == owners[0], "the exports folder belongs to the checkout's owner")
            probe = [part.replace("8000", str(port)) for part in config["Healthcheck"]["Test"][1:]]
            require(subprocess.run([*buildah.command, *run, *probe]).returncode == 0, "the health check passes")
        finally:
            for server in servers_under(process)[:1]:
                server.terminate()
    failed = subprocess.run([*buildah.command, *run, *probe], capture_output=True).returncode
    require(failed, "the health check fails once the server has stopped")


def servers_under(process: subprocess.Popen[bytes]) -> list[psutil.Process]:
    if process.poll() is not None:
        return []
    children = psutil.Process(process.pid).children(recursive=True)
    return [child for child in children if child.name().startswith(("tabulite", "python"))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--base", metavar="IMAGE", help="a base image, instead of the stand-in")
    parser.add_argument("--rootfs", type=Path, metavar="DIR", help="keep the stand-in's files here, for the next run")
    options = parser.parse_args()
    if os.geteuid() != 0 or not shutil.which("buildah"):
        sys.exit("Run this as root, with buildah and debootstrap installed.")
    os.environ["BUILDAH_ISOLATION"] = "chroot"
    PICTURE.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="tabulite-image-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        buildah = Buildah(folder)
        config = build(buildah, options.base or stand_in_base(buildah, options.rootfs or folder / "rootfs"), folder)
        require(config["User"] == f"{IMAGE_USER}:{IMAGE_USER}", "the image's own user is not root")
        buildah("from", "--pull-never", "--name=checked", IMAGE)
        # One volume serves every case, so each finds the files of the user before.
        (folder / "volume").mkdir()
        os.chown(folder / "volume", IMAGE_USER, IMAGE_USER)
        as_compose = ["--user=0:0", *(f"--cap-drop=CAP_{name}" for name in UNNEEDED_CAPABILITIES.split(","))]
        held = buildah("run", *as_compose, "checked", "--", "grep", "CapEff", "/proc/self/status").split()[1]
        require(int(held, 16) == COMPOSE_CAPABILITIES, "root has only the capabilities that compose.yaml gives")
        for title, flags, owners in (
            ("With the image's own user, as under plain `docker run`", [], (IMAGE_USER, IMAGE_USER)),
            ("In a user's checkout", as_compose, (HOST_USER, HOST_USER)),
            ("In root's checkout", as_compose, (0, 0)),
            ("In a user's checkout whose exports folder Docker made", as_compose, (HOST_USER, 0)),
        ):
            print(title, flush=True)
            check(buildah, config, folder, flags, owners)
    print(f"The image builds and serves. It drew {PICTURE.relative_to(ROOT)}.")


if __name__ == "__main__":
    main()
