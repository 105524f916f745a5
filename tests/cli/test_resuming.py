"""What may change between one run of a job and the next: its text, its options, its tables and its output files."""

from __future__ import annotations

import json
import os
import shutil

from services import ANY, ROWS, SUMS, ServiceTest, ones, sums

HEADER = "t,total\n"
TO_FILE = f"--in {ANY} --out out.csv"
SHARES = ROWS + "output out = rows | where n != 7 | select { t, share = 12 // n }\n"


class Programs(ServiceTest):
    def test_a_failure_is_placed_in_the_new_text(self) -> None:
        moved = "# Shares.\n\n" + SHARES.replace(" | ", "\n  | ")
        for planning in "", "--disable push-filters":
            with self.subTest(planning):
                shutil.rmtree(self.folder / "saved", ignore_errors=True)
                self.write("job.clv", SHARES)
                self.serve(f"{TO_FILE} {planning}")
                self.stop()
                self.write("job.clv", moved)
                self.serve(f"{TO_FILE} --resume")
                self.send("0,0\n")
                self.assertIn("job.clv:6:28: error:", self.ends(1))

    def test_another_program_is_refused(self) -> None:
        self.write("job.clv", SUMS)
        self.serve(TO_FILE)
        self.stop()
        self.write("job.clv", SUMS.replace("+ n", "- n"))
        self.launch(f"{TO_FILE} --resume")
        self.assertIn("`--upgrade`", self.ends(2))


class Options(ServiceTest):
    def test_what_was_skipped_stays_skipped_and_new_rows_meet_the_new_options(self) -> None:
        self.write("job.clv", SHARES)
        for lenient, poison, complaint in [("&bad=skip", "5,x", '"x"'), ("&late=skip", "0,1", "late"),
                                           (" --skip-failures", "5,0", "zero")]:
            with self.subTest(lenient):
                shutil.rmtree(self.folder / "saved", ignore_errors=True)
                self.write("out.csv", "")
                self.serve(f"--out out.csv --in {ANY}{lenient}")
                self.send(f"4,1\n{poison}\n5,2\n")
                self.shows("t,share\n4,12\n5,6\n")
                self.crash()
                self.serve(f"{TO_FILE} --resume")
                self.send("5,3\n")
                self.shows("t,share\n4,12\n5,6\n5,4\n")
                self.send(poison + "\n")
                self.assertIn(complaint, self.ends(1))

    def test_the_options_that_an_error_advises_read_the_row_that_stopped_the_job(self) -> None:
        self.write("job.clv", "input rows { n: f64? }\noutput out = rows | select { n = n ?? -1.0 }")
        for given, text, cure, answer in [("header=no", "NA", "null=NA", "-1.0"),
                                          ("header=no", '"2,5"', "decimal=,", "2.5"),
                                          ("bad=stop", "3", "header=no", "3.0")]:
            with self.subTest(cure):
                shutil.rmtree(self.folder / "saved", ignore_errors=True)
                line = f"--out out.csv --in tcp://127.0.0.1:0?{given}"
                self.serve(line)
                self.stop()
                self.launch(f"--resume {line}&{cure}")
                self.assertIn("the format of input `rows`", self.ends(2))
                self.serve(f"--resume {line}")
                self.send(text + "\n")
                self.assertIn(cure, self.ends(1))
                self.serve(f"--resume {line}&{cure}")
                self.shows(f"n\n{answer}\n")
                self.stop()

    def test_a_line_that_could_not_be_cut_is_read_whole_once_it_is_cured(self) -> None:
        self.write("job.clv", "input rows { n: i64, s: str }\noutput out = rows | select { n, size = len(s) }")
        long = "x" * 3000
        for text, cure, answer in [(f"1,{long}\n", "header=no", "1,3000\n"),
                                   (f's,n\n"{long},1\ny,2\n"z,3\n', "quote=no", "1,3001\n2,1\n")]:
            with self.subTest(cure):
                shutil.rmtree(self.folder / "saved", ignore_errors=True)
                line = "--out out.csv --in tcp://127.0.0.1:0?bad=stop"
                self.serve(line)
                self.send(text)
                said = self.ends(1)
                self.assertIn(cure, said)
                self.assertNotIn(long, said)
                self.serve(f"--resume {line}&{cure}")
                self.stop()
                self.assertEqual(self.read("out.csv").removesuffix("3,2\n"), "n,size\n" + answer)

    def test_a_journalled_row_is_converted_once_its_encoding_is_named(self) -> None:
        self.write("job.clv", "input rows { name: str }\noutput rows")
        self.serve(TO_FILE)
        self.client.sendall(b"Zo\xeb\n")
        self.assertIn("encoding=windows-1252", self.ends(1))
        self.serve(f"--in {ANY}&encoding=windows-1252 --out out.csv --resume")
        self.shows("name\nZoë\n")

    def test_a_pipe_is_fed_again_with_a_cure(self) -> None:
        self.write("job.clv", SUMS)
        line = "run job.clv --checkpoint saved --resume --out out.csv --in -"
        for option, again in ("?bad=skip", "t,n\n0,1\n1,x\n"), ("", "t,n\n0,1\n"), ("?comment=1", "t,n\n0,1\n1,x\n"):
            with self.subTest(option):
                self.assertEqual(self.cleave(line, "t,n\n0,1\n1,x\n").status, 1)
                outcome = self.cleave(line + option, again)
                self.assertEqual((outcome.status, self.read("out.csv")), (0, HEADER + "0,1\n"), outcome.err)

    def test_rejects_may_come_and_go(self) -> None:
        self.write("job.clv", SUMS)
        for t, rejects in enumerate(["--rejects a.jsonl", "", "--rejects b.jsonl", "--rejects b.jsonl"]):
            self.serve(f"--in {ANY}&bad=skip --out out.csv --resume {rejects}")
            self.send(f"{t},x\n" + ones([t]))
            self.stop()
        for name, texts in ("a.jsonl", ["0,x"]), ("b.jsonl", ["2,x", "3,x"]):
            self.assertEqual([json.loads(line)["text"] for line in self.read(name).splitlines()], texts)
        self.assertEqual(self.read("out.csv"), HEADER + sums(0, 4))


class Tables(ServiceTest):
    def test_a_table_is_safe_once_it_has_answered(self) -> None:
        """No checkpoint falls due, so the job must take one for the table."""
        self.write("job.clv", ROWS + "input names { n: i64, name: str }\noutput o = rows | lookup names on n | drop n")
        table = self.write("names.csv", "n,name\n1,old\n")
        line = f"--in rows={ANY} --in names=names.csv --out out.csv"
        self.serve(line)
        self.send(ones([0]))
        self.shows("t,name\n0,old\n")
        table.write_text("n,name\n1,new\n")
        self.lose_a_worker()
        self.send(ones([1]))
        self.shows("t,name\n0,old\n1,old\n")
        self.assertIn("names.csv: input `names` has changed or gone", self.said())
        self.crash()
        table.unlink()
        self.serve(f"{line} --resume")
        self.send(ones([2]))
        self.assertIn("names.csv: input `names` has changed or gone", self.stop())
        self.assertEqual(self.read("out.csv"), "t,name\n0,old\n1,old\n2,old\n")


class Rotation(ServiceTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("job.clv", SUMS)
        self.out = self.folder / "out.csv"

    def create(self) -> None:
        self.out.rename(self.folder / "out.csv.1")
        self.out.touch()

    def copy_and_truncate(self) -> None:
        shutil.copy(self.out, self.folder / "out.csv.1")
        os.truncate(self.out, 0)

    def write_past_a_checkpoint(self) -> None:
        shutil.rmtree(self.folder / "saved", ignore_errors=True)
        self.serve(TO_FILE)
        self.send(ones(range(3)))
        self.stop()
        self.serve(f"{TO_FILE} --resume")
        self.send(ones(range(3, 6)))
        self.shows(HEADER + sums(0, 6))

    def test_each_row_is_in_one_file_when_a_crash_follows(self) -> None:
        for rotate in self.create, self.copy_and_truncate:
            with self.subTest(rotate.__name__):
                self.write_past_a_checkpoint()
                rotate()
                self.send(ones([6]))
                self.shows(HEADER + sums(6, 7))
                self.lose_a_worker()
                self.send(ones([7]))
                self.shows(HEADER + sums(6, 8))
                self.crash()
                for last in 9, 10:
                    self.serve(f"{TO_FILE} --resume")
                    self.send(ones([last - 1]))
                    self.stop()
                    self.assertEqual(self.read("out.csv.1"), HEADER + sums(0, 6))
                    self.assertEqual(self.read("out.csv"), HEADER + sums(6, last))

    def test_rows_past_the_checkpoint_come_again_if_the_old_file_is_gone(self) -> None:
        self.write_past_a_checkpoint()
        self.crash()
        self.out.write_text("mine\n")
        self.launch(f"{TO_FILE} --resume")
        self.assertIn("move this one away", self.ends(1))
        self.assertEqual(self.read("out.csv"), "mine\n")
        self.out.unlink()
        self.serve(f"{TO_FILE} --resume")
        self.shows(HEADER + sums(3, 6))

    def test_a_file_that_is_cut_in_a_row_or_replaced_is_not_cut_again(self) -> None:
        self.write_past_a_checkpoint()
        os.truncate(self.out, len(HEADER) + 2)
        self.send(ones([6]))
        self.shows(HEADER + "0,\n" + sums(6, 7))
        self.lose_a_worker()
        self.shows(HEADER + "0,\n" + sums(3, 7))
        self.out.rename(self.folder / "moved")
        self.out.write_text("mine\n")
        self.send(ones([7]))
        self.assertIn("a file that the job did not write", self.stop())
        self.assertEqual((self.read("moved"), self.read("out.csv")), (HEADER + "0,\n" + sums(3, 8), "mine\n"))

    def test_each_file_of_a_job_without_checkpoints_is_whole(self) -> None:
        job = self.start("run job.clv --in -?live=yes&header=no --out out.json")
        assert job.stdin
        print("0,1", file=job.stdin, flush=True)
        self.wait_until(lambda: (self.folder / "out.json").exists() and self.read("out.json"))
        (self.folder / "out.json").rename(self.folder / "old.json")
        self.assertEqual(self.finish(job, "1,1\n").status, 0)
        self.assertEqual([json.loads(self.read(name)) for name in ("old.json", "out.json")],
                         [[{"t": 0, "total": 1}], [{"t": 1, "total": 2}]])


class Additions(ServiceTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("job.clv", SUMS)

    def add(self, text: str, name: str = "out.csv") -> None:
        with (self.folder / name).open("a") as file:
            file.write(text)

    def test_text_that_was_added_to_a_suspended_jobs_file_stays(self) -> None:
        self.serve(TO_FILE)
        self.send(ones(range(3)))
        self.stop()
        self.add("mine")
        kept = HEADER + sums(0, 3) + "mine\n"
        self.serve(f"{TO_FILE} --resume")
        self.send(ones([3]))
        self.shows(kept + sums(3, 4))
        self.assertIn("out.csv: text was added while the job was stopped", self.said())
        self.crash()
        self.serve(f"{TO_FILE} --resume")
        self.send(ones([4]))
        self.assertNotIn("text was added", self.stop())
        self.assertEqual(self.read("out.csv"), kept + sums(3, 5))

    def test_so_does_text_that_the_running_job_saw(self) -> None:
        self.serve(TO_FILE)
        self.send(ones([0]))
        self.stop()
        self.serve(f"{TO_FILE} --resume")
        self.send(ones([1]))
        self.shows(HEADER + sums(0, 2))
        self.add("mine\n")
        self.send(ones([2]))
        self.shows(HEADER + sums(0, 2) + "mine\n" + sums(2, 3))
        self.crash()
        self.serve(f"{TO_FILE} --resume")
        self.send(ones([3]))
        self.stop()
        self.assertEqual(self.read("out.csv"), HEADER + sums(0, 2) + "mine\n" + sums(2, 4))

    def test_text_after_what_must_be_cut_off_is_refused(self) -> None:
        self.write("job.clv", ROWS + "output out = rows | group by t { total = sum(n) }")
        for name in "out.csv", "out.json":
            line = f"run job.clv --in=-?live=yes&header=no --out {name} --shards 1 --checkpoint {name}.saved --resume"
            self.cleave(line, ones([0, 1]))
            drained = self.read(name)
            self.add("mine\n", name)
            status, _, err = self.cleave(line, "")
            self.assertEqual((status, self.read(name)), (1, drained + "mine\n"))
            self.assertIn(f"{name}: error: something was added to this file after the job's {len(drained)} bytes", err)
            self.write(name, drained)
            self.assertEqual(self.cleave(line, ones([1])).status, 0)
        self.assertEqual(self.read("out.csv"), HEADER + "0,1\n1,2\n")


class OwnFiles(ServiceTest):
    def test_nothing_is_written_over_the_files_of_a_checkpoint_folder(self) -> None:
        self.write("job.clv", SUMS)
        run = "run job.clv --in=-?live=yes&header=no --shards 1"
        resume = f"{run} --checkpoint saved --resume"
        self.assertEqual(self.cleave(f"{resume} --report saved/manifest.json").status, 2)
        self.assertEqual(self.cleave(f"{resume} --out saved/out.csv", ones([0])).status, 0)
        (self.folder / "link.json").symlink_to("saved/manifest.json")
        before = {path: path.read_bytes() for path in self.folder.glob("saved/*")}
        for line in ("state saved out --out saved/manifest.json", "state saved out --out link.json",
                     "state ./saved/ out --out saved/job.cleave?format=csv", f"{resume} --out saved/manifest.json",
                     f"{resume} --rejects saved/journal-0-0", f"{resume} --report saved/checkpoint-9.cleave",
                     f"{run} --report saved/job.cleave"):
            status, _, err = self.cleave(line)
            self.assertEqual(status, 2, line)
            self.assertIn("this name belongs to the checkpoints in its folder", err)
        self.assertEqual(self.cleave("state saved out --out saved/").status, 2)
        self.assertEqual({path: path.read_bytes() for path in self.folder.glob("saved/*")}, before)
        self.assertEqual(self.cleave("state saved out --out saved/state.csv").status, 0)
