# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Build a fresh copy of the tree, install it, delete the copy, and do the main job.

Everything is installed in a mount namespace whose /usr, /etc and /var are overlays in memory.
"""
import os
import re
import shutil
import socket
from pathlib import Path

import pytest

from harness import ROOT, Host, Process, run
from harness.needs import need
from harness.process import words
from harness.programs import stock_pair

# The first test also pays for the build.
pytestmark = pytest.mark.timeout(600)

# The empty /run keeps the package's scripts from finding this machine's systemd.
OVERLAYS = """
mount -t tmpfs tmpfs /run
mkdir /run/lock
for dir in usr etc var; do
    mkdir -p /run/upper/$dir /run/work/$dir
    mount -t overlay -o lowerdir=/$dir,upperdir=/run/upper/$dir,workdir=/run/work/$dir overlay /$dir
done
echo mounted
exec sleep infinity
"""
# Nothing from the make that runs the tests may reach the one under test.
ENVIRONMENT = ["env", "-i", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"]


class System:
    """This machine's files, with changes that nobody else sees."""

    def __init__(self, lab):
        holder = lab.own(Process(["unshare", "--mount", "--propagation", "private",
                                  "sh", "-ec", OVERLAYS]))
        holder.wait_until(lambda: "mounted\n" in holder.output or not holder.running, "the mounts")
        if not holder.running:
            pytest.skip(f"cannot mount overlays: {holder.output}")
        self.enter = ["nsenter", "--mount", f"--target={holder.pid}", *ENVIRONMENT]
        self.root = Path(f"/proc/{holder.pid}/root")

    def run(self, command, **options):
        return run([*self.enter, *words(command)], **options)

    def added(self):
        """The new files and directories that have xroce in their names."""
        upper = self.root / "run/upper"
        return sorted(str(path.relative_to(upper)) for path in upper.rglob("*xroce*"))


class InstalledHost(Host):
    """A host that sees a System's files, and finds xroce on its path."""

    def __init__(self, host, system):
        super().__init__(host.lab, host.namespace)
        self.ip, self.system = host.ip, system

    def command(self, command, xroce=False):
        wrapper = ["xroce", "run", "--"] if xroce else []
        return super().command([*self.system.enter, *wrapper, *words(command)])


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The tracked files as they are now, after `make`."""
    need("git", "scdoc", "ibv_rc_pingpong", "ib_write_bw")
    listing = run(["git", "-c", f"safe.directory={ROOT}", "ls-files"], cwd=ROOT, check=False)
    if listing.status:
        pytest.skip(f"cannot list the tracked files: {listing.output}")
    tree = tmp_path_factory.mktemp("built")
    for name in listing.output.splitlines():
        if (ROOT / name).exists():
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, tree / name)
    run([*ENVIRONMENT, "make", f"-j{os.cpu_count()}", "CFLAGS=-Og"], cwd=tree, timeout=500)
    # So that nothing can depend on where it was built.
    return tree.rename(tree.with_name("moved"))


@pytest.fixture
def source(built, tmp_path):
    return shutil.copytree(built, tmp_path / "source")


@pytest.fixture
def system(lab):
    return System(lab)


def make(source, *arguments):
    return run([*ENVIRONMENT, "make", "-s", "-C", source, *arguments])


def files(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir()}


def start_as_service(host, unit):
    """Do by hand what systemd would: the command line, the capabilities, the wait for READY=1."""
    def setting(name):
        return " ".join(re.findall(rf"^{name}=-?(.*)", unit, re.M))

    def command(name):
        capabilities = setting("CapabilityBoundingSet").lower().replace("cap_", ",+")
        return ["setpriv", "--no-new-privs", "--bounding-set=-all" + capabilities.replace(" ", ""),
                "env", "NOTIFY_SOCKET=@notify",
                "sh", "-c", f". {setting('EnvironmentFile')}; exec {setting(name)}"]

    assert host.run(command("ExecCondition"), check=False).status == 1
    host.run(["sed", "-i", "/^XROCE_INTERFACES=/s/=.*/=eth0/", setting("EnvironmentFile")])
    host.run(command("ExecCondition"))
    manager = host.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    manager.bind("\0notify")
    manager.settimeout(60)
    daemon = host.daemon([*command("ExecStart")[1:]], binary="setpriv")
    assert manager.recv(64) == b"READY=1"
    return daemon


def main_job(lab, system, prefix):
    """One host runs the service, and the other a daemon that adopts what `ip link` attached."""
    a, b = (InstalledHost(host, system) for host in lab.pair(mtu=9000))
    b.run(f"ip link set dev eth0 xdp obj {prefix}/lib/xroce/xroce.bpf.o sec xdp.frags")
    unit = system.run(f"cat {prefix}/lib/systemd/system/xroced.service").output
    with start_as_service(a, unit) as service, b.daemon(binary="xroced") as plain:
        assert "adopted" in plain.output
        for side in stock_pair(a, b, "ibv_rc_pingpong -g 1 -c -n 100"):
            assert "100 iters in" in side.output and "invalid data" not in side.output
        stock_pair(a, b, "ib_write_bw -x 1 -F -n 100")
        user = system.run(f"ps -o user= -p {service.server_pid}").output.strip()
    assert not list((system.root / "run/xroce").iterdir())
    assert "xroce0" in a.run("xroce run --private -- ibv_devices").output
    return user


def test_make_install(lab, system, source, built):
    system.run(["make", "-C", source, "install"])
    shutil.rmtree(source)
    main_job(lab, system, "/usr/local")

    assert "Keeping /etc/default/xroce" in system.run(["make", "-C", built, "uninstall"]).output
    assert system.added() == ["etc/default/xroce"]


def test_package(lab, system, source, tmp_path):
    need("dpkg-deb", "dpkg-shlibdeps", "adduser")
    make(source, "deb")
    package, = (shutil.move(path, tmp_path) for path in source.glob("build/xroce_*.deb"))
    shutil.rmtree(source)
    depends = run(["dpkg-deb", "--field", package, "Depends"]).output
    assert re.search(r"libbpf1 \(>= ", depends) and "ibverbs-providers" in depends

    system.run(["dpkg", "--no-triggers", "--install", package])
    assert "/etc/default/xroce" in system.run("dpkg-query -Wf ${Conffiles} xroce").output
    assert not [name for name in system.added() if name.startswith("etc/systemd")]
    assert main_job(lab, system, "/usr") == "xroce"

    system.run("dpkg --no-triggers --purge xroce")
    assert system.added() == []


def test_systemd_accepts_the_unit(system, source):
    need("systemd-analyze")
    system.run(["make", "-C", source, "install"])
    verdict = system.run("systemd-analyze verify --man=no "
                         "/usr/local/lib/systemd/system/xroced.service")
    assert "xroced" not in verdict.output


def test_prefix_and_destdir(source, tmp_path):
    stage = tmp_path / "a stage"
    where = [f"DESTDIR={stage}", "PREFIX=/opt/rdma"]
    make(source, "install", *where)
    assert files(stage) == {f"opt/rdma/{name}" for name in [
        "bin/xroce", "bin/xroce-ssh", "sbin/xroced",
        "lib/xroce/libxroce-preload.so", "lib/xroce/xroce.bpf.o",
        "etc/default/xroce", "lib/systemd/system/xroced.service", "lib/sysusers.d/xroce.conf",
        "share/man/man1/xroce.1", "share/man/man8/xroced.8",
        "share/bash-completion/completions/xroce.bash",
        "share/bash-completion/completions/xroced.bash"]}
    unit = (stage / "opt/rdma/lib/systemd/system/xroced.service").read_text()
    assert "=/opt/rdma/sbin/xroced " in unit and "=-/opt/rdma/etc/default/xroce\n" in unit

    make(source, "uninstall", *where)
    assert not files(stage) and not list(stage.rglob("*xroce*"))


def test_reinstalling_keeps_the_configuration(source, tmp_path):
    make(source, "install", f"DESTDIR={tmp_path}")
    config = tmp_path / "etc/default/xroce"
    config.write_text("XROCE_INTERFACES=eth0\n")
    make(source, "install", f"DESTDIR={tmp_path}")
    assert config.read_text() == "XROCE_INTERFACES=eth0\n"
