import os
import subprocess
from pathlib import Path

import pytest

from roomtone.deploy import installer
from roomtone.deploy.machine import Machine
from tests.support.tools import require_tool, skip_or_fail


@pytest.fixture
def root_privileges():
    if os.geteuid():
        pytest.skip("requires root")


@pytest.fixture
def machine(tmp_path, root_privileges):
    """Return a Machine in a temporary root directory, with the accounts root and nobody."""
    etc_directory = tmp_path / "root/etc"
    etc_directory.mkdir(parents=True)
    for directory in (etc_directory, etc_directory.parent):
        directory.chmod(0o755)
    (etc_directory / "passwd").write_text(
        "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n"
    )
    (etc_directory / "group").write_text("root:x:0:\nnogroup:x:65534:\n")
    return Machine(etc_directory.parent, (Path("/bin/true"),))


@pytest.fixture
def install_runner(machine):
    """Return a function that installs on `machine` and returns the Plan."""
    require_tool("systemctl")
    require_tool("systemd-sysusers")

    def execute_plan(config_text=None, **options):
        if config_text is not None:
            machine.resolve_path("/etc/roomtone").mkdir(exist_ok=True)
            machine.resolve_path("/etc/roomtone/config.toml").write_text(config_text)
        plan = installer.plan_install(machine, installer.InstallOptions(**options))
        for step in () if plan.errors else plan.steps:
            step.action()
        return plan

    return execute_plan


@pytest.fixture
def loop_devices(root_privileges):
    if not Path("/dev/loop-control").exists():
        skip_or_fail("loop devices are unavailable")
    for tool in ("blkid", "losetup", "mount"):
        require_tool(tool)


@pytest.fixture
def disk_image_factory(tmp_path, loop_devices):
    """Return a function that builds an ext4 image. A Path value in `files` becomes a symlink."""
    mkfs = require_tool("mkfs.ext4")

    def build_image(files, label="BELT", mtime=1_772_442_000):
        staging_directory = tmp_path / f"disk-{len(list(tmp_path.glob('disk-*.img')))}"
        staging_directory.mkdir()
        for name, content in files.items():
            (path := staging_directory / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                path.symlink_to(content)
            else:
                path.write_bytes(content)
                os.utime(path, (mtime, mtime))
        image_path = staging_directory.with_suffix(".img")
        subprocess.run(
            [mkfs, "-q", "-L", label, "-d", staging_directory, image_path, "32M"], check=True
        )
        return image_path

    return build_image
