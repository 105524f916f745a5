"""A launcher and three hosts with sshd, as network namespaces joined by a bridge that is in a fifth.

Nothing here touches the machine's own network, firewall or ssh configuration, and no route leads out.
"""

from __future__ import annotations

import atexit
import contextlib
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

BINARY = Path(os.environ["CLEAVE_BINARY"]).resolve()
PROJECT = Path(__file__).resolve().parents[2]
PATIENCE = 40.0

LAUNCHER = "192.0.2.1"
HOSTS = ("192.0.2.11", "192.0.2.12", "192.0.2.13")
SWITCH = "switch"
SSHD = "/usr/sbin/sshd"
WORKER_BINARY = "/run/node/cleave"

SERVER_CONFIG = """HostKey /run/node/host_key
AuthorizedKeysFile /run/node/client_key.pub
AuthenticationMethods publickey
AddressFamily inet
PidFile none
"""
CLIENT_CONFIG = """IdentityFile {folder}/client_key
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile {folder}/known_hosts
GlobalKnownHostsFile none
StrictHostKeyChecking yes
BatchMode yes
KexAlgorithms curve25519-sha256
"""
# The hosts' own, so that the machine's accounts and shell profiles play no part.
ACCOUNTS = "root:*:0:0::/run/node:/bin/sh\nsshd:*:100:65534::/run/sshd:/bin/false\n"

# `ip netns exec` gives it mounts of its own. Its arguments: the ssh folder, cleave, then the paths to hide.
BOOT = f"""set -e
mount -t tmpfs -o mode=755 host /run
mkdir /run/sshd
cp -a "$1" /run/node
touch {WORKER_BINARY}
mount --bind "$2" {WORKER_BINARY}
mount --bind /run/node/passwd /etc/passwd
mount --bind /run/node/shadow /etc/shadow
shift 2
for path; do
  if [ -d "$path" ]; then mount -t tmpfs host "$path"; elif [ -f "$path" ]; then mount --bind /dev/null "$path"; fi
done
exec {SSHD} -D -e -f /run/node/sshd_config
"""


class Process(NamedTuple):
    pid: int
    name: str
    words: list[str]


def require_namespaces() -> None:
    if os.geteuid() != 0:
        raise unittest.SkipTest("only root can make network namespaces")
    programs = ("ip", "ss", "nft", "ssh", "ssh-keygen", SSHD)
    if missing := [program for program in programs if not shutil.which(program)]:
        raise unittest.SkipTest(f"no {', '.join(missing)}: install the `cluster` group of scripts/packages.txt")
    trial = subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True, text=True)
    if trial.returncode != 0:
        raise unittest.SkipTest(f"root may not make namespaces here: {trial.stderr.strip()}")


def output_of(*command: str | Path, stdin: str = "") -> str:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=PATIENCE)
    if done.returncode != 0:
        raise AssertionError(f"{command} ended with status {done.returncode}: {done.stderr}")
    return done.stdout


def comes_to_hold(holds: Callable[[], object], seconds: float = PATIENCE) -> bool:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


class Cluster:
    """A node is named by its address. Hosts see `shared`, but not `work`, the project, a compiler or its cache."""

    def __init__(self, cleanup: contextlib.ExitStack) -> None:
        self.cleanup = cleanup
        self.prefix = f"cleave-{secrets.token_hex(6)}"
        root = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        self.work, self.shared, self.keys = root / "work", root / "shared", root / "ssh"
        for folder in (self.work, self.shared, self.keys):
            folder.mkdir(mode=0o700)
        self.ssh = f"ssh -F {self.keys}/ssh_config"
        self.wire()
        self.configure_ssh()
        self.daemons = {host: self.boot(host) for host in HOSTS}
        for host in HOSTS:
            if not comes_to_hold(lambda: self.daemons[host].poll() is not None or self.listeners(host)):
                raise AssertionError(f"sshd on {host} does not listen")
            if self.daemons[host].poll() is not None:
                raise AssertionError(f"sshd on {host} ended: {(self.work / f'{host}.log').read_text()}")

    def namespace(self, node: str) -> str:
        return f"{self.prefix}-{node}"

    def wire(self) -> None:
        for node in (SWITCH, LAUNCHER, *HOSTS):
            output_of("ip", "netns", "add", self.namespace(node))
            self.cleanup.callback(self.remove, node)
        self.ip(SWITCH, "link add name hub up type bridge")
        for number, node in enumerate((LAUNCHER, *HOSTS)):
            cable = f"link add name port{number} up master hub type veth peer name eth0 netns {self.namespace(node)}"
            self.ip(SWITCH, cable)
            self.ip(node, f"address add {node}/24 dev eth0", "link set eth0 up", "link set lo up")

    def ip(self, node: str, *lines: str) -> None:
        output_of("ip", "-netns", self.namespace(node), "-batch", "-", stdin="\n".join(lines) + "\n")

    def configure_ssh(self) -> None:
        for name in ("host_key", "client_key"):
            output_of("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.keys / name)
        (self.keys / "known_hosts").write_text(f"{','.join(HOSTS)} {(self.keys / 'host_key.pub').read_text()}")
        (self.keys / "sshd_config").write_text(SERVER_CONFIG)
        (self.keys / "ssh_config").write_text(CLIENT_CONFIG.format(folder=self.keys))
        (self.keys / "passwd").write_text(ACCOUNTS)
        (self.keys / "shadow").write_text("root:*:::::::\n")

    def boot(self, host: str) -> subprocess.Popen[bytes]:
        cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")).resolve()
        compiler = Path(shutil.which("cc") or "/usr/bin/cc").resolve()
        hidden = [compiler, cache, self.work, PROJECT]
        with (self.work / f"{host}.log").open("w") as log:
            return self.start(host, "sh", "-c", BOOT, "boot", self.keys, BINARY, *hidden, stderr=log, cwd="/")

    def start(self, node: str, *command: str | Path, **options: Any) -> subprocess.Popen[bytes]:
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "cwd": self.work, **options}
        process = subprocess.Popen([*self.entry(node), *command], start_new_session=True, **options)
        self.cleanup.enter_context(process)
        self.cleanup.callback(process.kill)
        return process

    def entry(self, node: str) -> list[str]:
        return ["ip", "netns", "exec", self.namespace(node)]

    def run(self, node: str, *command: str | Path, stdin: str = "") -> str:
        return output_of(*self.entry(node), *command, stdin=stdin)

    def remove(self, node: str) -> None:
        """Whatever is in the namespace descends from a process that `start` or `run` put there."""

        def emptied() -> bool:
            left = self.processes(node)
            for process in left:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(process.pid, signal.SIGKILL)
            return not left

        try:
            comes_to_hold(emptied)
        finally:
            output_of("ip", "netns", "delete", self.namespace(node))

    def processes(self, node: str) -> list[Process]:
        found = []
        for pid in output_of("ip", "netns", "pids", self.namespace(node)).split():
            with contextlib.suppress(OSError):
                words = Path(f"/proc/{pid}/cmdline").read_text(errors="replace").rstrip("\0").split("\0")
                found.append(Process(int(pid), Path(f"/proc/{pid}/comm").read_text().strip(), words))
        return found

    def listeners(self, node: str) -> list[str]:
        """Each TCP or UDP `ADDRESS:PORT`."""
        return [line.split()[4] for line in self.run(node, "ss", "-Hltun").splitlines()]

    def bytes_sent(self, node: str) -> int:
        return int(self.run(node, "cat", "/sys/class/net/eth0/statistics/tx_bytes"))

    def cut(self, one: str, other: str) -> None:
        """Each end drops what arrives from the other, so that neither's kernel reports an error to a sender."""
        for node, peer in ((one, other), (other, one)):
            chain = f"chain arriving {{ type filter hook input priority 0; ip saddr {peer} drop; }}"
            self.run(node, "nft", "-f", "-", stdin=f"table ip fault {{\n{chain}\n}}\n")


@contextlib.contextmanager
def new_cluster() -> Iterator[Cluster]:
    with contextlib.ExitStack() as cleanup:
        atexit.register(cleanup.close)  # An interrupted unittest skips its own cleanups.
        yield Cluster(cleanup)


signal.signal(signal.SIGTERM, signal.default_int_handler)
