"""Sources and sinks in S3."""

from __future__ import annotations

import gzip
import json
import re
import signal
import threading
from collections.abc import Callable

from servers import (HOST, KEY_ID, MIB, ON_HOSTS, SECRET, Reply, Request, S3Test, Server, free_ports, make_authority,
                     s3_error, wide_rows)
from support import ANSWER, PATIENCE, ROWS, processes_of

# Three parts of an upload.
WIDE = wide_rows(17 * 1024)


def row(number: int) -> str:
    return f"key,n\na,{number}\n"


def rows(*numbers: int) -> str:
    return "key,n\n" + "".join(f"a,{number}\n" for number in numbers)


def is_completion(request: Request) -> bool:
    return request.method == "POST" and "uploadId" in request.query


class S3(S3Test):
    def intercept(self, which: Callable[[Request], bool], answer: Callable[[Request], Reply | None]) -> None:
        self.proxy.answer = lambda request: answer(request) if which(request) else self.forward(request)

    def test_keys_prefixes_and_globs(self) -> None:
        self.put({"in/day10.csv": row(10), "in/day2.csv.gz": gzip.compress(row(2).encode()), "in/old/day1.csv": row(1),
                  "in/_SUCCESS": "?", "in/.hidden.csv": "?", "in/none.csv": "", "in2.csv": row(7),
                  "odd/a b+c&d=%2F~é<.csv": row(8), "odd/[1].csv": row(9), "odd/1.csv": row(0)})
        for source, expected in [
            ("in2.csv", rows(7)),
            ("in/", rows(2, 10, 1)),
            ("in", rows(2, 10, 1)),
            ("in/d*", rows(2, 10)),
            ("**/day?.csv", rows(1)),
            ("odd/a*", rows(8)),
            ("odd/[1].csv", rows(9)),
        ]:
            with self.subTest(source):
                self.assert_prints(f"run copy.clv --in {self.url}/{source} --shards 2", expected)

    def test_a_listing_is_followed_through_its_pages(self) -> None:
        def answer(request: Request) -> Reply:
            """One object to a page, each with a token that needs encoding. The token is signed, so it is passed on."""
            if not listing:
                listing.append(self.forward(request).body.decode())
            entries = re.findall("<Contents>.*?</Contents>", listing[0])
            page = len(request.query.get("continuation-token", "")) // 4
            token = "+/= " * (page + 1)
            more = f"<IsTruncated>true</IsTruncated><NextContinuationToken>{token}</NextContinuationToken>"
            self.assertEqual(self.forward(request).status, 200)
            return Reply(200, f"<ListBucketResult>{entries[page] if page < len(entries) else ''}"
                              f"{more if page < len(entries) else ''}</ListBucketResult>".encode())

        listing: list[str] = []
        self.put({f"in{number}.csv": row(number) for number in range(5)})
        self.intercept(lambda request: "list-type" in request.query, answer)
        self.assert_prints(f"run copy.clv --in {self.url}/", rows(*range(5)))
        self.assertEqual(sum("list-type" in request.query for request in self.proxy.requests), 6)

    def test_schema_and_verify(self) -> None:
        self.put({"rows.csv": ROWS})
        source = f"{self.url}/rows.csv"
        self.assertRegex(self.cleave(f"schema {source}").out, rf'(?s)input rows {{.*n: +i64.*}} from "{source}"\n')
        self.assertEqual(self.cleave(f"verify totals.clv --in {source} --shards 2").status, 0)

    def test_what_is_missing_or_refused(self) -> None:
        self.put({"rows.csv": ROWS})
        run = f"run totals.clv --in {self.url}"
        for line, variables, status, words in [
            (f"{run}/no.csv", {}, 1, f"{self.url}/no.csv: error: there is no such object\n"),
            (f"{run}/*.json", {}, 1, f"{self.url}/*.json: error: no object matches\n"),
            (f"{run}x/rows.csv", {}, 1, "cannot read: the server answered 404 NoSuchBucket"),
            (f"{run}/rows.csv", {"AWS_SECRET_ACCESS_KEY": "wrong"}, 1, "403 SignatureDoesNotMatch"),
            (f"{run}/rows.csv", {"AWS_SECRET_ACCESS_KEY": "", "AWS_ACCESS_KEY_ID": ""}, 1, "no other source of keys"),
            (f"{run}/rows.csv", {"AWS_SECRET_ACCESS_KEY": ""}, 2, "set both"),
            (f"{run}/rows.csv", {"AWS_MAX_ATTEMPTS": "many"}, 2, "AWS_MAX_ATTEMPTS takes a whole number"),
            (f"{run}/rows.csv --out {self.url}/parts/", {}, 2, "S3 cannot make a folder of parts appear whole"),
            (f"{run}/rows.csv --out {self.url}/o.orc", {}, 2, "no format with the extension `.orc`"),
            (f"{run}/*.csv --out {self.url}/rows.csv", {}, 2, "this is an output of the job, but its input"),
            (f"run copy.clv --in rows.csv?live=yes --out {self.url}/o.csv", {}, 2, "a live job cannot write an object"),
        ]:
            with self.subTest(line, variables=variables):
                outcome = self.cleave(line, variables=variables)
                self.assertEqual(outcome.status, status, outcome.err)
                self.assertIn(words, outcome.err)
        self.assertEqual((self.keys(), self.open_uploads()), (["rows.csv"], 0))

    def test_attempts_are_bounded_and_errors_show_no_keys(self) -> None:
        self.proxy.answer = lambda request: s3_error(
            503, "SlowDown", f"{request.headers['x-amz-security-token']} of {KEY_ID} must wait.")
        variables = {"AWS_MAX_ATTEMPTS": "3", "AWS_SESSION_TOKEN": "the+token"}
        self.assertEqual(self.cleave(f"run totals.clv --in {self.url}/a.csv", variables=variables), (
            1, "", f"{self.url}/a.csv: error: cannot read: the server answered 503 SlowDown: ... of ... must wait "
                   "(the last of 3 attempts)\n"))
        self.assertEqual(len(self.proxy.requests), 3)
        self.assertIn("x-amz-security-token", self.proxy.requests[0].headers["authorization"])

    def test_a_server_that_is_down(self) -> None:
        variables = {"AWS_MAX_ATTEMPTS": "2", "AWS_ENDPOINT_URL": f"http://{HOST}:{free_ports(1)[0]}"}
        status, _, err = self.cleave(f"run totals.clv --in {self.url}/a.csv", variables=variables)
        self.assertEqual(status, 1)
        self.assertRegex(err, r"a.csv: error: cannot read: Failed to connect .* \(the last of 2 attempts\)\n")

    def test_a_redirect_is_not_followed(self) -> None:
        other = Server(self, self.forward)
        self.proxy.answer = lambda _: Reply(301, b"", {"location": other.url, "x-amz-bucket-region": "eu-west-1"})
        status, _, err = self.cleave(f"run totals.clv --in {self.url}/a.csv")
        self.assertEqual((status, other.requests), (1, []))
        self.assertIn("the bucket is in eu-west-1, so set AWS_REGION to that", err)

    def test_an_object_that_is_replaced_is_not_mixed_in(self) -> None:
        def replace(request: Request) -> Reply:
            self.proxy.answer = self.forward
            self.put({"in.csv": wide_rows(3000).replace("k" * 9, "x" * 9)})
            return self.forward(request)

        self.put({"in.csv": wide_rows(3000)})
        self.intercept(lambda request: not request.headers.get("range", "bytes=0-").startswith("bytes=0-"), replace)
        status, _, err = self.cleave(f"run copy.clv --in {self.url}/in.csv --out {self.url}/o.csv --shards 1")
        self.assertEqual(status, 1)
        self.assertIn("in.csv: error: the file was replaced or changed while it was being read", err)
        self.assertEqual((self.keys(), self.open_uploads()), (["in.csv"], 0))

    def test_objects_have_the_bytes_of_files(self) -> None:
        self.write("numbers.clv", "input rows { key: str, n: i64 }\noutput n = rows | select { n }\n")
        self.write("none.clv", "input rows { key: str, n: i64 }\noutput none = rows | where n < 0\n")
        for line, name in [("totals.clv", "é+&.json"), ("copy.clv --reference", "o.csv.gz"), ("numbers.clv", "o.npy"),
                           ("none.clv", "none.jsonl")]:
            with self.subTest(name):
                for place in (".", self.url):
                    self.assert_prints(f"run {line} --in rows.csv --out {place}/{name}", "")
                self.assertEqual(self.get(name), (self.folder / name).read_bytes())
        self.assertEqual((len(self.keys()), self.open_uploads()), (4, 0))

    def test_rejects_and_the_report_may_be_objects(self) -> None:
        self.write("rows.csv", ROWS + "c,many\n")
        line = f"run totals.clv --in rows.csv?bad=skip --rejects {self.url}/r.jsonl --report {self.url}/r.json"
        self.assertEqual(self.cleave(line)[:2], (0, ANSWER))
        self.assertEqual(json.loads(self.get("r.jsonl"))["text"], "c,many")
        self.assertIn("workers", json.loads(self.get("r.json")))

    def test_hosts_read_and_upload_for_themselves_over_tls(self) -> None:
        def watch(request: Request) -> Reply:
            lines.extend(" ".join(process.words) for process in processes_of(job))
            return self.forward(request)

        lines: list[str] = []
        authority, tls = make_authority(self.root)
        server = Server(self, watch, tls)
        self.put({"in.csv": WIDE})
        job = self.start(f"run copy.clv --in {self.url}/in.csv --out {self.url}/o.csv {ON_HOSTS} --report r.json",
                         {"AWS_ENDPOINT_URL_S3": server.url, "AWS_CA_BUNDLE": str(authority)})
        self.assertEqual(self.finish(job), (0, "", ""))
        self.assert_same(self.get("o.csv"), WIDE.encode())
        self.assertEqual(self.proxy.requests, [])
        self.assertEqual([len(part.body) >= 5 * MIB for part in sorted(
            (request for request in server.requests if request.method == "PUT"), key=lambda part: part.target)],
            [True, True, False])
        self.assertLess(json.loads(self.read("r.json"))["launcher_data_bytes"], MIB)
        self.assertTrue(any("worker" in line for line in lines))
        self.assertNotRegex("".join(lines) + self.read("r.json"), f"{KEY_ID}|{re.escape(SECRET)}")

    def test_a_copy_through_an_unreliable_network(self) -> None:
        self.put({"in/1.csv": WIDE, "in/2.csv.gz": gzip.compress(wide_rows(1000, 17 * 1024).encode())})
        used = self.be_unreliable()
        self.assert_prints(f"run copy.clv --in {self.url}/in/ --out {self.url}/o.csv --shards 3", "")
        self.assert_same(self.get("o.csv"), wide_rows(17 * 1024 + 1000).encode())
        self.assertEqual((len(set(used)), self.open_uploads()), (5, 0))

    def test_the_shards_upload_parquet_together(self) -> None:
        """Random numbers do not compress, so there are three parts, and the footer is in the last."""
        columns = ", ".join(f"x{n} = random(1, {n}, i)" for n in range(4))
        self.write("noise.clv", f"output o = range i in 0..700000 | select {{ {columns} }}\n")
        self.assert_prints("run noise.clv --out o.parquet --shards 1", "")
        self.assert_prints(f"run noise.clv --out {self.url}/o.parquet --shards 3", "")
        self.assert_same(self.get("o.parquet"), (self.folder / "o.parquet").read_bytes())
        self.assertEqual(sum(request.method == "PUT" for request in self.proxy.requests), 3)

    def test_lost_answers_leave_one_object_and_no_upload(self) -> None:
        def lose_first(request: Request) -> Reply | None:
            reply = self.forward(request)
            if request.target in seen:
                # As S3 may, once the upload is complete.
                return s3_error(404, "NoSuchUpload") if is_completion(request) else reply
            seen.add(request.target)
            return None

        seen: set[str] = set()
        self.intercept(lambda request: request.method == "POST", lose_first)
        self.assert_prints(f"run totals.clv --in rows.csv --out {self.url}/o.csv", "")
        self.assertEqual((self.get("o.csv").decode(), self.open_uploads(), len(seen)), (ANSWER, 0, 2))

    def test_a_run_that_fails_keeps_the_old_object_and_leaves_no_upload(self) -> None:
        self.put({"o.csv": "old"})
        self.write("wide.csv", WIDE)
        self.write("bad.csv", WIDE + "c,many\n")
        for source, which, reply, words in [
            ("bad.csv", lambda _: False, None, "bad.csv:29014: error:"),
            ("wide.csv", lambda request: request.query.get("partNumber") == "2", s3_error(403, "AccessDenied"),
             "o.csv: error: cannot write: the server answered 403 AccessDenied: It went wrong\n"),
            ("rows.csv", is_completion, Reply(200, b' \n<?xml version="1.0"?>' + s3_error(200, "InternalError").body),
             "the server answered 200 InternalError: It went wrong (the last of 2 attempts)\n"),
        ]:
            with self.subTest(source):
                self.intercept(which, lambda _: reply)
                status, _, err = self.cleave(f"run copy.clv --in {source} --out {self.url}/o.csv --shards 2",
                                             variables={"AWS_MAX_ATTEMPTS": "2"})
                self.assertEqual(status, 1)
                self.assertIn(words, err)
                self.assertEqual((self.get("o.csv"), self.open_uploads()), (b"old", 0))

    def test_a_signal_aborts_the_upload(self) -> None:
        over = threading.Event()
        self.addCleanup(over.set)
        self.write("wide.csv", WIDE)
        self.intercept(lambda request: request.method == "PUT", lambda _: over.wait(PATIENCE) and None)
        job = self.start(f"run copy.clv --in wide.csv --out {self.url}/o.csv --shards 2")
        self.wait_until(lambda: any(request.method == "PUT" for request in self.proxy.requests))
        job.send_signal(signal.SIGTERM)
        self.assertEqual(self.finish(job).status, 1)
        self.assertEqual((self.keys(), self.open_uploads()), ([], 0))
