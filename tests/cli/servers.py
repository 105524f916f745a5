"""Servers on loopback for the tests of s3:// and https://: SeaweedFS, and one whose answers a test decides."""

from __future__ import annotations

import contextlib
import http.client
import http.server
import json
import os
import shutil
import socket
import ssl
import subprocess
import tempfile
import threading
import time
import unittest
import urllib.parse
import urllib.request
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from support import PATIENCE, CommandTest, Job

HOST = "127.0.0.1"
KEY_ID, SECRET = "AKIAIDOFTHETESTS", "the/secret+of/the/tests"
MIB = 1 << 20

COPY = "input rows { key: str, n: i64 }\noutput copy = rows\n"
ON_HOSTS = "--hosts hosts --ssh ./ssh"


def wide_rows(count: int, first: int = 0) -> str:
    """Each takes about a KiB, and some have a line break in quotes."""
    keys = ["k" * 1000, "l" * 1001, '"' + "m" * 500 + "\nn,1\n" + "m" * 500 + '"']
    return "key,n\n" + "".join(f"{keys[n % 3]},{n}\n" for n in range(first, first + count))


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str]
    body: bytes
    client_port: int

    @property
    def path(self) -> str:
        return urllib.parse.unquote(self.target.partition("?")[0])

    @property
    def query(self) -> dict[str, str]:
        return dict(urllib.parse.parse_qsl(self.target.partition("?")[2], keep_blank_values=True))


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    cut_at: int | None = None  # The connection is dropped after so much of the body.


# None drops the connection.
Answerer = Callable[[Request], "Reply | None"]


def serve_bytes(request: Request, contents: bytes, headers: dict[str, str], ranges: bool) -> Reply:
    if not (ranges and "range" in request.headers):
        return Reply(200, contents, headers)
    first, last = (int(end) for end in request.headers["range"].removeprefix("bytes=").split("-"))
    if first >= len(contents):
        return Reply(416)
    part = contents[first:last + 1]
    return Reply(206, part, {**headers, "content-range": f"bytes {first}-{first + len(part) - 1}/{len(contents)}"})


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def answer(self) -> None:
        size = int(self.headers.get("content-length", 0))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, headers, self.rfile.read(size), self.client_address[1])
        self.close_connection = True
        if len(request.body) < size:
            return
        self.server.requests.append(request)
        reply = self.server.answer(request)
        if reply is None:
            return
        self.send_response_only(reply.status)
        for name, value in {"content-length": str(len(reply.body)), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body[:reply.cut_at])
        self.close_connection = reply.cut_at is not None

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer

    def handle(self) -> None:
        with contextlib.suppress(OSError):
            super().handle()


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, test: unittest.TestCase, answer: Answerer, tls: ssl.SSLContext | None = None) -> None:
        super().__init__((HOST, 0), Handler)
        self.answer = answer
        self.requests: list[Request] = []
        self.url = f"{'https' if tls else 'http'}://{HOST}:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        test.addCleanup(self.server_close)
        test.addCleanup(self.shutdown)


def make_authority(folder: Path) -> tuple[Path, ssl.SSLContext]:
    """The certificate of a new authority, and a server's context with one that it has signed for HOST."""
    if not shutil.which("openssl"):
        raise unittest.SkipTest("openssl is not installed")
    common = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    for own in [
        "-subj /CN=authority -keyout authority.key -out authority.pem",
        "-subj /CN=server -keyout server.key -out server.pem -CA authority.pem -CAkey authority.key "
        f"-addext subjectAltName=IP:{HOST}",
    ]:
        subprocess.run(f"{common} {own}".split(), cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem", folder / "server.key")
    return folder / "authority.pem", context


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


class RemoteTest(CommandTest):
    """Its jobs have none of the machine's own settings. A request for any other host goes to a closed port here."""

    @classmethod
    def setUpClass(cls) -> None:
        for name in list(os.environ):
            if name.startswith(("AWS_", "RCLONE_", "SSL_CERT_", "CLEAVE_HTTP_")) or name.lower().endswith("_proxy"):
                del os.environ[name]
        os.environ.update(all_proxy=f"http://{HOST}:{free_ports(1)[0]}", no_proxy=f"{HOST},localhost")
        cls.root = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))

    def setUp(self) -> None:
        super().setUp()
        self.variables: dict[str, str] = {}
        self.write("copy.clv", COPY)
        self.write("hosts", "127.0.0.2 slots=2\n127.0.0.3 slots=2\n")
        # As with the real one, the launcher's environment stays behind.
        kept = " ".join(f'{name}="${name}"' for name in ("PATH", "all_proxy", "no_proxy"))
        self.write("ssh", f'#!/bin/sh\nshift 5\ncd /\nenv -i {kept} sh -c "$2"\n').chmod(0o755)

    def start(self, line: str, variables: dict[str, str] | None = None, **options: Any) -> Job:
        return super().start(line, {**self.variables, **(variables or {})}, **options)

    def assert_same(self, found: str | bytes, expected: str | bytes) -> None:
        self.assertTrue(found == expected, f"{len(found)} bytes that start {found[:80]!r}, and not {len(expected)}")

    def assert_prints(self, line: str, expected: str) -> None:
        status, out, err = self.cleave(line)
        self.assertEqual((status, err), (0, ""))
        self.assert_same(out, expected)


def s3_error(status: int, code: str, message: str = "It went wrong.") -> Reply:
    return Reply(status, f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode())


class S3Test(RemoteTest):
    """Each test has a bucket of SeaweedFS. Its jobs reach that through `proxy`, and rclone does so directly."""

    @classmethod
    def setUpClass(cls) -> None:
        if not (shutil.which("weed") and shutil.which("rclone")):
            raise unittest.SkipTest("SeaweedFS or rclone is not installed")
        super().setUpClass()
        identity = {"name": "tests", "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}], "actions": ["Admin"]}
        (cls.root / "keys.json").write_text(json.dumps({"identities": [identity]}))
        options = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
        ports = free_ports(len(options))
        cls.port = ports[0]
        words = (
            f"weed server -dir=. -ip={HOST} -ip.bind={HOST} -master.telemetry=false -master.peers=none -s3 "
            "-s3.config=keys.json -s3.port.iceberg=0 -volume.max=1000 -master.volumeSizeLimitMB=256 "
            "-volume.minFreeSpace=64MiB -filer.localSocket=filer.sock -s3.localSocket=s3.sock"
        ).split() + [f"-{option}={port}" for option, port in zip(options, ports)]
        log = cls.enterClassContext((cls.root / "log").open("w"))
        weed = subprocess.Popen(words, cwd=cls.root, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        cls.addClassCleanup(weed.wait)
        cls.addClassCleanup(weed.kill)
        deadline = time.monotonic() + PATIENCE
        while weed.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError), socket.create_connection((HOST, cls.port)):
                # A write that comes before the master knows of a volume server waits for 15 s.
                with urllib.request.urlopen(f"http://{HOST}:{ports[2]}/dir/status", timeout=PATIENCE) as status:
                    if b'"Url"' in status.read():
                        return
            time.sleep(0.05)
        raise AssertionError((cls.root / "log").read_text())

    def setUp(self) -> None:
        super().setUp()
        self.bucket = f"b{uuid.uuid4().hex[:8]}"
        self.url = f"s3://{self.bucket}"
        self.rclone("mkdir", self.remote(""))
        self.proxy = Server(self, self.forward)
        self.variables = {
            "AWS_ENDPOINT_URL": self.proxy.url, "AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}

    def forward(self, request: Request) -> Reply:
        """The signed headers stay as they are, so SeaweedFS checks the signature."""
        headers = {name: value for name, value in request.headers.items() if name != "expect"}
        with contextlib.closing(http.client.HTTPConnection(HOST, self.port, timeout=PATIENCE)) as connection:
            connection.request(request.method, request.target, request.body or None, headers)
            response = connection.getresponse()
            kept = {name.lower(): value for name, value in response.getheaders()}
            for name in ("transfer-encoding", "content-length", "connection"):
                kept.pop(name, None)
            return Reply(response.status, response.read(), kept)

    def remote(self, key: str) -> str:
        return f":s3:{self.bucket}/{key}"

    def rclone(self, *words: str, stdin: bytes = b"") -> bytes:
        settings = {"PROVIDER": "SeaweedFS", "ENDPOINT": f"http://{HOST}:{self.port}", "ACCESS_KEY_ID": KEY_ID,
                    "SECRET_ACCESS_KEY": SECRET}
        variables = {**os.environ, **{f"RCLONE_S3_{name}": value for name, value in settings.items()}}
        done = subprocess.run(["rclone", "--config=", "--quiet", *words], input=stdin, capture_output=True,
                              env=variables, timeout=PATIENCE)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def put(self, objects: dict[str, str | bytes]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for key, contents in objects.items():
                path = Path(folder, key)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
            self.rclone("copy", "--no-check-dest", folder, self.remote(""))

    def get(self, key: str) -> bytes:
        return self.rclone("cat", self.remote(key))

    def keys(self) -> list[str]:
        return sorted(self.rclone("lsf", "--recursive", "--files-only", self.remote("")).decode().splitlines())

    def open_uploads(self) -> int:
        return len(json.loads(self.rclone("backend", "list-multipart-uploads", self.remote("")))[self.bucket])

    def be_unreliable(self) -> list[str]:
        """The first attempt at each request fails, in a way that changes each time. Gives the ways that were used."""
        seen: set[tuple[Any, ...]] = set()
        used: list[str] = []

        def answer(request: Request) -> Reply | None:
            first, _, last = request.headers.get("range", "").partition("-")
            identity = (request.method, request.target, last or first, request.headers.get("if-match"))
            if identity in seen:
                return self.forward(request)
            seen.add(identity)
            way = ["unsent", "slow down", "lost", "error in a 200", "cut"][len(used) % 5]
            used.append(way)
            if way == "slow down":
                return s3_error(503, "SlowDown")
            if way == "error in a 200":
                return s3_error(200, "InternalError")
            reply = None if way == "unsent" else self.forward(request)
            if reply and way == "cut":
                reply.cut_at = len(reply.body) // 2
                return reply
            return None

        self.proxy.answer = answer
        return used
