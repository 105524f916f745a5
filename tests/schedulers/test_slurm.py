"""Runs jobs on a real Slurm of one node."""

import json
import os
import socket

from site_support import BINARY, SiteTest

CONFIGURATION = """ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={root}/munge.socket
StateSaveLocation={root}/state
SlurmdSpoolDir={root}/spool
SlurmctldPidFile={root}/slurmctld.pid
SlurmdPidFile={root}/slurmd.pid
PlugStackConfig={root}/plugstack.conf
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=ALL Default=YES MaxTime=2
"""
# Its one window stays open until a drain, which then takes long enough for srun to kill the workers.
LIVE = """extern sleep(seconds: i64) -> i32 from "libc.so.6"
input rows { ts: time } watermark ts - 1h
output seen = rows
output counts = rows | window ts every 1h { n = count() } | select { n = n + sleep(n) }
"""


class Slurm(SiteTest):
    @classmethod
    def setUpClass(cls) -> None:
        cls.isolate("munged", "slurmctld", "slurmd", "salloc", "sbatch", "srun", "scontrol", "sinfo", "squeue")
        root = cls.root
        # munged wants a socket that all can reach, and a key that only it can read.
        root.chmod(0o711)
        (root / "munge.key").touch(0o600)
        (root / "munge.key").write_bytes(os.urandom(128))
        (root / "slurm.conf").write_text(CONFIGURATION.format(root=root))
        (root / "state").mkdir()
        (root / "spool").mkdir()
        cls.environment["SLURM_CONF"] = str(root / "slurm.conf")
        cls.serve("munged", "--foreground", f"--socket={root}/munge.socket", f"--key-file={root}/munge.key",
                  f"--pid-file={root}/munge.pid", f"--seed-file={root}/munge.seed")
        cls.wait_until((root / "munge.socket").exists)
        cls.serve("slurmctld", "-D")
        cls.serve("slurmd", "-D", "-N", "localhost")
        cls.wait_until(lambda: cls.attempt("sinfo", "--noheader", "--format=%T").stdout == b"idle\n")

    def tearDown(self) -> None:
        self.attempt("scancel", "--partition=all")
        self.wait_until(self.queue_is_empty)

    def queue_is_empty(self) -> bool:
        return self.output("squeue", "--noheader") == b""

    def hosts_of_workers(self) -> list[str]:
        return [worker["host"] for worker in json.loads((self.folder / "report.json").read_text())["workers"]]

    def submit(self, *options: str) -> list[str]:
        """Runs the job to its end, and returns what Slurm recorded of it."""
        script = self.output(BINARY, "deploy", "totals.clv", "--to", "slurm", *self.setting, "--out", "out.csv",
                             "--report", "report.json", *options)
        log = self.root / "job.log"
        job = self.output("sbatch", "--parsable", f"--chdir={self.root}", f"--output={log}", input=script)
        self.wait_until(self.queue_is_empty)
        record = self.output("scontrol", "show", "job", job.decode().strip()).decode().split()
        self.assertIn("JobState=COMPLETED", record, log.read_text())
        self.assertEqual((self.folder / "out.csv").read_bytes(), self.expected)
        return record

    def test_an_allocation_gets_a_shard_for_each_task(self) -> None:
        out = self.output("salloc", "--ntasks=3", BINARY, "run", "totals.clv", *self.setting, "--launcher", "slurm",
                          "--report", "report.json")
        self.assertEqual(out, self.expected)
        self.assertEqual(self.hosts_of_workers(), ["localhost"] * 3)

    def test_a_script_without_shards_fills_its_nodes(self) -> None:
        self.assertIn("Requeue=0", self.submit("--nodes", "1"))
        self.assertEqual(self.hosts_of_workers(), ["localhost"] * 4)

    def test_a_script_with_checkpoints_may_be_requeued(self) -> None:
        record = self.submit("--shards", "2", "--threads", "2", "--checkpoint", "saved")
        self.assertLessEqual({"Requeue=1", "NumTasks=2", "CPUs/Task=2"}, set(record))
        self.assertEqual(self.hosts_of_workers(), ["localhost"] * 2)

    def assert_drains(self, *cancel: str) -> None:
        (self.folder / "live.clv").write_text(LIVE)
        script = self.output(BINARY, "deploy", "live.clv", "--to", "slurm", "--shards", "2", "--in",
                             "tcp://127.0.0.1:9000?format=csv", "--out", "seen=seen.csv", "--out", "counts=counts.csv")
        log, seen = self.root / "job.log", self.folder / "seen.csv"
        job = self.output("sbatch", "--parsable", f"--chdir={self.root}", f"--output={log}", input=script)
        with socket.socket() as client:
            self.wait_until(lambda: client.connect_ex(("127.0.0.1", 9000)) == 0)
            client.sendall(b"ts\n2024-01-01\n2024-01-01\n")
            self.wait_until(lambda: seen.exists() and seen.read_text().count("\n") == 3)
            self.output("scancel", *cancel, job.decode().strip())
            self.wait_until(self.queue_is_empty)
        self.assertEqual((self.folder / "counts.csv").read_text(), "n\n2\n", log.read_text())

    def test_a_live_job_drains_on_a_signal_to_its_process_group(self) -> None:
        self.assert_drains("--full", "--signal=TERM")

    def test_a_live_job_drains_when_it_is_cancelled(self) -> None:
        self.assert_drains()

    def test_a_service_is_suspended_and_requeued_at_its_time_limit(self) -> None:
        (self.folder / "live.clv").write_text(LIVE)
        script = self.output(BINARY, "deploy", "live.clv", "--to", "slurm", "--shards", "2", "--in", "tcp://*:9000",
                             "--out", "seen=seen.csv", "--out", "counts=counts.csv", "--checkpoint", "saved")
        log, seen = self.root / "service.log", self.folder / "seen.csv"
        job = self.output("sbatch", "--parsable", f"--chdir={self.root}", f"--output={log}", input=script)
        number = job.decode().strip()
        with socket.socket() as client:
            self.wait_until(lambda: client.connect_ex(("127.0.0.1", 9000)) == 0)
            client.sendall(b"ts\n2024-01-01\n2024-01-01\n")
            self.wait_until(lambda: seen.exists() and seen.read_text().count("\n") == 3)
            # As Slurm signals it, whose own check of the limits comes only twice a minute.
            self.output("scancel", "--batch", "--signal=USR1", number)
            self.wait_until(lambda: self.output("squeue", "--noheader", "--format=%T") == b"PENDING\n")
        self.assertIn("suspended", log.read_text())
        self.assertNotIn("restarting", log.read_text())
        self.assertIn("Restarts=1", self.output("scontrol", "show", "job", number).decode().split())
