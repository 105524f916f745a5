"""`--memory` and `--spill`."""

import contextlib
import json
import os
import resource
from pathlib import Path

from support import ANSWER, CommandTest, Job, workers_of

ROWS = 300_000
PADDING = "x" * 150
WIDE = 'let rows = range i in 0..{rows} | set {{ text = str(i * 7919 % 300007) + "' + PADDING + '" }}\n'
SORT = WIDE + "output o = rows | sort text | number place | where place % 50000 == 0 | select {{ i, n = len(text) }}"
WAIT = WIDE + "output o = rows | lookup (rows | group {{ top = max(i) }}) | group {{ t = max(text), n = sum(top - i) }}"


def spill_files(job: Job, folder: Path) -> list[os.stat_result]:
    found = []
    for worker in workers_of(job):
        with contextlib.suppress(OSError):
            links = Path(f"/proc/{worker}/fd").iterdir()
            found += [link.stat() for link in links if os.readlink(link).startswith(str(folder))]
    return found


class Spilling(CommandTest):
    def spilled(self) -> list[int]:
        return [worker["spilled_bytes"] for worker in json.loads(self.read("r.json"))["workers"]]

    def test_a_budget_changes_no_output(self) -> None:
        for program in SORT, WAIT:
            self.write("job.clv", program.format(rows=ROWS))
            free = self.cleave("run job.clv --shards 2 --report r.json")
            self.assertEqual((free.status, self.spilled()), (0, [0, 0]))
            for options in "", "--nodes 2", "--checkpoint state --checkpoint-every 20ms":
                with self.subTest(program=program[-60:], options=options):
                    bounded = self.cleave(f"run job.clv --shards 2 --memory 32M --report r.json {options}")
                    self.assertEqual(bounded, free)
                    self.assertGreater(sum(self.spilled()), ROWS * len(PADDING) / 2)

    def test_sizes_have_units(self) -> None:
        for size in "16MiB", "16m", "16Mi", "17MB", "0.5GiB", "16384K", "16777216", "1tb":
            self.assertEqual(self.cleave(f"run totals.clv --in rows.csv --shards 1 --memory {size}"), (0, ANSWER, ""))
        for size in "lots", "16XB", "MiB", "-1G", "1e9", "nan", "9999999999T":
            self.assertEqual(self.cleave(f"run totals.clv --in rows.csv --memory={size}"),
                             (2, "", f"error: --memory takes a size, such as 512MiB or 1.5GB, not `{size}`\n"))

    def test_too_small_a_budget_is_refused_with_the_least(self) -> None:
        refusal = "error: --memory is too small for 3 shards on one machine; give at least 48MiB, or use fewer shards\n"
        for command in "run", "run --nodes 3", "deploy --to slurm --nodes 1":
            outcome = self.cleave(f"{command} totals.clv --in rows.csv --shards 3 --memory 48MB")
            self.assertEqual(outcome, (2, "", refusal))
        self.assertEqual(self.cleave("run totals.clv --in rows.csv --shards 3 --memory 48MiB"), (0, ANSWER, ""))

    def test_a_missing_folder_is_reported_before_it_is_needed(self) -> None:
        status, _, err = self.cleave("run totals.clv --in rows.csv --spill absent")
        self.assertEqual((status, err), (1, "absent: error: cannot spill to this folder: No such file or directory; "
                                            "give --spill a folder that can be written\n"))

    def test_a_full_disk_names_the_folder_and_the_cure(self) -> None:
        self.write("job.clv", SORT.format(rows=ROWS))
        status, _, err = self.cleave("run job.clv --shards 1 --memory 16MiB",
                                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4 << 20, 4 << 20)))
        self.assertEqual((status, err), (1, f"{self.temporary}: error: cannot spill to this folder: File too large; "
                                            "give --spill a folder with more room, or raise --memory\n"))

    def test_the_file_is_private_and_ends_with_a_killed_run(self) -> None:
        self.write("job.clv", SORT.format(rows=10 * ROWS))
        job = self.start("run job.clv --shards 1 --memory 16MiB")
        self.wait_until(lambda: any(file.st_size for file in spill_files(job, self.temporary)))
        [file] = spill_files(job, self.temporary)
        self.assertEqual((file.st_nlink, file.st_mode & 0o777), (0, 0o600))
        self.kill_all(job)
        self.assert_nothing_left(job)
