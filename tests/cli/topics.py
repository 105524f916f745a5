"""Topics on librdkafka's mock cluster, which kcat reads and writes."""

from __future__ import annotations

import json
import runpy
import socket
import struct
import subprocess
import threading
from pathlib import Path
from typing import Any

from support import PATIENCE, CommandTest

MOCK = runpy.run_path(str(Path(__file__).resolve().parents[2] / "scripts" / "benchmarks" / "kafka_mock.py"))
PRODUCE = MOCK["PRODUCE"]

GAP = object()  # An offset whose message compaction has removed.


def varint(number: int) -> bytes:
    rest, spelled = (number << 1) ^ (number >> 63), b""
    while rest > 127:
        rest, spelled = rest >> 7, spelled + bytes([rest & 127 | 128])
    return spelled + bytes([rest])


def sized(text: bytes | None) -> bytes:
    return varint(-1) if text is None else varint(len(text)) + text


def record(delta: int, key: bytes | None, value: bytes | None, header: bytes | None = None) -> bytes:
    headers = varint(0) if header is None else varint(1) + sized(b"cleave") + sized(header)
    return sized(b"\0" + varint(0) + varint(delta) + sized(key) + sized(value) + headers)


def rows(*pairs: tuple[str, int]) -> list[str]:
    return [json.dumps({"key": key, "n": n}, separators=(",", ":")) for key, n in pairs]


class KafkaTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("copy.clv", "input rows { key: str, n: i64 }\noutput copy = rows\n")
        self.new_cluster()

    def new_cluster(self, brokers: int = 1) -> None:
        self.mock = MOCK["MockCluster"](brokers)
        # Closing it takes up to a second of waiting.
        self.addCleanup(threading.Thread(target=self.mock.close).start)

    def kcat(self, *words: str, stdin: str = "") -> str:
        return subprocess.run(["kcat", "-q", "-b", self.mock.brokers, *words], input=stdin, text=True, check=True,
                              stdout=subprocess.PIPE, timeout=PATIENCE).stdout

    def send(self, topic: str, partition: int, lines: list[str]) -> None:
        self.kcat("-P", "-t", topic, "-p", str(partition), stdin="".join(line + "\n" for line in lines))

    def consume(self, topic: str, shape: str = "%s") -> list[str]:
        return self.kcat("-C", "-t", topic, "-e", "-X", "fetch.wait.max.ms=1", "-f", shape + "\n").splitlines()

    def put(self, topic: str, partition: int, values: list[Any]) -> None:
        """Appends what kcat cannot: a value may have line breaks, be None for a tombstone, or be a GAP."""
        kept = [record(delta, None, None if value is None else value.encode())
                for delta, value in enumerate(values) if value is not GAP]
        self.put_batch(topic, partition, kept, len(values))

    def put_commit_marker(self, topic: str, partition: int) -> None:
        self.put_batch(topic, partition, [record(0, b"\0\0\0\1", bytes(6))], 1, attributes=0x30)

    def put_batch(self, topic: str, partition: int, records: list[bytes], offsets: int, attributes: int = 0) -> None:
        """One Produce request of version 3. Nothing checks its CRC."""
        batch = struct.pack(">ibIhiqqqhii", 0, 2, 0, attributes, offsets - 1, 0, 0, -1, -1, -1, offsets)
        batch += b"".join(records)
        batch = struct.pack(">qi", 0, len(batch)) + batch
        request = struct.pack(">hhihhhiih", PRODUCE, 3, 1, -1, -1, 1, 1000, 1, len(topic)) + topic.encode()
        request += struct.pack(">iii", 1, partition, len(batch)) + batch
        host, port = self.mock.brokers.split(",")[0].split(":")
        with socket.create_connection((host, int(port)), PATIENCE) as broker, broker.makefile("rb") as answers:
            broker.sendall(struct.pack(">i", len(request)) + request)
            answer = answers.read(struct.unpack(">i", answers.read(4))[0])
        self.assertEqual(struct.unpack_from(">h", answer, 18 + len(topic)), (0,))
