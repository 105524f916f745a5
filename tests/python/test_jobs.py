"""Programs, options, errors and plans, and how a job lives in an interpreter."""

import ast
import datetime as dt
import inspect
import os
import pickle
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path
from unittest import mock

from support import PATIENCE, PROJECT, READINGS, SUMMARY, PackageTest, cleave

COMMAND = os.environ["CLEAVE_BINARY"]
INPUTS = {"readings": READINGS}
# It would take hours.
LONG_JOB = "output total = range i in 0..10000000000000 | group { total = sum(sin(f64(i))) }"


def command(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([COMMAND, *arguments], capture_output=True, text=True, timeout=PATIENCE)


def workers_of(pid: int) -> list[int]:
    found = []
    for status in Path("/proc").glob("[0-9]*/status"):
        try:
            if f"\nPPid:\t{pid}\n" in status.read_text() and b"worker" in status.with_name("cmdline").read_bytes():
                found.append(int(status.parent.name))
        except OSError:
            continue
    return found


class Calls(PackageTest):
    def test_params_of_every_type(self) -> None:
        values = {"B": False, "I": -7, "F": 1e-300, "S": 'a "b" = c', "D": Decimal("1E+1"), "A": [1.5, -2.0],
                  "T": dt.datetime(2024, 2, 29, 1, 2, 3, 4, dt.timezone(dt.timedelta(hours=2))),
                  "U": -dt.timedelta(days=1, microseconds=1)}
        program = cleave.Program(f"""
            param B = true  param I = 1  param F = 1.0  param S = ""  param D = decimal(1, 2)  param A = [0.0, 0.0]
            param T = time("2000-01-01")  param U = 1s  param KEPT = 1
            output o = range i in 0..KEPT | select {{ {", ".join(f"{name.lower()}_ = {name}" for name in values)} }}""",
                                 {"KEPT": 2, "I": 3})
        rows = cleave.run(pickle.loads(pickle.dumps(program)), params=values)["o"].to_dict()
        self.assertEqual(list(rows.values()), [[value] * 2 for value in values.values()])

    def test_addresses_taps_and_the_report(self) -> None:
        Path("in.txt").write_text("a;31\nb;warm\na;40\n")
        source = "in.txt?header=no&sep=;&bad=skip"
        said = command("run", "summary.clv", "--in", source, "--out", "summary=theirs.jsonl").stderr
        with self.assertWarns(cleave.JobWarning) as warning:
            results = cleave.run(Path("summary.clv"), {"readings": source}, outputs={"summary": Path("ours.jsonl")},
                                 taps=["known"], shards=3)
        self.assertEqual(Path("ours.jsonl").read_text(), Path("theirs.jsonl").read_text())
        self.assertEqual({name: len(table) for name, table in results.items()}, {"hot": 2, "known": 2})
        self.assertEqual((results.report["skipped_rows"], len(results.report["workers"])), (1, 3))
        self.assertEqual((results.warnings, warning.filename), ([str(warning.warning)], __file__))
        self.assertIn(results.warnings[0].partition(";")[0], said)

    def test_errors_have_the_commands_messages(self) -> None:
        Path("wrong.clv").write_text("input rows { station: str }\noutput o = rows | select { staiton }")
        Path("bad.csv").write_bytes(b"station,temp\na,1\nb,w\xffrm\n")
        self.assertEqual(self.refusal(cleave.BadProgram, "wrong.clv"), command("check", "wrong.clv").stderr.rstrip())
        self.assertEqual(self.refusal(cleave.RunFailure, "summary.clv", {"readings": "bad.csv"}),
                         command("run", "summary.clv", "--in", "bad.csv").stderr.rstrip())
        self.assertRaisesRegex(cleave.BadProgram, "<program>:1", cleave.Program, "output")
        self.assertIn("cleave.Program(text)", self.refusal(cleave.BadCall, SUMMARY))

    def test_a_wrong_option_is_named_as_in_python(self) -> None:
        for options, mention in (({"shards": 0}, "`shards`"), ({"shards": -1}, "`shards`"), ({"shards": 5000}, "5000"),
                                 ({"memory": "1G"}, "`memory`"), ({"taps": "known"}, "`taps`"),
                                 ({"upgrade": "all"}, "`upgrade`"), ({"faults": ["maim:main"]}, "maim"),
                                 ({"resume": True}, "`resume` needs a folder in `checkpoint`"),
                                 ({"checkpoint_every": 0}, "`checkpoint_every` takes"),
                                 ({"params": {"LIMIT": {}}}, "`LIMIT`"), ({"params": {17: 1}}, "17"),
                                 ({"outputs": {"hto": "o.csv"}}, "hto")):
            with self.subTest(mention):
                self.assertIn(mention, self.refusal(cleave.Error, "summary.clv", INPUTS, **options))
        self.assertRaisesRegex(TypeError, "^got an unexpected keyword argument 'shard'", cleave.run, "x.clv", shard=1)

    def test_a_plan_is_the_commands(self) -> None:
        plan = cleave.plan("summary.clv", shards=4)
        self.assertEqual(str(plan), command("plan", "summary.clv", "--shards", "4").stdout)
        self.assertEqual(plan.dot(), command("plan", "summary.clv", "--shards", "4", "--format", "dot").stdout)
        self.assertIn("locations", plan.to_dict())
        self.assertIn("<svg", plan._repr_svg_())
        with mock.patch.dict(os.environ, PATH="/nowhere"):
            self.assertIsNone(plan._repr_svg_())

    def test_every_option_of_the_library_is_a_keyword(self) -> None:
        headers = "".join(path.read_text() for path in (PROJECT / "include/cleave").glob("*.hpp"))
        members = set()
        for struct in ("JobOptions", "RunOptions"):
            body = headers.partition(f"struct {struct} {{")[2].partition("\n};")[0]
            members |= {line.split("=")[0].split("{}")[0].split()[-1] for line in body.splitlines()
                        if ";" in line and not line.lstrip().startswith(("///", "enum"))}
        keywords = set(inspect.signature(cleave.run).parameters) - {"program", "inputs", "params"}
        only_for_pushed_rows = {"live", "stamps", "clocks"}
        self.assertEqual(members - {"job"} - only_for_pushed_rows, keywords)

    def test_the_stub_describes_the_binding(self) -> None:
        def names(body: list[ast.stmt]) -> dict[str, ast.stmt]:
            named = (node for node in body if isinstance(node, (ast.ClassDef, ast.FunctionDef, ast.AnnAssign)))
            return {node.target.id if isinstance(node, ast.AnnAssign) else node.name: node for node in named}

        stub = names(ast.parse(Path(cleave.__file__).with_name("_engine.pyi").read_text()).body)
        self.assertEqual(set(stub), {name for name in dir(cleave._engine) if not name.startswith("_")})
        for name, node in stub.items():
            if isinstance(node, ast.ClassDef):
                self.assertLessEqual(set(names(node.body)), set(dir(getattr(cleave._engine, name))), name)


class Interpreter(PackageTest):
    def test_it_needs_no_other_package_and_sets_no_handler(self) -> None:
        self.assertEqual(self.python(f"""
            import re, sys
            def signals():
                return re.findall(r"Sig(?:Blk|Ign|Cgt):.*", open("/proc/thread-self/status").read())
            # The first thread makes the C library set handlers of its own.
            import threading; threading.Thread().start()
            before = signals()
            import cleave
            print(len(cleave.run("summary.clv", {INPUTS!r})["hot"]), signals() == before,
                  [name for name in ("numpy", "pandas", "pyarrow") if name in sys.modules])"""), "1 True []\n")

    def test_other_threads_run_meanwhile(self) -> None:
        os.mkfifo("rows.csv")
        writer = threading.Thread(target=Path("rows.csv").write_text, args=["station,temp\n" + "a,31\n" * 50000],
                                  daemon=True)
        writer.start()
        self.assertEqual(len(cleave.run("summary.clv", {"readings": "rows.csv"})["hot"]), 50000)

    def test_threads_share_a_program(self) -> None:
        program = cleave.Program("input rows { n: i64 }  output o = rows | group { total = sum(n) }")
        with ThreadPoolExecutor(4) as threads:
            results = list(threads.map(lambda n: cleave.run(program, {"rows": {"n": range(n)}}), range(1, 7)))
        self.assertEqual([tables["o"].to_dict()["total"] for tables in results], [[0], [1], [3], [6], [10], [15]])

    def test_ctrl_c_ends_a_job_and_leaves_no_process(self) -> None:
        # A terminal signals the whole group, and a notebook may signal only the interpreter.
        for send in (os.killpg, os.kill):
            process = self.start_python(f"""
                import cleave, os, signal
                signal.signal(signal.SIGINT, signal.default_int_handler)
                try:
                    cleave.run(cleave.Program({LONG_JOB!r}), outputs=dict(total="total.csv"), shards=2)
                except KeyboardInterrupt:
                    try:
                        os.waitpid(-1, os.WNOHANG)
                    except ChildProcessError:
                        print("alone with", os.listdir(), len(cleave.run("summary.clv", {INPUTS!r})["hot"]))""")
            deadline = time.monotonic() + PATIENCE
            while len(workers_of(process.pid)) < 2:
                self.assertIsNone(process.poll())
                self.assertLess(time.monotonic(), deadline)
                time.sleep(0.02)
            send(process.pid, signal.SIGINT)
            self.assertEqual(process.communicate(timeout=PATIENCE), ("alone with ['summary.clv'] 1\n", ""))

    def test_an_interpreter_may_exit_while_a_daemon_thread_runs_a_job(self) -> None:
        self.assertEqual(self.python(f"""
            import cleave, sys, threading, time
            class Slow:
                def __del__(self, sleep=time.sleep):
                    sleep(0.2)
            sys.slow = Slow()
            threading.Thread(target=cleave.run, args=[cleave.Program({LONG_JOB!r})], daemon=True).start()
            time.sleep(0.1)"""), "")

    def test_an_exception_from_on_warning_comes_out(self) -> None:
        def refuse(text: str) -> None:
            raise LookupError(text)

        Path("bad.csv").write_text("station,temp\na,warm\n")
        with self.assertRaisesRegex(LookupError, "1 bad row"):
            cleave.run("summary.clv", {"readings": "bad.csv?bad=skip"}, on_warning=refuse)
