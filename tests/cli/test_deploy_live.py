"""What `cleave deploy` writes for a live job. tests/schedulers runs that on real schedulers."""

import os
import signal
import subprocess
from typing import Any

import test_deploy
from support import PATIENCE, CommandTest

COPY = "input rows { n: i64 }\noutput o = rows"
KUBERNETES = "deploy copy.clv --to kubernetes --image cleave:1 --nodes 2"
# Stands for the launcher in a batch script. It takes its time to suspend, and counts its signals.
LAUNCHER = """#!/bin/sh
trap 'echo TERM >> said; ending=yes' TERM
echo started > said
until [ "$ending" ] && [ -e may-end ]; do sleep 0.02; done
echo ended >> said
exit 3
"""


class LiveDeploy(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("copy.clv", COPY)

    def manifests(self, options: str) -> tuple[dict[str, Any], str]:
        """The specs by kind and component, and the warnings."""
        status, out, err = self.cleave(f"{KUBERNETES} {options}")
        self.assertEqual(status, 0, err)
        return {f"{item['kind']} {item['metadata']['name'].removeprefix('cleave-copy-')}": item.get("spec", item)
                for item in test_deploy.read_yaml(out)}, err

    def test_a_service_gets_ports_probes_and_one_launcher(self) -> None:
        objects, err = self.manifests("--in tcp://*:9100 --out tcp://0.0.0.0:7400 --checkpoint saved")
        self.assertEqual(err, "")
        self.assertEqual([objects[f"StatefulSet {name}"]["replicas"] for name in ("launcher", "workers")], [1, 2])
        pod = objects["StatefulSet launcher"]["template"]["spec"]
        (container,) = pod["containers"]
        self.assertEqual((pod["restartPolicy"], pod["terminationGracePeriodSeconds"]), ("Always", 60))
        self.assertEqual(" ".join(container["args"][6:]), "--listen 0.0.0.0:7401 --in tcp://*:9100 "
                         "--out tcp://0.0.0.0:7400 --checkpoint saved --resume --status *:9101")
        ports = {port["name"]: port["containerPort"] for port in container["ports"]}
        self.assertEqual([[(port["port"], ports[port["targetPort"]]) for port in objects[f"Service {name}"]["ports"]]
                          for name in ("clients", "status")], [[(9100, 9100), (7400, 7400)], [(9101, 9101)]])
        self.assertEqual([container[f"{kind}Probe"]["httpGet"] for kind in ("startup", "liveness", "readiness")],
                         [{"path": path, "port": "status"} for path in ("/healthz", "/healthz", "/readyz")])

    def test_failing_rows_are_skipped_as_planned(self) -> None:
        self.write("copy.clv", COPY + " | select { share = 60 // n }")
        options = "--in tcp://*:9100 --skip-failures"
        objects, _ = self.manifests(f"{options} --checkpoint saved")
        self.assertIn("--skip-failures", objects["StatefulSet launcher"]["template"]["spec"]["containers"][0]["args"])
        self.assertIn(" --skip-failures", self.cleave(f"deploy copy.clv --to slurm {options}").out)
        # Each step counts its own failures, so equal ones are not shared.
        step = " | group { share = sum(60 // n) }"
        self.write("twice.clv", f"{COPY}{step}\noutput p = rows{step}")
        plans = [self.cleave(f"plan twice.clv {flag}").out for flag in ("", "--skip-failures")]
        self.assertLess(*(plan.count("group") for plan in plans), plans)

    def test_loopback_is_widened_with_a_warning(self) -> None:
        objects, err = self.manifests("--in rows=tcp://127.0.0.1:900?bad=skip --out tcp://[::1]:9000 "
                                      "--status localhost:8000")
        (container,) = objects["Job launcher"]["template"]["spec"]["containers"]
        self.assertEqual(container["args"][8:12], ["--in", "rows=tcp://*:900?bad=skip", "--out", "tcp://*:9000"])
        self.assertEqual(container["args"][-2:], ["--status", "*:8000"])
        self.assertEqual(err.count("for the whole cluster"), 3, err)
        self.assertIn("without --checkpoint, this live job is not started again", err)
        self.assertIn("only clients on the job's first node",
                      self.cleave("deploy copy.clv --to slurm --in tcp://localhost:9000").err)

    def test_the_options_of_a_service_are_passed_on(self) -> None:
        for options in ["--upgrade", "--upgrade=drop", "--on-stop drain --skip-failures"]:
            objects, _ = self.manifests(f"--in tcp://*:9000 --checkpoint saved {options}")
            (container,) = objects["StatefulSet launcher"]["template"]["spec"]["containers"]
            self.assertLessEqual({*options.split(), "--resume"}, set(container["args"]))

    def test_kafkas_settings_are_only_in_a_mounted_secret(self) -> None:
        self.write("kafka.conf", "sasl.password=hidden\n")
        objects, _ = self.manifests("--in kafka://127.0.0.1:9/in?config=kafka.conf&from=latest --checkpoint saved "
                                    "--out kafka://127.0.0.1:9/out?key=n&config=kafka.conf")
        self.assertEqual(objects.pop("Secret access")["stringData"], {"CLEAVE_CONFIG_1": "sasl.password=hidden\n"})
        self.assertNotIn("hidden", str(objects))
        self.assertNotIn("Service clients", objects)
        (container,) = objects["StatefulSet launcher"]["template"]["spec"]["containers"]
        self.assertIn({"name": "access", "mountPath": "/etc/cleave/access", "readOnly": True},
                      container["volumeMounts"])
        self.assertEqual([word.partition("?")[2] for word in container["args"] if word.startswith("kafka:")],
                         ["config=/etc/cleave/access/CLEAVE_CONFIG_1&from=latest",
                          "key=n&config=/etc/cleave/access/CLEAVE_CONFIG_1"])

    def test_a_port_that_no_service_could_name_is_refused(self) -> None:
        for options, message in [("--in tcp://*:0", "a Service needs to know the port"),
                                 ("--in tcp://*:9000 --status *:9000", "both have port 9000")]:
            status, out, err = self.cleave(f"{KUBERNETES} {options}")
            self.assertEqual((status, out), (2, ""))
            self.assertIn(message, err)

    def test_the_script_requeues_only_at_the_time_limit_and_once_the_launcher_has_ended(self) -> None:
        script = self.cleave("deploy copy.clv --to slurm --in tcp://*:9000 --checkpoint saved").out
        self.assertIn("\n#SBATCH --signal=B:USR1@60\n", script)
        self.assertIn("--resume &\n", script)
        self.write("launcher", LAUNCHER).chmod(0o755)
        self.write("scontrol", '#!/bin/sh\necho "$@" >> said\n').chmod(0o755)
        self.write("job.sh", script.replace(f"{test_deploy.BINARY} run", "./launcher run"))
        variables = {"PATH": f"{self.folder}:{os.environ['PATH']}", "SLURM_JOB_ID": "7"}
        for number, requeued in [(signal.SIGUSR1, "requeue 7\n"), (signal.SIGTERM, "")]:
            self.write("said", "")
            shell = subprocess.Popen(["sh", "job.sh"], cwd=self.folder, env=variables, start_new_session=True,
                                     text=True)
            self.addCleanup(self.end, shell)
            self.wait_until(lambda: self.read("said") == "started\n")
            shell.send_signal(number)
            self.wait_until(lambda: "TERM" in self.read("said"))
            gate = self.write("may-end", "")
            self.assertEqual((shell.wait(PATIENCE), self.read("said")), (3, f"started\nTERM\nended\n{requeued}"))
            gate.unlink()
