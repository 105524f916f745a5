"""Shards that write one output file together, here and on hosts, on good days and bad."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import CommandTest, Job, Outcome, workers_of

ROWS = 200000
# While the file `slow` exists, a job takes long enough for a test to step in.
PACE = 'long pace(long n) { if (n %% 1000 == 0 && access("%s", F_OK) == 0) usleep(200000); return n; }\n'
COUNTED = f"""extern pace(n: i64) -> i64 from "pace.so"
output o = range n in 0..{ROWS} | set {{ key = pace(n) % 1009 }} | number seen by key
"""
RUN = "run counted.clv --out out/o.csv --report r.json"
ON_HOSTS = "--hosts hosts --ssh ./ssh"
SAVING = "--checkpoint saved --checkpoint-every 20ms"
SERVED = (
    "warning: out/{}: host 127.0.0.3 cannot write in this very folder, so the launcher writes for it and any host like "
    "it; that is slower than a shared file system\n"
)
OLD = "old\n"
CAN_MOUNT = subprocess.run(["unshare", "-rm", "true"], check=False).returncode == 0


class WritersTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.library("pace", PACE % (self.folder / "slow"))
        self.write("counted.clv", COUNTED)
        self.write("hosts", "127.0.0.2 slots=2\n127.0.0.3 slots=2\n")
        self.out = self.folder / "out"
        self.out.mkdir()
        self.write("out/o.csv", OLD)
        self.on_second_host("")

    def on_second_host(self, setup: str) -> None:
        """The command runs in the job's folder, in a mount namespace of that host's own."""
        apart = f"""exec unshare -rm sh -c '{setup} && exec sh -c "$0"' "$command" """
        second = f'case "$*" in *127.0.0.3\\ *) {apart};; esac' if setup else ""
        self.write("ssh", f'#!/bin/sh\nfor command; do :; done\n{second}\nexec sh -c "$command"\n').chmod(0o755)

    def carried(self) -> int:
        return int(json.loads(self.read("r.json"))["launcher_data_bytes"])

    def assert_right(self) -> None:
        expected = self.cleave("run counted.clv --reference").out
        self.assertEqual(expected.count("\n"), ROWS + 1)
        self.assertTrue(self.read("out/o.csv") == expected)
        self.assertEqual(os.listdir(self.out), ["o.csv"])

    def assert_old_output_alone(self) -> None:
        self.assertEqual({path.name: path.read_text() for path in self.out.iterdir()}, {"o.csv": OLD})

    def start_slowly(self, options: str, kept_in: Path | None = None) -> Job:
        """Returns when the job is writing. With a checkpoint folder, a checkpoint has some of the output by then."""
        self.write("slow", "")
        job = self.start(f"{RUN} {options}")
        if kept_in:
            self.wait_until(lambda: any(path.stat().st_size > 1000 for path in self.drafts(kept_in)))
            saved = Path(options.partition("--checkpoint ")[2].split()[0])
            manifest = self.folder / saved / "manifest.json"
            for _ in range(2):
                before = manifest.read_text() if manifest.exists() else ""
                self.wait_until(lambda: manifest.exists() and manifest.read_text() != before)
        else:
            self.wait_until(lambda: len(workers_of(job)) == 4 and (ON_HOSTS not in options or self.drafts(self.out)))
        return job

    def hurry(self) -> None:
        (self.folder / "slow").unlink()

    def drafts(self, folder: Path) -> list[Path]:
        return [*folder.glob(".cleave-*"), *folder.glob("output-0-draft-*")]

    def kill_launcher(self, job: Job) -> Outcome:
        outcome = super().kill_launcher(job)
        self.hurry()
        return outcome


class GoodDays(WritersTest):
    def test_the_launcher_carries_no_rows_of_a_file_and_all_of_a_pipe(self) -> None:
        for options in "--shards 1", "--shards 3", ON_HOSTS:
            with self.subTest(options):
                self.assertEqual(self.cleave(f"{RUN} {options}"), (0, "", ""))
                self.assert_right()
                self.assertEqual(self.carried(), 0)
        status, out, _ = self.cleave("run counted.clv --report r.json --shards 3")
        self.assertEqual((status, self.carried()), (0, len(out.partition("\n")[2])))

    def test_an_input_that_the_launcher_reads_is_counted(self) -> None:
        rows = "a,1\n" * 1000
        self.assertEqual(self.cleave("run totals.clv --in - --out t.csv --report r.json", f"key,n\n{rows}").status, 0)
        self.assertEqual(self.carried(), len(rows))

    def test_every_format_has_the_bytes_of_the_reference(self) -> None:
        for rows in 0, 100000:
            self.write("squares.clv", f"output o = range n in 0..{rows} | select {{ square = n * n }}\n")
            for name in "o.csv", "o.json", "o.jsonl", "o.npy", "o.csv.gz":
                self.assertEqual(self.cleave(f"run squares.clv --out reference-{name} --reference").status, 0)
                for options in "--shards 3", f"{ON_HOSTS} {SAVING}":
                    with self.subTest(name=name, rows=rows, options=options):
                        self.assertEqual(self.cleave(f"run squares.clv --out {name} {options}"), (0, "", ""))
                        files = self.folder / name, self.folder / f"reference-{name}"
                        self.assertTrue(files[0].read_bytes() == files[1].read_bytes())


@unittest.skipUnless(CAN_MOUNT, "needs mount namespaces")
class UnsharedFolders(WritersTest):
    def test_a_host_that_does_not_share_the_folder_is_served_by_the_launcher(self) -> None:
        for setup in "mount -t tmpfs none out", "mount --bind -o ro out out":
            with self.subTest(setup):
                self.on_second_host(setup)
                self.assertEqual(self.cleave(f"{RUN} {ON_HOSTS}"), (0, "", SERVED.format("o.csv")))
                self.assert_right()
                self.assertTrue(0.2 < self.carried() / len(self.read("out/o.csv")) < 0.8, self.carried())

    def test_it_is_served_for_a_folder_of_parts_too(self) -> None:
        self.assertEqual(self.cleave(f"run counted.clv --out out/shared/ {ON_HOSTS}"), (0, "", ""))
        self.on_second_host("mount -t tmpfs none out")
        outcome = self.cleave(f"run counted.clv --out out/served/ {ON_HOSTS}")
        self.assertEqual(outcome, (0, "", SERVED.format("served/")))
        shared, served = ({p.name: p.read_text() for p in (self.out / name).iterdir()} for name in ("shared", "served"))
        self.assertEqual((len(served), sum(text.count("\n") - 1 for text in served.values())), (4, ROWS))
        self.assertTrue(shared == served)

    def overlay_on_second_host(self, size: str) -> None:
        """That host sees the launcher's files, and writes them to a disk of its own."""
        (self.folder / "disk").mkdir()
        self.on_second_host(
            f"mount -t tmpfs -o size={size} none disk && mkdir disk/up disk/work && "
            "mount -t overlay -o lowerdir=out,upperdir=disk/up,workdir=disk/work none out"
        )

    def test_a_host_that_writes_to_a_copy_of_the_folder_fails_the_job(self) -> None:
        self.overlay_on_second_host("64m")
        for output in "o.csv", "parts/":
            status, _, err = self.cleave(f"run counted.clv --out out/{output} {ON_HOSTS}")
            self.assertEqual(status, 1)
            self.assertIn(f"out/{output}: error: what a host wrote has not reached the launcher", err)
            self.assert_old_output_alone()


class BadDays(WritersTest):
    def test_a_full_disk_under_one_writer(self) -> None:
        self.library(
            "full",
            "#include <errno.h>\n#include <sys/syscall.h>\n"
            "ssize_t pwrite(int file, const void* bytes, size_t size, off_t at) {\n"
            "  if (at < 1000000) return syscall(SYS_pwrite64, file, bytes, size, at);\n"
            "  return errno = ENOSPC, -1;\n}\n",
        )
        preload = f'export LD_PRELOAD={self.folder / "full.so"} ASAN_OPTIONS=verify_asan_link_order=0'
        self.write("ssh", self.read("ssh").replace("\nexec", f'\ncase "$*" in *127.0.0.3\\ *) {preload};; esac\nexec'))
        job = self.start(f"{RUN} {ON_HOSTS}")
        status, _, err = self.finish(job)
        self.assertEqual(status, 1)
        self.assertRegex(err, r"\Aout/o.csv: error: cannot write: No space left on device\nThat was in .*127.0.0.3")
        self.assert_old_output_alone()

    def test_a_writer_that_is_killed_fails_the_job_and_the_old_output_stays(self) -> None:
        for options in "--shards 4", ON_HOSTS:
            job = self.start_slowly(options)
            os.kill(workers_of(job)[2], signal.SIGKILL)
            status, _, err = self.finish(job)
            self.assertEqual(status, 1)
            self.assertRegex(err, "shard 2 .* was killed by signal 9")
            self.assert_old_output_alone()

    def test_a_killed_launcher_leaves_nothing_here_and_what_it_leaves_for_hosts_goes_with_the_next_run(self) -> None:
        """These hosts are the launcher's own children, and so die with it."""
        self.kill_launcher(self.start_slowly("--shards 4"))
        self.assert_old_output_alone()
        self.kill_launcher(self.start_slowly(ON_HOSTS))
        self.assertEqual(len(self.drafts(self.out)), 1)
        self.assertEqual(self.cleave(RUN).status, 0)
        self.assert_right()

    def test_a_writer_of_an_earlier_attempt_cannot_spoil_the_output(self) -> None:
        """A frozen writer is given up. The test holds its descriptor, and writes through that as if it had woken."""
        job = self.start_slowly(f"{ON_HOSTS} {SAVING}", self.folder / "saved")
        (draft,) = self.drafts(self.out)
        with draft.open("r+b", buffering=0) as woken:
            os.kill(workers_of(job)[2], signal.SIGSTOP)
            self.wait_until(lambda: not draft.exists() and os.fstat(woken.fileno()).st_nlink == 0)
            woken.write(b"spoilt" * 1000000)
        self.hurry()
        status, _, err = self.finish(job)
        self.assertEqual((status, err.count("restarting from the last checkpoint")), (0, 1), err)
        self.assert_right()

    def test_a_job_resumes_with_rows_that_the_checkpoint_folder_holds(self) -> None:
        self.kill_launcher(self.start_slowly(f"--shards 3 {SAVING}", self.folder / "saved"))
        self.assert_old_output_alone()
        (draft,) = self.drafts(self.folder / "saved")
        self.assertEqual(draft.stat().st_mode & 0o777, 0o600)
        (output,) = self.out.iterdir()
        output.chmod(0o664)
        self.assertEqual(self.cleave(f"{RUN} {ON_HOSTS} {SAVING} --resume"), (0, "", ""))
        self.assert_right()
        self.assertEqual(output.stat().st_mode & 0o777, 0o664)
        self.assertEqual(os.listdir(self.folder / "saved"), ["finished.cleave"])

    def test_with_checkpoints_on_another_file_system_the_rows_wait_beside_the_output(self) -> None:
        if not os.path.isdir("/dev/shm") or os.stat("/dev/shm").st_dev == self.out.stat().st_dev:
            self.skipTest("needs a second file system")
        with tempfile.TemporaryDirectory(dir="/dev/shm") as saved:
            saving = f"--checkpoint {saved} --checkpoint-every 20ms"
            self.kill_launcher(self.start_slowly(f"--shards 3 {saving}", self.out))
            (draft,) = self.drafts(self.out)
            draft.rename(self.folder / "aside")
            status, _, err = self.cleave(f"{RUN} {saving} --resume")
            self.assertEqual(status, 1)
            self.assertIn("the rows of out/o.csv that were written before the checkpoint are damaged or missing", err)
            self.assert_old_output_alone()
            (self.folder / "aside").rename(draft)
            self.assertEqual(self.cleave(f"{RUN} --shards 2 {saving} --resume"), (0, "", ""))
        self.assert_right()
