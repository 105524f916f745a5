"""What becomes of an output's name and of the file that was there: extensions, owners, mounts, pipes, second jobs."""

from __future__ import annotations

import os
import subprocess
import unittest

from support import ANSWER, BINARY, PATIENCE, CommandTest, Outcome, pipe_in

RUN = "run totals.clv --in rows.csv"
COPY = "input rows { n: i64 }\noutput rows\n"
OLD = "an older and longer text than the answer\n"
NOBODY = 65534
IS_ROOT = os.geteuid() == 0
CAN_MOUNT = subprocess.run("unshare -rm mount -t tmpfs none /tmp", shell=True, capture_output=True).returncode == 0

# Lists the calls that put a file on the disk and in its place.
SPY = """#include <stdio.h>
#include <sys/syscall.h>
#include <fcntl.h>
int fsync(int file) { dprintf(2, "sync\\n"); return syscall(SYS_fsync, file); }
int rename(const char* from, const char* to) { dprintf(2, "rename\\n"); return renameat(AT_FDCWD, from, AT_FDCWD, to); }
"""


class Extensions(CommandTest):
    def test_an_unknown_one_is_refused_and_the_cure_works(self) -> None:
        for name, extension in [("o.xlsx", ".xlsx"), ("o.csv.lz4", ".lz4"), ("O.H5", ".h5"), ("o.cvs", ".cvs")]:
            for options, cure in ("", "?format=csv"), ("?sep=,", "&format=csv"):
                status, _, err = self.cleave(f"{RUN} --out {name}{options}")
                self.assertEqual(status, 2)
                self.assertIn(f"Cleave writes no format with the extension `{extension}`", err)
                self.assertIn(f"add `{cure}`", err)
                self.assertFalse((self.folder / name).exists())
                self.assertEqual(self.cleave(f"{RUN} --out {name}{options}{cure}"), (0, "", ""))
                self.assertEqual(self.read(name), ANSWER)
                (self.folder / name).unlink()
        for name, extension in ("o.tar.gz", ".tar"), ("o.orc/", ".orc"):
            self.assertIn(f"no format with the extension `{extension}`", self.cleave(f"{RUN} --out {name}").err)

    def test_names_that_promise_no_other_format_get_csv(self) -> None:
        (self.folder / "v1.2").mkdir()
        for name in "o", "o.txt", "O.CSV", ".hidden", "v1.2/o":
            self.assertEqual(self.cleave(f"{RUN} --out {name}"), (0, "", ""))
            self.assertEqual(self.read(name), ANSWER)
        for name in os.devnull, "o.gz", "2024.01.15/":
            self.assertEqual(self.cleave(f"{RUN} --out {name}"), (0, "", ""))


class Replacing(CommandTest):
    def test_a_file_is_synced_before_it_takes_the_name(self) -> None:
        self.library("spy", SPY)
        self.write("out.csv", OLD)
        variables = {"LD_PRELOAD": str(self.folder / "spy.so"), "ASAN_OPTIONS": "verify_asan_link_order=0"}
        self.assertEqual(self.cleave(f"{RUN} --out out.csv --reference", variables=variables).err, "sync\nrename\n")

    def test_a_report_that_cannot_be_written_leaves_the_old_output(self) -> None:
        self.write("out.csv", OLD)
        for way in "--shards 2", "--reference", "--checkpoint saved":
            outcome = self.cleave(f"{RUN} --out out.csv --report /dev/full {way}")
            self.assertEqual(outcome, (1, "", "/dev/full: error: cannot write: No space left on device\n"))
            self.assertEqual(self.read("out.csv"), OLD)

    @unittest.skipUnless(IS_ROOT, "only root can give a file away")
    def test_owner_and_mode_are_kept(self) -> None:
        (self.folder / "parts").mkdir()
        paths = [self.write("out.csv", OLD), self.write("parts/part-00000.csv", OLD), self.folder / "parts"]
        for path in paths:
            os.chown(path, 1234, 5678)
            path.chmod(0o750)
        for sink in "out.csv", "parts/":
            self.assertEqual(self.cleave(f"{RUN} --out {sink} --shards 1"), (0, "", ""))
        self.assertEqual([path.read_text() for path in paths[:2]], [ANSWER, ANSWER])
        for status in map(os.stat, paths):
            self.assertEqual((status.st_uid, status.st_gid, status.st_mode & 0o777), (1234, 5678, 0o750))

    @unittest.skipUnless(IS_ROOT, "only root can become another user")
    def test_a_user_who_may_only_write_the_file_leaves_its_owner(self) -> None:
        self.folder.parent.chmod(0o755)
        self.temporary.chmod(0o777)
        for folder_mode in 0o777, 0o1777, 0o755:
            self.folder.chmod(folder_mode)
            self.write("out.csv", OLD).chmod(0o666)
            with open(BINARY) as binary:
                # The user may not be able to reach the build folder.
                options = {"executable": f"/proc/self/fd/{binary.fileno()}", "pass_fds": [binary.fileno()]}
                outcome = self.cleave(f"{RUN} --out out.csv --reference", None, user=NOBODY, group=NOBODY, **options)
            self.assertEqual(outcome, (0, "", ""))
            self.assertEqual((self.read("out.csv"), (self.folder / "out.csv").stat().st_uid), (ANSWER, 0))
            self.assertEqual(set(os.listdir(self.folder)), self.written)

    @unittest.skipUnless(CAN_MOUNT, "needs a mount namespace")
    def test_an_output_may_be_a_mount_point(self) -> None:
        for folder in "volume", "parts":
            (self.folder / folder).mkdir()
        for name in "host.csv", "out.csv", "volume/part-00000.csv", "volume/part-00001.csv":
            self.write(name, OLD)
        script = f"""mount --bind host.csv out.csv && mount --bind volume parts &&
                     "$0" {RUN} --out out.csv && "$0" {RUN} --out parts/ --shards 1"""
        subprocess.run(["unshare", "-rm", "sh", "-c", script, BINARY], cwd=self.folder, check=True, timeout=PATIENCE)
        self.assertEqual((self.read("host.csv"), self.read("volume/part-00000.csv")), (ANSWER, ANSWER))
        self.assertEqual(os.listdir(self.folder / "volume"), ["part-00000.csv"])
        self.assertEqual(list(self.folder.glob(".cleave-*")), [])


class LiveFiles(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("copy.clv", COPY)

    def test_a_job_that_fails_before_its_first_row_leaves_the_old_files(self) -> None:
        for number, (name, rows) in enumerate([("o.csv", "wrong\n1\n"), ("o.csv.gz", "n\nx\n"), ("o.json", "n\nx\n")]):
            for way in "", f"--checkpoint saved{number}":
                self.write(name, OLD)
                self.write("rejects.jsonl", OLD)
                line = f"run copy.clv --in -?live=yes --out {name} --rejects rejects.jsonl {way}"
                self.assertEqual(self.cleave(line, rows).status, 1)
                self.assertEqual((self.read(name), self.read("rejects.jsonl")), (OLD, OLD))

    def assert_ends(self, outcome: Outcome, way: str) -> None:
        """The end of its pipe drains a job that has checkpoints."""
        self.assertEqual(outcome[:2], (0, ""))
        self.assertRegex(outcome.err, r"\Awarning: \w+: the job was drained.*\n\Z" if way else r"\A\Z")

    def test_a_job_that_ends_without_rows_replaces_them(self) -> None:
        for way in "", "--checkpoint saved":
            self.write("o.csv", OLD)
            self.write("rejects.jsonl", OLD)
            line = f"run copy.clv --in -?live=yes --out o.csv --rejects rejects.jsonl {way}"
            self.assert_ends(self.cleave(line, "n\n"), way)
            self.assertEqual((self.read("o.csv"), self.read("rejects.jsonl")), ("n\n", ""))

    def test_no_second_job_writes_a_live_jobs_file(self) -> None:
        refusal = "out.csv: error: a running job is writing this file; wait for it, or name another file\n"
        live = "run copy.clv --in -?live=yes --out out.csv"
        for way in "", "--checkpoint first":
            self.write("out.csv", "")
            job = self.start(f"{live} {way}")
            pipe_in(job, "n\n1\n")
            self.wait_until(lambda: self.read("out.csv") == "n\n1\n")
            for second in f"{RUN} --out out.csv", live if way else f"{live} --checkpoint second":
                self.assertEqual(self.finish(self.start(second), ""), (1, "", refusal))
            self.assert_ends(self.finish(job, "2\n"), way)
            self.assertEqual(self.read("out.csv"), "n\n1\n2\n")


class ClosedPipes(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        reading, self.closed = os.pipe()
        os.close(reading)
        self.addCleanup(os.close, self.closed)

    def test_the_job_ends_quietly(self) -> None:
        self.write("long.clv", "output a = range n in 0..1000000000000\noutput b = range n in 0..3\n")
        for line in "run long.clv --shards 2", RUN, f"{RUN} --reference", "plan long.clv":
            self.assertEqual(self.cleave(line, stdout=self.closed), (0, None, ""))

    def test_other_outputs_are_written_whole(self) -> None:
        self.write("two.clv", "output a = range n in 0..1000000\noutput b = a | group { rows = count() }\n")
        self.assertEqual(self.cleave("run two.clv --out b=b.csv", stdout=self.closed), (0, None, ""))
        self.assertEqual(self.read("b.csv"), "rows\n1000000\n")

        self.write("copy.clv", COPY)
        self.write("many.csv", "n\n" + "1\n" * 2000000 + "x\n")
        outcome = self.cleave("run copy.clv --in many.csv?bad=skip --rejects r.jsonl", stdout=self.closed)
        self.assertEqual((outcome.status, self.read("r.jsonl").count("\n")), (0, 1))

    def test_a_report_that_is_not_written_is_named(self) -> None:
        self.write("long.clv", "output a = range n in 0..1000000000000\n")
        warning = "warning: r.json is not written, since the reader of the output ended the job early\n"
        self.assertEqual(self.cleave("run long.clv --report r.json", stdout=self.closed), (0, None, warning))
