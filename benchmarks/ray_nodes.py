"""Start Ray nodes on this machine that share no folder, and that reach no other machine.

It needs Linux, with `unshare` and `ip`.
"""

import os
import secrets
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import psutil

HEAD = "127.0.0.1:6379"
_OPTIONS = ["--num-cpus=1", '--resources={"TPU": 0}', "--object-store-memory=500000000"]

# Ray lets a second node join only with this switch on, and then finds its own address by the route
# to a public one. So the address is given, and the node's other processes keep the switch off.
_RAY = """
import os
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "1"
from ray.scripts import scripts
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
assert scripts.services.node_ip_address_from_perspective
scripts.services.node_ip_address_from_perspective = lambda _: "127.0.0.1"
scripts.main()
"""


def leave_the_network() -> None:
    """Start this script again in a network of its own, which has only the loopback address."""
    if "TA_DEFENSE_OWN_NETWORK" not in os.environ:
        os.environ["TA_DEFENSE_OWN_NETWORK"] = "1"
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", sys.executable, *sys.argv])
    if [name for _, name in socket.if_nameindex() if psutil.net_if_stats()[name].isup]:
        sys.exit("This is no new network, so Ray is not started.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


@contextmanager
def two_nodes(folder: Path, unshared: Path) -> Iterator[subprocess.Popen[str]]:
    """Run a head and a second node in `folder`, and yield the second. Neither sees `unshared`."""
    # Without this config in its home, Ray asks the clouds' metadata addresses where it runs.
    home, temporary = folder / "home", folder / "ray"
    home.mkdir()
    temporary.mkdir()
    (home / "ray_bootstrap_config.yaml").write_text("{}", encoding="utf-8")
    for name in (".cache", ".local", "nltk_data"):
        (home / name).symlink_to(Path.home() / name)
    # Ray sends one report even with its usage statistics off. This server turns it away.
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as collector:
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        os.environ.update(
            RAY_AUTH_MODE="token",
            RAY_AUTH_TOKEN=secrets.token_hex(),
            RAY_USAGE_STATS_REPORT_URL=f"http://127.0.0.1:{collector.server_port}/",
            RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
        )
        head = ["--head", "--port=6379", "--node-ip-address=127.0.0.1", f"--temp-dir={temporary}"]
        head += ["--include-dashboard=false", "--disable-usage-stats"]
        second = [f"--address={HEAD}", "--node-ip-address=127.0.0.2"]
        second += ["--min-worker-port=20000", "--max-worker-port=29999"]
        with _node(head, home, [unshared]), _node(second, home, [unshared, temporary]) as node:
            yield node
        collector.shutdown()


def kill(node: subprocess.Popen[str]) -> None:
    """End a node and all of its processes at once, as a power cut would."""
    if node.poll() is None:
        for process in [*psutil.Process(node.pid).children(recursive=True), node]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        node.wait()


@contextmanager
def _node(options: list[str], home: Path, hidden: list[Path]) -> Iterator[subprocess.Popen[str]]:
    """Run a node, to which each folder in `hidden` is an empty one of its own."""
    hiding = (
        'while [ "$1" != -- ]; do mount -t tmpfs none "$1" || exit; shift; done; shift; exec "$@"'
    )
    start = [sys.executable, "-c", _RAY, "start", "--block", *_OPTIONS, *options]
    node = subprocess.Popen(
        ["unshare", "--mount", "sh", "-c", hiding, "sh", *hidden, "--", *start],
        stdout=subprocess.PIPE,
        encoding="utf-8",
        cwd=home,
        env=os.environ | {"PYTHONUNBUFFERED": "1", "HOME": str(home), "TMPDIR": str(hidden[-1])},
    )
    try:
        if not any("runtime started" in line for line in node.stdout or ()):
            sys.exit("A Ray node did not start.")
        yield node
    finally:
        kill(node)
