"""Topics that are read to their end, topics that are written, and what is refused."""

from __future__ import annotations

import json
import socket

from support import ANSWER
from topics import GAP, PRODUCE, KafkaTest, rows


class ReadingToTheEnd(KafkaTest):
    def test_partitions_come_one_after_another_at_any_shard_count(self) -> None:
        topic = self.mock.create("rows", 4)
        for partition in (3, 0, 1):
            self.send("rows", partition, rows(*((f"p{partition}", n) for n in range(300))))
        expected = "key,n\n" + "".join(f"p{partition},{n}\n" for partition in (0, 1, 3) for n in range(300))
        for options in ("--shards 1", "--shards 3 --batch 70", "--reference --batch 200", "--nodes 2 --batch 100"):
            self.assertEqual(self.cleave(f"run copy.clv --in {topic}?until=end {options}"), (0, expected, ""), options)
        self.assertEqual(self.cleave(f"run copy.clv --in {topic}?until=end&from=latest"), (0, "key,n\n", ""))
        self.assertEqual(self.cleave(f"verify totals.clv --in {topic}?until=end --shards 2").status, 0)

    def test_only_a_job_that_needs_librdkafka_loads_it(self) -> None:
        topic = self.mock.create("rows", 1)
        self.send("rows", 0, rows(("a", 1), ("b", 2), ("a", 3)))
        for source, loads in [("rows.csv", False), (f"{topic}?until=end", True)]:
            _, out, err = self.cleave(f"run totals.clv --in {source} --shards 2", variables={"LD_DEBUG": "files"})
            self.assertEqual((out, "librdkafka" in err), (ANSWER, loads))

    def test_gaps_tombstones_and_markers_are_no_rows_and_offsets_name_the_bad_ones(self) -> None:
        topic = self.mock.create("rows", 2)
        self.put("rows", 1, [GAP, *rows(("a", 1)), None, GAP, '{"key":\n "b\nc",\r\n "n": 2}\n', "{\n", GAP])
        self.put_commit_marker("rows", 1)
        self.put("rows", 1, ['{"key":"d","n":"x"}', *rows(("e", 3)), GAP])
        self.put_commit_marker("rows", 1)
        good = 'key,n\na,1\n"b\nc",2\n'
        for options in ("--shards 2", "--shards 1 --batch 2"):
            for address in (f"{topic}?until=end", f"{topic}?until=end&live=yes"):
                status, _, err = self.cleave(f"run copy.clv --in {address} {options}")
                self.assertEqual(status, 1)
                self.assertRegex(err, rf"^{topic} \(partition 1\):5: error: .* is not valid JSON")
                outcome = self.cleave(f"run copy.clv --in {address}&bad=skip --rejects bad.jsonl {options}")
                self.assertEqual(outcome[:2], (0, good + "e,3\n"))
                rejects = [json.loads(line) for line in self.read("bad.jsonl").splitlines()]
                self.assertEqual([(row["source"], row["line"], row["text"]) for row in rejects],
                                 [(f"{topic} (partition 1)", 5, "{\n"),
                                  (f"{topic} (partition 1)", 8, '{"key":"d","n":"x"}')])

    def test_a_csv_message_is_one_row_and_spoils_no_other(self) -> None:
        topic = self.mock.create("rows", 1)
        self.put("rows", 0, ["a,1", '"open,2', '"x,1\ny",3\n', "b,4\nc,5", "d,six", '"e",7\r\n'])
        outcome = self.cleave(f"run copy.clv --in {topic}?until=end&format=csv&bad=skip --rejects bad.jsonl")
        self.assertEqual(outcome[:2], (0, 'key,n\na,1\n"x,1\ny","3"\ne,7\n'))
        self.assertEqual([json.loads(line)["line"] for line in self.read("bad.jsonl").splitlines()], [1, 3, 4])
        status, _, err = self.cleave(f"run copy.clv --in {topic}?until=end&format=csv")
        self.assertEqual(status, 1)
        self.assertRegex(err, r"\(partition 0\):1: error: .* has a quote that does not close")

    def test_lines_keep_each_message_as_it_is(self) -> None:
        topic, copy = self.mock.create("rows", 1), self.mock.create("copy", 1)
        texts = ["plain", "", "two lines that are not short\nat all\n", "return\r"]
        self.put("rows", 0, [texts[0], GAP, *texts[1:]])
        self.write("lines.clv", "input rows { text: str }\noutput copy = rows\n")
        self.assertEqual(self.cleave(f"run lines.clv --in {topic}?until=end&format=lines --out {copy}?format=lines"),
                         (0, "", ""))
        out = self.cleave(f"run lines.clv --in {copy}?until=end&format=lines --out -?format=jsonl").out
        self.assertEqual([json.loads(line)["text"] for line in out.splitlines()], texts)

    def test_schema_declares_a_topic(self) -> None:
        topic = self.mock.create("bids", 2)
        self.put("bids", 1, ['{"key":"a",\n"n":1}', None, '{"key":"b","n":2.5}'])
        status, out, _ = self.cleave(f"schema {topic}")
        self.assertEqual(status, 0)
        self.assertRegex(out, rf'(?s)input bids {{\s*key: str,.*n: f64.*}} from "{topic}"')


class Writing(KafkaTest):
    def test_rows_without_a_key_keep_their_order_in_one_partition(self) -> None:
        topic = self.mock.create("out", 3)
        self.assertEqual(self.cleave(f"run copy.clv --in rows.csv --out {topic} --shards 2 --batch 1"), (0, "", ""))
        self.assertEqual(self.consume("out", "%p %K %s"), [f"0 -1 {row}" for row in rows(("a", 1), ("b", 2), ("a", 3))])

    def test_a_key_goes_where_the_java_client_puts_it(self) -> None:
        topic = self.mock.create("out", 7)
        # From the tests of the Java client's murmur2.
        hashes = {"21": -973932308, "foobar": -790332482, "a-little-bit-long-string": -985981536, "abc": 479470107}
        self.write("keys.csv", "key,n\n" + "".join(f"{key},1\n" for key in hashes))
        self.assertEqual(self.cleave(f"run copy.clv --in keys.csv --out {topic}?key=key&format=csv"), (0, "", ""))
        self.assertCountEqual(self.consume("out", "%k %p %s"),
                              [f"{key} {(hashed & 0x7fffffff) % 7} {key},1" for key, hashed in hashes.items()])

    def test_a_job_on_files_that_fails_writes_nothing(self) -> None:
        topic = self.mock.create("out", 1)
        self.write("bad.csv", "key,n\n" + "a,1\n" * 5000 + "b,x\n")
        self.assertEqual(self.cleave(f"run copy.clv --in bad.csv --out {topic} --batch 100").status, 1)
        self.assertEqual(self.consume("out"), [])

    def test_a_message_that_is_too_large_names_the_cure(self) -> None:
        topic = self.mock.create("out", 1)
        self.write("large.csv", "key,n\n" + "k" * 1_100_000 + ",1\n")
        status, _, err = self.cleave(f"run copy.clv --in large.csv --out {topic}")
        self.assertEqual(status, 1)
        self.assertIn("is too large for a message; raise `message.max.bytes`", err)
        self.write("large.conf", "message.max.bytes = 2000000\n")
        self.assertEqual(self.cleave(f"run copy.clv --in large.csv --out {topic}?config=large.conf").status, 0)
        self.assertEqual(self.cleave(f"run copy.clv --in {topic}?until=end").out, self.read("large.csv"))
        self.mock.answer(PRODUCE, (10, 0))
        status, _, err = self.cleave(f"run copy.clv --in rows.csv --out {topic}")
        self.assertEqual(status, 1)
        self.assertIn("the broker refuses a message as too large", err)


class Refusals(KafkaTest):
    def test_bad_addresses(self) -> None:
        topic = f"kafka://{self.mock.brokers}/rows"
        for options, cause in [
            (f"--in kafka://{self.mock.brokers}", "name a broker and a topic"),
            (f"--in {topic}/more", "a topic's name has"),
            (f"--in {topic}?from=yesterday", "`from` takes `earliest`, `latest` or a time"),
            (f"--in {topic}?until=noon", "`until` takes `end`"),
            (f"--in {topic}?live=no", "add `until=end`"),
            (f"--in {topic}?format=parquet", "not as `parquet`"),
            (f"--in {topic}?format=csv&header=yes", "with no header"),
            (f"--in {topic}?key=n", "no option is named `key`"),
            (f"--in rows.csv --out {topic}?key=none", "needs a column `none`"),
            (f"--in rows.csv --rejects {topic}", "name a file"),
            (f"--in kafka://me:5ecre7@{self.mock.brokers}/rows", "put them in a file"),
        ]:
            status, _, err = self.cleave(f"run copy.clv {options}")
            self.assertEqual(status, 2, err)
            self.assertIn(cause, err)
            self.assertNotIn("5ecre7", err)

    def test_a_missing_topic_and_a_denied_one(self) -> None:
        topic = self.mock.create("rows", 1)
        for code, cause in [(3, "the brokers have no topic `rows`"), (29, "deny access to the topic")]:
            self.mock.call("topic_set_error", "rows", code)
            for options in (f"--in {topic}", f"--in rows.csv --out {topic}"):
                status, _, err = self.cleave(f"run copy.clv {options}")
                self.assertEqual(status, 1)
                self.assertIn(cause, err)

    def test_a_broker_that_is_not_there(self) -> None:
        with socket.socket() as unheard:
            unheard.bind(("127.0.0.1", 0))
            status, _, err = self.cleave(f"run copy.clv --in kafka://127.0.0.1:{unheard.getsockname()[1]}/rows")
        self.assertEqual(status, 1)
        self.assertRegex(err, "cannot reach a broker: .*Connection refused")

    def test_no_error_shows_a_secret(self) -> None:
        topic = self.mock.create("rows", 1)
        login = "security.protocol=sasl_plaintext\nsasl.mechanism=PLAIN\nsasl.username=me\nsasl.password=5ecre7\n"
        for text, expected, cause in [
            (login, 1, "the broker refuses the login"),
            ("# A note\n\n5ecre7\n", 2, "kafka.conf:3: error: this line is no setting"),
            ("5ecre7==\n", 2, "kafka.conf:1: error: no setting has this name"),
            ("security.protocol=5ecre7\n", 2, "kafka.conf:1: error: `security.protocol` does not take this value"),
        ]:
            self.write("kafka.conf", text)
            status, _, err = self.cleave(f"run copy.clv --in {topic}?config=kafka.conf")
            self.assertEqual(status, expected, err)
            self.assertIn(cause, err)
            self.assertNotIn("5ecre7", err)
