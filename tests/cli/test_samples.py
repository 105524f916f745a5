"""The samples of each checkpoint format: jobs that the Cleave of that format left in mid-run."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from support import CommandTest, Outcome, pipe_in, port_of

SAMPLES = Path(__file__).resolve().parents[1] / "runtime/checkpoint/samples"


def format_of(path: Path) -> int:
    return int.from_bytes(path.read_bytes()[8:12], "little")


class SampleTest(CommandTest):
    def assert_quiet(self, outcome: Outcome) -> None:
        """But for what a job says whose live pipe has ended."""
        rest = re.sub(r"warning: state: the job was drained.*\n", "", outcome.err)
        self.assertEqual((outcome.status, outcome.out, rest), (0, "", ""))

    def outputs(self, line: str, stdin: str) -> dict[str, str]:
        self.assert_quiet(self.cleave(line, stdin))
        return {path.name: path.read_text() for path in self.folder.glob("*.jsonl")}

    def samples(self, pattern: str) -> Iterator[tuple[Path, dict[str, str], dict[str, str]]]:
        """Each sample's folder, its recipe, and the reference's outputs."""
        samples = sorted(SAMPLES.glob(pattern))
        self.assertGreaterEqual(len(samples), 8)
        root = self.folder
        for sample in samples:
            recipe = json.loads((sample / "sample.json").read_text())
            self.assertTrue((sample / "state/manifest.json").exists())
            self.folder = shutil.copytree(sample, root / sample.relative_to(SAMPLES) / "reference")
            expected = self.outputs(f"{recipe['arguments']} --reference", recipe["whole_input"])
            self.assertTrue(expected and all(expected.values()))
            yield sample, recipe, expected

    def checkpoints(self) -> list[int]:
        return list(json.loads((self.folder / "state/manifest.json").read_text())["checkpoints"])

    def new_segments(self) -> list[Path]:
        return list(self.folder.glob("state/journal-0-[1-9]*"))

    def kill_after_checkpoints(self, line: str, stdin: str, count: int) -> None:
        """Its input stays open, so that it cannot finish first."""
        job = self.start(f"{line} --checkpoint-every 20ms")
        pipe_in(job, stdin)
        last = stdin.rstrip().rpartition("\n")[2].encode()
        self.wait_until(lambda: not last or any(last in path.read_bytes() for path in self.new_segments()))
        goal = self.checkpoints()[0] + count
        self.wait_until(lambda: job.poll() is not None or self.checkpoints()[0] >= goal)
        self.assertEqual(self.kill_launcher(job), (-9, "", ""))

    def test_every_sample_resumes_to_the_bytes_of_the_reference(self) -> None:
        for sample, recipe, expected in self.samples("format*/*"):
            if sample.name == "spans":
                # A drain runs no span after the newest row's, whatever `repeat if` says.
                expected = {name: text[:text.index('{"tick":"2020-01-01T02:45')] for name, text in expected.items()}
            for shards in 1, 2, 5:
                with self.subTest(str(sample.relative_to(SAMPLES)), shards=shards):
                    self.folder = shutil.copytree(sample, self.folder.with_name(str(shards)))
                    line = f"{recipe['arguments']} --checkpoint state --resume --shards {shards}"
                    self.assertEqual(self.outputs(line, recipe["resumed_input"]), expected)

    def test_a_service_goes_on_from_its_journal(self) -> None:
        root, totals, log = self.folder, [0, 0, 0], []
        for number in (one for one in range(31) if one % 7):
            totals[number % 3] += 60 // (number % 7)
            log.append(f"{number},k{number % 3},{totals[number % 3]}\n")
        for shards, more in (1, ""), (5, ""), (2, "--upgrade"):
            with self.subTest(shards=shards):
                self.folder = shutil.copytree(SAMPLES / "service", root / str(shards))
                if more:
                    self.write("job.clv", self.read("job.clv").replace("60 // parts", "120 // parts // 2"))
                job = self.start(f"{self.read('arguments')} --shards {shards} --on-stop drain {more}")
                port = next(port_of(line) for line in job.stderr if line.startswith("listening: requests"))
                client = self.connect_to(port)
                client.sendall(b"id,key,parts,ts\n30,k0,2,2020-01-01T00:00:30Z\n")
                with client.makefile() as replies:
                    self.assertEqual(replies.readline() + replies.readline(), f"id,total\n30,{totals[0]}\n")
                client.close()
                job.terminate()
                self.assertEqual(self.finish(job)[:2], (0, "30\n30\n"))
                self.assertEqual(self.read("log.csv"), "id,key,total\n" + "".join(log[8:]))
                self.assertEqual(re.findall(r",(\d+)\n", self.read("tens.csv")), ["10", "10", "10", "1"])
                self.assertEqual(self.read("rejects.jsonl").count("\n"), 6)

    def test_the_samples_of_format_2_have_chains_of_changes(self) -> None:
        heads = b"".join(path.read_bytes() for path in SAMPLES.glob("format2/*/state/checkpoint-*"))
        state = b"".join(path.read_bytes() for path in SAMPLES.glob("format2/lists/state/state-*"))
        # In CBOR: a chain with a key of one column and several files, and a piece of a value list.
        for pattern, stored in (rb"dkeys\x01efiles[\x82-\x97]", heads), (b"dkind\x02", state):
            self.assertIsNotNone(re.search(pattern, stored), pattern)

    def test_a_job_of_format_1_survives_more_crashes_with_files_of_both_formats(self) -> None:
        for sample, recipe, expected in self.samples("format1/*"):
            if not recipe["resumed_input"]:
                continue
            line = f"{recipe['arguments']} --checkpoint state --resume"
            header, *rows = recipe["resumed_input"].splitlines(keepends=True)
            some, rest = header + "".join(rows[:-10]), header + "".join(rows[-10:] if "live=yes" in line else rows)
            with self.subTest(sample.name):
                self.folder = shutil.copytree(sample, self.folder.with_name("twice"))
                self.kill_after_checkpoints(f"{line} --shards 2", some, 2)
                newest = self.folder / f"state/checkpoint-{self.checkpoints()[0]}.cleave"
                self.assertEqual((format_of(self.folder / "state/job.cleave"), format_of(newest)), (1, 2))
                self.assertEqual({format_of(path) for path in self.new_segments()}, {2})
                self.assertEqual(self.outputs(f"{line} --shards 4", rest), expected)

    def test_a_job_falls_back_from_its_first_new_checkpoint_to_one_of_format_1(self) -> None:
        for sample, recipe, expected in self.samples("format1/*"):
            if sample.name not in ("keyed", "live"):
                continue
            line = f"{recipe['arguments']} --checkpoint state --resume --shards 2"
            with self.subTest(sample.name):
                self.folder = shutil.copytree(sample, self.folder.with_name("back"))
                self.kill_after_checkpoints(line, "", 1)
                # The folder as it is when the job dies just before it commits that checkpoint.
                for path in [*sample.glob("state/checkpoint-*"), sample / "state/manifest.json"]:
                    shutil.copy(path, self.folder / "state")
                self.assertEqual(self.outputs(line, recipe["resumed_input"]), expected)

    def test_watermarks_release_rows_in_a_live_job_of_format_1(self) -> None:
        root = self.folder
        for name in "chain", "live", "overlap":
            sample = SAMPLES / "format1" / name
            recipe = json.loads((sample / "sample.json").read_text())
            sizes = {path.name: path.stat().st_size for path in sample.glob("*.jsonl")}
            with self.subTest(name):
                self.assertGreaterEqual(len(sizes), 2)
                self.folder = shutil.copytree(sample, root / name)
                job = self.start(f"{recipe['arguments']} --checkpoint state --resume --shards 2")
                pipe_in(job, recipe["resumed_input"])
                self.wait_until(lambda: all((self.folder / file).stat().st_size > sizes[file] for file in sizes))
                self.assert_quiet(self.finish(job))

    def test_options_may_change_at_once_and_the_layout_after_one_run(self) -> None:
        root = self.folder
        for sample in SAMPLES / "format1/live", SAMPLES / "format2/timers":
            with self.subTest(sample.name):
                recipe = json.loads((sample / "sample.json").read_text())
                self.folder = shutil.copytree(sample, root / sample.name)
                expected = self.outputs(f"{recipe['arguments']} --reference", recipe["whole_input"])
                self.folder = shutil.copytree(sample, root / f"{sample.name}-resumed")
                line = recipe["arguments"].replace("live=yes", "live=yes&bad=skip&late=skip")
                line += " --checkpoint state --resume --shards 2 --skip-failures --rejects rejects.txt"
                (program,) = self.folder.glob("*.clv")
                text = program.read_text()
                program.write_text("# Moved.\n" + text)
                self.assertIn("stored only that hash", self.cleave(line, "").err)
                program.write_text(text)
                self.assertEqual(self.outputs(line, recipe["resumed_input"]), expected)
                program.write_text("# Moved.\n" + text)
                self.assertEqual(self.outputs(line, ""), expected)

    def test_a_pipe_that_was_journalled_in_format_1_must_be_fed_the_same_again(self) -> None:
        sample = SAMPLES / "format1/extern"
        recipe = json.loads((sample / "sample.json").read_text())
        for name, (old, new) in {"header": ("id,key,n", "n,key,id"), "row": ("\n1,", "\n7,")}.items():
            with self.subTest(name):
                self.folder = shutil.copytree(sample, self.folder / name)
                fed = recipe["resumed_input"].replace(old, new)
                status, _, err = self.cleave(f"{recipe['arguments']} --checkpoint state --resume", fed)
                self.assertEqual(status, 2)
                self.assertIn("the input does not start with what the job had read before it was lost", err)
