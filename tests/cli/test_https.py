"""Sources on a web server that has a certificate authority of its own."""

from __future__ import annotations

import gzip
import hashlib
import os
import struct
import threading

from servers import MIB, ON_HOSTS, RemoteTest, Reply, Request, Server, make_authority, serve_bytes, wide_rows
from support import ANSWER, PATIENCE, ROWS

WIDE = wide_rows(4000)
QUERY = "signature=5ecre7&format=theirs"
CHANGED = "error: the file was replaced or changed while it was being read; run the job again\n"


class Https(RemoteTest):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.authority, cls.tls = make_authority(cls.root)

    def setUp(self) -> None:
        super().setUp()
        self.files = {"/rows.csv": ROWS.encode(), "/wide.csv": WIDE.encode()}
        self.ranges = self.tags = self.conditions = True
        self.server = Server(self, self.serve, self.tls)
        self.url = self.server.url
        self.variables = {"SSL_CERT_FILE": str(self.authority)}

    def serve(self, request: Request) -> Reply:
        if request.path not in self.files:
            return Reply(404, request.target.encode())
        contents = self.files[request.path]
        headers = {"etag": f'"{hashlib.md5(contents).hexdigest()}"'} if self.tags else {}
        if self.conditions and request.headers.get("if-match", headers.get("etag")) != headers.get("etag"):
            return Reply(412)
        return serve_bytes(request, contents, headers, self.ranges)

    def test_shards_read_few_ranges_on_connections_that_they_keep(self) -> None:
        self.write("lines.clv", "input rows { text: str }\noutput copy = rows\n")
        self.files["/wide.csv"] *= 6
        self.assert_prints(f"run lines.clv --in {self.url}/wide.csv??format=lines --shards 2 --out o?format=lines", "")
        self.assert_same(self.read("o"), WIDE * 6)
        self.assertEqual(len(self.server.requests), 2 + -(-6 * len(WIDE) // MIB))
        self.assertLessEqual(len({request.client_port for request in self.server.requests}), 1 + 2 * 4)

    def test_hosts_read_with_the_launchers_authority(self) -> None:
        self.assert_prints(f"run copy.clv --in {self.url}/wide.csv?{QUERY} {ON_HOSTS}", WIDE)
        self.assertEqual({request.target for request in self.server.requests}, {f"/wide.csv?{QUERY}"})
        self.assertGreater(len({request.client_port for request in self.server.requests}), 2)

    def test_options_follow_a_second_question_mark(self) -> None:
        self.files["/rows"] = b"a;1\nb;2\na;3\n"
        self.assert_prints(f"run totals.clv --in {self.url}/rows?{QUERY}?header=no&sep=;", ANSWER)

    def test_gzip_and_an_empty_file(self) -> None:
        self.files.update({"/wide.csv.gz": gzip.compress(WIDE.encode()), "/none.jsonl": b""})
        self.assert_prints(f"run copy.clv --in {self.url}/wide.csv.gz?{QUERY} --shards 2", WIDE)
        self.assert_prints(f"run copy.clv --in {self.url}/none.jsonl", "key,n\n")

    def test_arrays_in_either_order_take_few_requests(self) -> None:
        self.write("sum.clv", "input rows { x: i64[2] }\noutput all = rows | group { a = sum(x[0]), b = sum(x[1]) }\n")
        count = 100_000
        numbers = range(2 * count)
        for fortran, first, second in [(False, numbers[::2], numbers[1::2]), (True, numbers[:count], numbers[count:])]:
            header = f"{{'descr': '<i8', 'fortran_order': {fortran}, 'shape': ({count}, 2), }}".ljust(117) + "\n"
            self.files["/x.npy"] = b"\x93NUMPY\1\0\x76\0" + header.encode() + struct.pack(f"<{2 * count}q", *numbers)
            self.server.requests.clear()
            self.assert_prints(f"run sum.clv --in {self.url}/x.npy --shards 2", f"a,b\n{sum(first)},{sum(second)}\n")
            self.assertLessEqual(len(self.server.requests), 5)

    def test_transfers_that_break_go_on_whatever_the_server_offers(self) -> None:
        def answer(request: Request) -> Reply:
            reply = self.serve(request)
            if len(reply.body) > MIB // 2 and faults:
                reply.cut_at = faults.pop()
            return reply if reply.cut_at != 0 else Reply(503)

        self.server.answer = answer
        for self.ranges, self.tags in [(True, True), (False, True), (True, False), (False, False)]:
            with self.subTest(ranges=self.ranges, tags=self.tags):
                faults = [MIB // 3, MIB // 2, 0, 1000]
                self.assert_prints(f"run copy.clv --in {self.url}/wide.csv --shards 2", WIDE)
                self.assertEqual(faults, [])

    def test_a_server_may_stop_giving_ranges(self) -> None:
        def answer(request: Request) -> Reply:
            self.ranges = len(self.server.requests) == 1
            return self.serve(request)

        self.server.answer = answer
        self.assert_prints(f"run copy.clv --in {self.url}/wide.csv --shards 2", WIDE)

    def test_two_versions_are_never_mixed(self) -> None:
        def answer(request: Request) -> Reply:
            reply = self.serve(request)
            if len(reply.body) > MIB // 2 and len(self.server.requests) > 1:
                self.files["/wide.csv"] = WIDE.replace("k" * 9, f"{len(self.server.requests):09}").encode()
                reply.cut_at = MIB // 2
            return reply

        self.server.answer = answer
        for self.tags, self.conditions in [(True, True), (True, False), (False, False)]:
            with self.subTest(tags=self.tags, conditions=self.conditions):
                self.files["/wide.csv"] = WIDE.encode()
                self.server.requests.clear()
                outcome = self.cleave(f"run copy.clv --in {self.url}/wide.csv --shards 2 --out o.csv")
                self.assertEqual(outcome, (1, "", f"{self.url}/wide.csv: {CHANGED}"))
                self.assertFalse((self.folder / "o.csv").exists())

    def test_a_silent_server_is_asked_again(self) -> None:
        over = threading.Event()
        self.addCleanup(over.set)
        self.server.answer = lambda request: (
            over.wait(PATIENCE) and None if len(self.server.requests) == 1 else self.serve(request))
        self.variables["CLEAVE_HTTP_TIMEOUT"] = "1"
        self.assert_prints(f"run totals.clv --in {self.url}/rows.csv", ANSWER)

    def test_certificates_are_verified(self) -> None:
        for url, variables, cause in [
            (self.url, {"SSL_CERT_FILE": ""}, "SSL certificate problem"),
            (self.url.replace("127.0.0.1", "localhost"), {}, "no alternative certificate subject name matches"),
        ]:
            status, _, err = self.cleave(f"run totals.clv --in {url}/rows.csv", variables=variables)
            self.assertEqual(status, 1)
            self.assertRegex(err, f"error: cannot read: .*{cause}.*SSL_CERT_FILE")
        self.assertEqual(self.server.requests, [])

    def test_a_redirect_takes_no_keys_along_and_keeps_to_https(self) -> None:
        source = self.url.replace("//", "//user:5ecre7@") + f"/rows.csv?{QUERY}"
        other = Server(self, self.serve, self.tls)
        self.server.answer = lambda _: Reply(302, b"moved", {"location": f"{other.url}/rows.csv"})
        self.assert_prints(f"run totals.clv --in {source}", ANSWER)
        self.assertIn("authorization", self.server.requests[0].headers)
        for request in other.requests:
            self.assertEqual(request.target, "/rows.csv")
            self.assertEqual({"authorization", "referer"} & set(request.headers), set())

        other = Server(self, self.serve)
        self.assertEqual(self.cleave(f"run totals.clv --in {source}"), (
            1, "", f"{self.url}/rows.csv: error: cannot read: the server redirects to an address that is not https\n"))
        self.assertEqual(other.requests, [])

    def test_the_query_is_never_shown_or_stored(self) -> None:
        self.files["/bad.csv"] = (WIDE + "c,many\n").encode()
        bad = f"{self.url}/bad.csv?{QUERY}"
        for line, status, words in [
            (f"run totals.clv --in {self.url}/no.csv?{QUERY}", 1, "error: cannot read: the server answered 404"),
            (f"run totals.clv --in {bad} --checkpoint state --checkpoint-every 1ms", 1, "bad.csv:6668: error:"),
            (f"run totals.clv --in {bad}?bad=skip --rejects r.jsonl --report r.json --out o.csv", 0, "1 bad row"),
            (f"run totals.clv --in {bad}?odd=1", 2, "bad.csv?...?odd=1: error: no option is named `odd`"),
            (f"run totals.clv --in {bad} --in {bad}", 2, "twice"),
            (f"run totals.clv --in odd={bad}", 2, "no input named `odd`"),
            (f"run totals.clv {bad}", 2, "one word too many"),
            (f"run totals.clv --in rows.csv --out {bad}", 2, "a web address can only be a source"),
            (f"plan totals.clv --in {bad}", 0, "input rows"),
            (f"schema {self.url}/rows.csv?{QUERY}", 0, f'}}  # its address may hold keys, so give "{self.url}'),
            (f"verify totals.clv --in {self.url}/rows.csv?{QUERY} --shards 2", 0, "2 shards"),
        ]:
            with self.subTest(line):
                outcome = self.cleave(line)
                self.assertEqual(outcome.status, status, outcome.err)
                self.assertIn(words, outcome.out + outcome.err)
                self.assertNotIn("5ecre7", outcome.out + outcome.err)
        self.assertTrue(os.listdir(self.folder / "state"))
        for path in filter(os.path.isfile, self.folder.rglob("*")):
            self.assertNotIn(b"5ecre7", path.read_bytes(), path)

    def test_only_a_job_that_needs_libcurl_loads_it(self) -> None:
        for source, loads in [("rows.csv", False), (f"{self.url}/rows.csv", True)]:
            _, out, err = self.cleave(f"run totals.clv --in {source} --shards 2", variables={"LD_DEBUG": "files"})
            self.assertEqual((out, "libcurl" in err, "libexpat" in err), (ANSWER, loads, False))
