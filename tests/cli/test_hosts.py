"""Jobs on several hosts, for which loopback addresses stand, and jobs that outlive a worker."""

from __future__ import annotations

import contextlib
import ctypes
import ctypes.util
import json
import os
import re
import signal
import socket
import subprocess
from pathlib import Path
from typing import Any

from support import ANSWER, BINARY, ROWS, CommandTest, Job, pipe_in, processes_of, status_field, workers_of

PROMISED_SECONDS = 10
FIRST, SECOND = "127.0.0.2", "127.0.0.3"
ON_HOSTS = "--hosts hosts --ssh ./ssh"
SSH_OPTIONS = "-T -o BatchMode=yes -o RemoteCommand=none"
SAVING = "--checkpoint saved --checkpoint-every 20ms"
KILLED = "was killed by signal 9 (Killed); if nobody sent that, it probably ran out of memory"


def host_agent_of(job: Job, host: int) -> int:
    (pid,) = (process.pid for process in processes_of(job) if process.words[4:6] == ["--host", str(host)])
    return pid


def connections_of(pid: int) -> int:
    """How many established TCP connections a process has an end of."""
    sockets = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            sockets.add(os.readlink(descriptor))
    table = [line.split() for line in Path(f"/proc/{pid}/net/tcp").read_text().splitlines()]
    return len({row[9] for row in table if row[3] == "01" and f"socket:[{row[9]}]" in sockets})


def worker_name(shard: int, host: str, pid: int | None = None) -> str:
    return f"the worker for location main, member 0, shard {shard} on host {host}" + (f" (pid {pid})" if pid else "")


class HostsTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("hosts", f"{FIRST} slots=2\nguest@{SECOND} slots=2\n")
        self.ssh("")

    def ssh(self, before: str) -> None:
        """Like the real one, it starts in another folder, and what it starts is no child of the launcher."""
        options = f'[ "$*" = "{SSH_OPTIONS} $6 $7" ] || exit 9\nshift 5'
        self.write("ssh", f'#!/bin/sh\n{options}\n{before}\ncd /\nsh -c "$2"\n').chmod(0o755)

    def report(self) -> Any:
        return json.loads(self.read("r.json"))

    def await_workers(self, job: Job, count: int = 4) -> list[int]:
        def there() -> bool:
            workers = workers_of(job)
            try:
                return [status_field(pid, "Threads") > 1 for pid in workers] == [True] * count
            except OSError:
                return False

        self.wait_until(there)
        return workers_of(job)

    def waiting_job(self, options: str) -> tuple[Job, list[int]]:
        """It lasts until its standard input is closed."""
        job = self.start(f"run totals.clv --in - --shards 4 --out o.csv --report r.json {options}")
        return job, self.await_workers(job)

    def assert_fails(self, job: Job, message: str) -> None:
        status, _, err = self.await_exit(job, PROMISED_SECONDS)
        self.assertEqual(status, 1)
        self.assertIn(f"error: {message}", err)
        self.wait_until(lambda: not processes_of(job))
        self.assert_nothing_left(job)


class Running(HostsTest):
    def test_shards_fill_the_slots(self) -> None:
        self.assertEqual(self.cleave(f"run totals.clv --in rows.csv {ON_HOSTS} --report r.json"), (0, ANSWER, ""))
        workers = self.report()["workers"]
        self.assertEqual([worker["host"] for worker in workers], [FIRST, FIRST, SECOND, SECOND])
        self.assertEqual(len({worker["pid"] for worker in workers}), 4)
        self.assertTrue(all(worker["cpu_seconds"] > 0 and worker["peak_rss_bytes"] > 0 for worker in workers))

    def test_hosts_that_lack_a_file_are_served_unless_it_is_said_to_be_shared(self) -> None:
        only_here = f"run totals.clv --in /proc/self/cwd/rows.csv {ON_HOSTS}"
        for options in ["", SAVING]:
            status, out, err = self.cleave(f"{only_here} {options}")
            self.assertEqual((status, out, err.count("\n")), (0, ANSWER, 1))
            self.assertIn(f"rows.csv: host {FIRST} does not see this very file", err)
        status, _, err = self.cleave(f"{only_here} --shared-files")
        self.assertEqual(status, 1)
        self.assertIn("No such file", err)
        self.assertEqual(self.cleave(f"run totals.clv --in rows.csv {ON_HOSTS} --shared-files"), (0, ANSWER, ""))

    def test_a_bad_row_is_reported_as_at_home(self) -> None:
        self.write("bad.csv", ROWS + '"c\nc",4\n' * 50 + "d,many\n")
        here = self.cleave("run totals.clv --in bad.csv --batch 7")
        self.assertRegex(here.err, "^bad.csv:105: error: ")
        self.assertEqual(self.cleave("run totals.clv --in bad.csv --batch 7 --nodes 2"), here)

    def test_a_library_travels_and_so_do_its_words(self) -> None:
        self.library("f", 'long twice(long n) { if (n == 1) write(2, "one\\n", 4); return 2 * n; }')
        head = 'extern twice(n: i64) -> i64 from "f.so"\n'
        self.write("f.clv", head + "output o = range n in 0..3 | set { n = twice(n) }")
        self.assertEqual(self.cleave(f"run /proc/self/cwd/f.clv {ON_HOSTS}"), (0, "n\n0\n2\n4\n", "one\n"))

    def test_what_ssh_is_given(self) -> None:
        (self.folder / "it's$HOME").symlink_to(BINARY)
        self.ssh('echo "$2" > "$1.command"; cat > "$1.keys"; exec < "$1.keys"')
        line = f"run totals.clv --in rows.csv {ON_HOSTS} --worker-binary {self.folder}/it's$HOME"
        self.assertEqual(self.cleave(line), (0, ANSWER, ""))
        self.assertRegex(self.read(f"guest@{SECOND}.command"), r"\$HOME' worker --join 127\.0\.0\.1:\d+ --host 1\n$")
        self.assertEqual([len(key) for key in self.read(f"{FIRST}.keys").split()], [40] * 4)

    def test_options_that_do_not_go_together(self) -> None:
        for options, message in [
            ("--launcher ssh", "--launcher ssh needs --hosts FILE"),
            ("--launcher local --hosts hosts", "--launcher local runs every shard here"),
            ("--launcher slurm --hosts hosts", "--launcher slurm takes its hosts from the allocation"),
            (f"{ON_HOSTS} --listen 127.0.0.1:70000", "--listen takes an address and perhaps a port"),
            ("--launcher kubernetes --hosts hosts --listen 127.0.0.1", "--launcher kubernetes needs the port"),
            ("--resume", "--resume needs --checkpoint DIR"),
            ("--checkpoint saved --checkpoint-every 10", "--checkpoint-every takes a duration from 1ms to 365d"),
        ]:
            status, out, err = self.cleave(f"run totals.clv --in rows.csv {options}")
            self.assertEqual((status, out, err[: len(message) + 7]), (2, "", f"error: {message}"))


class Links(HostsTest):
    def test_two_hosts_have_one_and_workers_share_them_out(self) -> None:
        job = self.start("run totals.clv --in - --nodes 3 --shards 9")
        workers = self.await_workers(job, 9)
        self.wait_until(lambda: sum(map(connections_of, [job.pid, *workers])) == 3 * 2 + 3 * 2)
        for host in range(3):
            agent = host_agent_of(job, host)
            own = [pid for pid in workers if status_field(pid, "PPid") == agent]
            self.assertEqual([connections_of(pid) for pid in [agent, *own]], [2, 0, 1, 1])
            self.assertEqual(status_field(own[0], "Threads"), 2, "only its own and the heartbeat's")
        self.assertEqual(self.finish(job, ROWS), (0, ANSWER, ""))

    def test_a_worker_in_a_long_call_keeps_its_link(self) -> None:
        self.library("slow", "long slow(long n) { sleep(7); return n; }")
        self.write("slow.clv", 'extern slow(n: i64) -> i64 from "slow.so"\n'
                               "output o = range n in 7..9 | set { n = slow(n) }")
        self.assertEqual(self.cleave("run slow.clv --batch 1 --nodes 2"), (0, "n\n7\n8\n", ""))


class Losses(HostsTest):
    def test_a_host_that_ssh_cannot_reach(self) -> None:
        self.ssh(f'[ "$1" = guest@{SECOND} ] && echo "ssh: No route to host" >&2 && exit 255')
        job = self.start(f"run totals.clv --in rows.csv --out o.csv {ON_HOSTS}")
        why = "ssh exited with status 255: ssh: No route to host"
        self.assert_fails(job, f"{worker_name(2, SECOND)} could not be started: {why}\n")

    def test_another_version(self) -> None:
        ours = self.cleave("--version").out.strip()
        theirs = re.sub(r"\d", "9", ours)
        other = self.write("other", "")
        other.write_bytes(Path(BINARY).read_bytes().replace(ours.encode(), theirs.encode()))
        other.chmod(0o755)
        job = self.start(f"run totals.clv --in rows.csv {ON_HOSTS} --shards 1 --worker-binary {other}")
        self.assert_fails(job, f"host {FIRST} has {theirs} (build ")

    def test_a_killed_worker(self) -> None:
        job, workers = self.waiting_job(ON_HOSTS)
        os.kill(workers[3], signal.SIGKILL)
        self.assert_fails(job, f"{worker_name(3, SECOND, workers[3])} {KILLED}\n")

    def test_a_frozen_host_is_named_and_still_emptied(self) -> None:
        job = self.start(f"run totals.clv --in rows.csv --out o.csv {ON_HOSTS} --fault freeze:{SECOND}@1")
        self.assert_fails(job, f"{worker_name(2, SECOND)} (pid ")

    def test_a_killed_launcher_leaves_nothing(self) -> None:
        job, workers = self.waiting_job(ON_HOSTS)

        def has_draft(worker: int) -> bool:
            with contextlib.suppress(FileNotFoundError):
                return any(".cleave-" in os.readlink(link) for link in Path(f"/proc/{worker}/fd").iterdir())
            return False

        # Its host then knows what to remove.
        self.wait_until(lambda: has_draft(workers[0]))
        self.assert_dies_with_launcher(job, workers[0])


class Restarts(HostsTest):
    def assert_completes(self, job: Job, warnings: list[str]) -> None:
        self.assertEqual(self.finish(job, ROWS), (0, "", "".join(f"warning: {line}\n" for line in warnings)))
        self.assertEqual((self.read("o.csv"), self.report()["restarts"]), (ANSWER, 1))

    def test_a_local_worker_is_replaced(self) -> None:
        job, workers = self.waiting_job(SAVING)
        os.kill(workers[2], signal.SIGKILL)
        lost = worker_name(2, socket.gethostname(), workers[2])
        self.assert_completes(job, [f"{lost} {KILLED}; restarting from the last checkpoint"])

    def test_faults_strike_through_the_host_agents_and_leave_none_behind(self) -> None:
        faults = f"--fault freeze:main@1 --fault cut:{SECOND}@2 --fault kill:{FIRST}@3"
        job = self.start(f"run totals.clv --in rows.csv --report r.json {ON_HOSTS} {SAVING} {faults}")
        status, out, err = self.finish(job)
        self.assertEqual((status, out, self.report()["restarts"]), (0, ANSWER, 3), err)
        self.assertRegex(err, rf"on host {SECOND} \(pid \d+\) was lost with its host, which has not answered")
        self.wait_until(lambda: not processes_of(job))

    def test_a_host_that_is_gone_is_left_out(self) -> None:
        job, workers = self.waiting_job(f"{ON_HOSTS} {SAVING}")
        (self.folder / "ssh").unlink()
        self.ssh(f'[ "$1" = guest@{SECOND} ] && exit 255')
        os.kill(workers[2], signal.SIGKILL)
        restart = f"{worker_name(2, SECOND, workers[2])} {KILLED}; restarting from the last checkpoint"
        self.assert_completes(job, [restart, f"going on without host {SECOND}: ssh exited with status 255"])
        self.assertEqual([worker["host"] for worker in self.report()["workers"]], [FIRST] * 4)

    def test_the_only_host_for_a_location_is_not_left_out(self) -> None:
        self.write("hosts", f"{FIRST} runs=main\n{SECOND} runs=other\n")
        self.write("two.clv", "process other\ninput rows { n: i64 }\noutput o = rows | send other | send main")
        job = self.start(f"run two.clv --in - --out o.csv {ON_HOSTS} {SAVING}")
        workers = self.await_workers(job, 2)
        (self.folder / "ssh").unlink()
        self.ssh(f'[ "$1" = {SECOND} ] && exit 255')
        os.kill(workers[1], signal.SIGKILL)
        status, _, err = self.await_exit(job)
        self.assertEqual(status, 1)
        self.assertIn(f"location other, member 0, shard 0 on host {SECOND} could not be started", err)

    def test_restarts_are_bounded(self) -> None:
        self.write("worker.sh", "#!/bin/sh\nexit 3\n").chmod(0o755)
        status, _, err = self.cleave(f"run totals.clv --in rows.csv --shards 1 {SAVING} --worker-binary ./worker.sh")
        self.assertEqual((status, err.count("warning: "), err.count("exited with status 3")), (1, 3, 4))
        self.assertIn("The job was restarted 3 times without a new checkpoint; ", err)

    def test_a_bad_row_is_not_tried_again(self) -> None:
        status, _, err = self.cleave(f"run totals.clv --in - {SAVING}", ROWS + "c,many\n")
        self.assertEqual((status, err.count("\n")), (1, 1))
        self.assertRegex(err, "^<stdin>:5: error: ")

    def test_a_draining_job_goes_on_draining(self) -> None:
        self.write("copy.clv", "input rows { key: str, n: i64 }\noutput o = rows")
        job = self.start(f"run copy.clv --in -?live=yes --shards 2 {SAVING} --on-stop drain")
        assert job.stdin and job.stdout
        pipe_in(job, ROWS)
        self.assertEqual("".join(job.stdout.readline() for _ in range(4)), ROWS)
        victim = workers_of(job)[1]
        os.kill(victim, signal.SIGSTOP)
        job.terminate()
        os.kill(victim, signal.SIGKILL)
        status, out, err = self.await_exit(job)
        self.assertEqual((status, out, err.count("restarting")), (0, "", 1))

    def test_a_drain_ends_at_home_when_slurm_has_killed_the_steps(self) -> None:
        """Its srun starts one step, as a Slurm does that is ending the job."""
        self.write("scontrol", f"#!/bin/sh\necho {FIRST}\n").chmod(0o755)
        srun = '#!/bin/sh\nmkdir step || exit\nwhile [ "${1#--}" != "$1" ]; do shift; done\nexec "$@"\n'
        self.write("srun", srun).chmod(0o755)
        slurm = {"PATH": f"{self.folder}:{os.environ['PATH']}", "SLURM_JOB_NODELIST": "n", "SLURM_TASKS_PER_NODE": "2"}
        self.write("live.clv", "input rows { key: str, n: i64 }\noutput o = rows | group by key { total = sum(n) }")
        line = "run live.clv --in -?live=yes --until-end --launcher slurm --report r.json --on-stop drain"
        job = self.start(f"{line} {SAVING}", slurm)
        pipe_in(job, ROWS)
        self.wait_until((self.folder / "saved/manifest.json").exists)
        agent = host_agent_of(job, 0)
        self.assertNotEqual(os.getpgid(agent), job.pid)
        os.kill(workers_of(job)[0], signal.SIGSTOP)
        job.terminate()
        os.kill(agent, signal.SIGKILL)
        status, out, err = self.await_exit(job)
        self.assertEqual((status, out), (0, ANSWER), err)
        self.assertEqual([worker["host"] for worker in self.report()["workers"]], [socket.gethostname()] * 2)


class Pods(HostsTest):
    """Plain processes stand for the pods of Kubernetes."""

    def setUp(self) -> None:
        super().setUp()
        zmq = ctypes.CDLL(ctypes.util.find_library("zmq"))
        pairs = {}
        for name in ["launcher", "workers"]:
            public, secret = ctypes.create_string_buffer(41), ctypes.create_string_buffer(41)
            self.assertEqual(zmq.zmq_curve_keypair(public, secret), 0)
            pairs[name] = [public.value.decode(), secret.value.decode()]
        for name, own in pairs.items():
            self.write(f"{name}.keys", "\n".join([*own, pairs["launcher"][0], pairs["workers"][0], ""]))
        with socket.create_server(("127.0.0.1", 0)) as unused:
            self.address = f"127.0.0.1:{unused.getsockname()[1]}"

    def pod(self, host: int, **options: Any) -> Job:
        line = f"worker --join {self.address} --host {host}"
        return self.start(line, variables={"CLEAVE_KEYS_FILE": "workers.keys"}, **options)

    def launcher(self, options: str, job: str = "totals.clv --in -") -> Job:
        line = f"run {job} --launcher kubernetes --hosts hosts --listen {self.address} {options}"
        return self.start(line, variables={"CLEAVE_KEYS_FILE": "launcher.keys"})

    def test_a_replaced_pod_joins_the_next_attempt(self) -> None:
        early = self.pod(0)
        job = self.launcher(f"{SAVING} --report r.json")
        doomed = self.pod(1)
        self.await_workers(doomed, 2)
        os.killpg(doomed.pid, signal.SIGKILL)
        replacement = self.pod(1)
        status, out, err = self.finish(job, ROWS)
        self.assertEqual((status, out, self.report()["restarts"]), (0, ANSWER, 1), err)
        self.assertEqual([self.finish(pod) for pod in [early, replacement]], [(0, "", "")] * 2)

    def test_pods_fail_with_the_job_even_if_idle(self) -> None:
        pods = [self.pod(0), self.pod(1)]
        self.assertEqual(self.finish(self.launcher("--shards 1"), ROWS + "c,many\n").status, 1)
        failed = (1, "", "error: the job failed; the launcher's log says why\n")
        self.assertEqual([self.finish(pod) for pod in pods], [failed] * 2)

    def test_pods_stay_for_the_launcher_that_replaces_an_evicted_one(self) -> None:
        pods = [self.pod(0), self.pod(1)]
        evicted = self.launcher(SAVING)
        self.await_workers(pods[0], 2)
        self.wait_until((self.folder / "saved/manifest.json").exists)
        evicted.terminate()
        self.assertEqual(self.await_exit(evicted), (1, "", "error: stopped by SIGTERM before the job was finished\n"))
        self.assertEqual(self.finish(self.launcher(f"{SAVING} --resume"), ROWS)[:2], (0, ANSWER))
        self.assertEqual([self.finish(pod) for pod in pods], [(0, "", "")] * 2)

    def test_the_pods_stay_for_the_launcher_after_one_that_was_evicted(self) -> None:
        self.write("copy.clv", "input rows { key: str, n: i64 }\noutput o = rows")
        pods = [self.pod(0), self.pod(1)]
        line = (f"{SAVING} --resume --out o.csv", "copy.clv --in -?live=yes&header=no")
        for row, how, expected, words in ("a,1", "suspend", 0, "is suspended"), ("b,2", "drain", 1, "not complete"):
            evicted = self.launcher(f"{line[0]} --on-stop {how}", line[1])
            print(row, file=evicted.stdin, flush=True)
            self.wait_until(lambda: (self.folder / "o.csv").exists() and row in self.read("o.csv"))
            evicted.terminate()
            status, _, err = self.await_exit(evicted)
            self.assertEqual(status, expected)
            self.assertIn(words, err)
        self.assertEqual(self.finish(self.launcher(*line), "c,3\n").status, 0)
        self.assertEqual(self.read("o.csv"), "key,n\na,1\nb,2\nc,3\n")
        self.assertEqual([self.finish(pod) for pod in pods], [(0, "", "")] * 2)

    def test_a_job_that_had_finished_lets_its_pods_go(self) -> None:
        self.write("copy.clv", "input rows { key: str, n: i64 }\noutput o = rows")
        options, program = f"{SAVING} --resume --out o.csv", "copy.clv --in rows.csv?live=yes"
        self.assertEqual(self.cleave(f"run {program} {options}").status, 0)
        early = self.pod(1)
        job = self.launcher(options, program)
        self.assertEqual(self.finish(early), (0, "", ""))
        self.assertEqual(self.finish(self.pod(0)), (0, "", ""))
        status, _, err = self.finish(job, "c,4\n")
        self.assertEqual((status, self.read("o.csv")), (0, ROWS), err)
        self.assertIn("finished", err)

    def contained_pods(self) -> list[Job]:
        """Each host agent starts as process 1."""
        if subprocess.run(["unshare", "--pid", "--fork", "--mount-proc", "true"], capture_output=True).returncode != 0:
            self.skipTest("making namespaces needs root")
        container = self.write("container", f'#!/bin/sh\nexec unshare --pid --fork --mount-proc "{BINARY}" "$@"\n')
        container.chmod(0o755)
        return [self.pod(host, executable=container) for host in (0, 1)]

    def test_a_live_jobs_pod_that_is_deleted_stays_until_the_job_is_suspended(self) -> None:
        self.write("copy.clv", "input rows { key: str, n: i64 }\noutput o = rows")
        deleted, _ = self.contained_pods()
        job = self.launcher(f"{SAVING} --out o.csv", "copy.clv --in -?live=yes")
        agent = status_field(self.await_workers(deleted, 2)[0], "PPid")
        os.kill(status_field(agent, "PPid"), signal.SIGTERM)
        pipe_in(job, ROWS)
        self.await_file("o.csv", ROWS)
        job.terminate()
        status, _, err = self.await_exit(job)
        self.assertEqual((status, "restarting" in err), (0, False), err)
        self.assertIn("stopped by SIGTERM", self.await_exit(deleted).err)

    def test_a_frozen_host_agent_ends_its_container(self) -> None:
        frozen, other = self.contained_pods()
        job = self.launcher("")
        os.kill(status_field(self.await_workers(frozen, 2)[0], "PPid"), signal.SIGSTOP)
        self.assertEqual([self.await_exit(it).status for it in (job, other, frozen)], [1, 1, 128 + signal.SIGKILL])
        self.assertEqual(processes_of(frozen), [])
