"""Gives the manifests to a real API server, and plays the kubelet's part for the pods that it then holds."""

from __future__ import annotations

import base64
import contextlib
import http.client
import json
import re
import secrets
import socket
import subprocess
from pathlib import Path
from typing import Any
from unittest import mock

from site_support import BINARY, PATIENCE, PROGRAM, ROWS, SiteTest

Object = dict[str, Any]
POD = '''mount --bind "$0" /etc/hosts && mount --bind "$1" "$2" && mount -t tmpfs none "$3" && cd "$2" && shift 3 &&
exec "$@"'''
RUNNING = """param note = ""
input rows { n: i64 }
output sums = rows | scan with { total = 0 } { total = total + n } | select { total }
"""


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def answers(port: int, path: str) -> bool:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as connection:
        with contextlib.suppress(ConnectionRefusedError):
            connection.request("GET", path)
            return connection.getresponse().status == 200
    return False


class Kubernetes(SiteTest):
    kubectl: list[str]

    @classmethod
    def setUpClass(cls) -> None:
        cls.isolate("etcd", "kube-apiserver", "kube-controller-manager", "kubectl", "openssl", "unshare", "mount")
        token = secrets.token_hex()
        (cls.root / "tokens.csv").write_text(f"{token},tester,1,system:masters\n")
        cls.attempt("openssl", "ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", "accounts.key",
                    check=True)
        cls.serve("etcd", "--data-dir=etcd", "--listen-client-urls=http://127.0.0.1:2379",
                  "--advertise-client-urls=http://127.0.0.1:2379", "--listen-peer-urls=http://127.0.0.1:2380")
        cls.wait_until(lambda: listens(2379))
        cls.serve("kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--cert-dir=certificates",
                  "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
                  "--secure-port=6443", "--service-cluster-ip-range=10.0.0.0/24", "--token-auth-file=tokens.csv",
                  "--service-account-issuer=https://localhost", "--service-account-key-file=accounts.key",
                  "--service-account-signing-key-file=accounts.key")
        cls.kubectl = ["kubectl", "--kubeconfig=/dev/null", "--server=https://127.0.0.1:6443", f"--token={token}",
                       f"--certificate-authority={cls.root}/certificates/apiserver.crt",
                       f"--cache-dir={cls.root}/cache", "--warnings-as-errors"]
        cls.wait_until(lambda: listens(6443) and cls.attempt(*cls.kubectl, "get", "--raw=/readyz").returncode == 0)
        cluster = {"server": "https://127.0.0.1:6443", "certificate-authority": "certificates/apiserver.crt"}
        (cls.root / "kubeconfig").write_text(json.dumps({
            "clusters": [{"name": "test", "cluster": cluster}], "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}], "current-context": "test"}))
        cls.serve("kube-controller-manager", "--kubeconfig=kubeconfig", "--controllers=job,serviceaccount,statefulset",
                  "--leader-elect=false", "--secure-port=0")

    def setUp(self) -> None:
        super().setUp()
        name = f"test-{secrets.token_hex(4)}"
        metadata = {"name": name, "labels": {"pod-security.kubernetes.io/warn": "restricted"}}
        namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
        self.output(*self.kubectl, "create", "--filename=-", input=json.dumps(namespace).encode())
        self.here = [*self.kubectl, f"--namespace={name}"]
        self.apply = [*self.here, "apply", "--validate=strict", "--filename=-"]

    def manifests(self, *options: str) -> bytes:
        return self.output(BINARY, "deploy", "totals.clv", "--to", "kubernetes", "--image", "example.org/cleave:1",
                           "--nodes", "2", *self.setting, *options)

    def mount(self, objects: dict[tuple[str, str], Object], pod: Object, root: Path) -> list[str]:
        """Lays the pod's volumes out under `root`, and returns where they are mounted."""
        volumes = {volume["name"]: volume for volume in pod["volumes"]}
        mounts = pod["containers"][0]["volumeMounts"]
        root.mkdir()
        for mount in mounts:
            volume, path = volumes[mount["name"]], root / mount["mountPath"].lstrip("/")
            files, mode = {}, 0o644
            if "persistentVolumeClaim" in volume:
                self.assertIn(("PersistentVolumeClaim", volume["persistentVolumeClaim"]["claimName"]), objects)
                path.symlink_to(self.folder)
            elif "secret" in volume:
                data = objects["Secret", volume["secret"]["secretName"]]["data"]
                files = {name: base64.b64decode(text) for name, text in data.items()}
                mode = volume["secret"]["defaultMode"]
                self.assertEqual(mode, 0o440)
            elif "configMap" in volume:
                data = objects["ConfigMap", volume["configMap"]["name"]]["data"]
                files = {name: text.encode() for name, text in data.items()}
            if "subPath" in mount:
                path.write_bytes(files[mount["subPath"]])
                continue
            path.mkdir(parents=True, exist_ok=True)
            for name, contents in files.items():
                (path / name).write_bytes(contents)
                (path / name).chmod(mode)
        return [mount["mountPath"] for mount in mounts]

    def start_pod(self, objects: dict[tuple[str, str], Object], job: Object, index: int) -> subprocess.Popen[bytes]:
        """Mounted paths move under a folder of the pod's own, and the cluster's names are in its /etc/hosts. All pods
        have their working folder at one path, where each sees only what it mounts."""
        pod = job["spec"]["template"]["spec"]
        (container,) = pod["containers"]
        root = self.root / f"{job['metadata']['uid']}-{index}-{secrets.token_hex(4)}"
        mounted = tuple(self.mount(objects, pod, root))
        folder, common = root / container["workingDir"].lstrip("/"), self.root / "working"
        for path in (folder, common):
            path.mkdir(exist_ok=True)

        def moved(text: str) -> str:
            return f"{root}{text}" if text.startswith(mounted) else text

        variables = {entry["name"]: moved(entry["value"]) for entry in container["env"] if "value" in entry}
        for entry in container["env"]:
            if "valueFrom" in entry:
                label = entry["valueFrom"]["fieldRef"]["fieldPath"].split("'")[1]
                made = objects["Pod", f"{job['metadata']['name']}-{index}"]
                variables[entry["name"]] = made["metadata"]["labels"][label]
        if job["spec"].get("completionMode") == "Indexed":
            variables["JOB_COMPLETION_INDEX"] = str(index)

        def expanded(text: str) -> str:
            return re.sub(r"\$\$|\$\((\w+)\)", lambda use: variables.get(use[1], use[0]) if use[1] else "$", text)

        words = [moved(expanded(word)) for word in container["command"] + container["args"]]
        variables["PATH"] = f"{Path(BINARY).parent}:/usr/bin:/bin"
        named = ["unshare", "--mount", "sh", "-c", POD, *map(str, [self.root / "names", folder, common, self.folder])]
        process = subprocess.Popen(named + words, env=variables, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def publish_names(self, service: Object, jobs: list[Object]) -> None:
        """What the cluster's DNS gives the pods of a headless Service, all at loopback."""
        self.assertEqual(service["spec"]["clusterIP"], "None")
        names = ["localhost"]
        for job in jobs:
            template = job["spec"]["template"]
            self.assertLessEqual(service["spec"]["selector"].items(), template["metadata"]["labels"].items())
            self.assertEqual(template["spec"]["subdomain"], service["metadata"]["name"])
            for index in range(job["spec"]["parallelism"]):
                host = template["spec"].get("hostname", f"{job['metadata']['name']}-{index}")
                names.append(f"{host}.{service['metadata']['name']}")
        (self.root / "names").write_text("".join(f"127.0.0.1 {name}\n" for name in names))

    def run_pods(self, options: str) -> tuple[Object, str]:
        """Gives the report, and what the pods said."""
        manifests = self.manifests(*f"--shards 3 --out out.csv --report report.json {options}".split())
        stored = json.loads(self.output(*self.apply, "--output=json", input=manifests))["items"]
        objects = {(item["kind"], item["metadata"]["name"]): item for item in stored}
        self.assertEqual(objects["ConfigMap", "cleave-totals-job"]["data"]["program"], PROGRAM)
        (self.folder / "totals.clv").unlink()

        jobs = [objects["Job", "cleave-totals-workers"], objects["Job", "cleave-totals-launcher"]]
        self.publish_names(objects["Service", "cleave-totals-pods"], jobs)
        pods = [self.start_pod(objects, job, index) for job in jobs for index in range(job["spec"]["parallelism"])]
        said = ""
        for pod in reversed(pods):
            said += pod.communicate(timeout=PATIENCE)[1].decode()
            self.assertEqual(pod.returncode, 0, said)
        self.assertEqual((self.folder / "out.csv").read_bytes(), self.expected)
        return json.loads((self.folder / "report.json").read_text()), said

    def test_the_pods_commands_give_the_references_bytes(self) -> None:
        report, said = self.run_pods("--checkpoint saved")
        self.assertEqual([worker["host"] for worker in report["workers"]],
                         [f"cleave-totals-workers-{index}.cleave-totals-pods" for index in (0, 0, 1)])
        self.assertEqual(said, "")
        self.assertLess(report["launcher_data_bytes"], len(ROWS) / 50)

    def test_the_launcher_serves_pods_that_lack_the_volume(self) -> None:
        report, said = self.run_pods("--private-volume")
        self.assertGreater(report["launcher_data_bytes"], len(ROWS) / 2)
        self.assertEqual(said.count("does not see this very file"), 1, said)

    def test_the_server_takes_the_secret_for_s3(self) -> None:
        keys = {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key", "AWS_ENDPOINT_URL": "http://127.0.0.1:9"}
        with mock.patch.dict(self.environment, keys):
            manifests = self.manifests("--out", "s3://bucket/out.csv")
        stored = json.loads(self.output(*self.apply, "--output=json", input=manifests))["items"]
        (access,) = (item for item in stored if item["metadata"]["name"] == "cleave-totals-access")
        self.assertEqual(base64.b64decode(access["data"]["AWS_SECRET_ACCESS_KEY"]), b"key")

    def test_a_large_program_can_be_applied(self) -> None:
        program = PROGRAM + "# é𝄞\u2028 <&> \"\\ x\n" * 45_000
        self.assertGreater(len(program.encode()), 900_000)
        (self.folder / "totals.clv").write_text(program, encoding="utf-8")
        stored = json.loads(self.output(*self.apply, "--output=json", input=self.manifests()))["items"]
        objects = {(item["kind"], item["metadata"]["name"]): item for item in stored}
        pod = objects["Job", "cleave-totals-launcher"]["spec"]["template"]["spec"]
        (join,) = pod["initContainers"]
        volumes = {volume["name"]: volume for volume in pod["volumes"]}
        *shell, script = join["command"]
        for mount in join["volumeMounts"]:
            script = script.replace(mount["mountPath"], mount["name"])
            (self.folder / mount["name"]).mkdir()
            for source in volumes[mount["name"]].get("projected", {"sources": []})["sources"]:
                for name, text in objects["ConfigMap", source["configMap"]["name"]]["data"].items():
                    (self.folder / mount["name"] / name).write_bytes(text.encode())
        self.output(*shell, script)
        (mount,) = (mount for mount in pod["containers"][0]["volumeMounts"] if "subPath" in mount)
        self.assertTrue((self.folder / mount["name"] / mount["subPath"]).read_bytes() == program.encode())

    def test_text_that_looks_like_another_type_stays_text(self) -> None:
        texts = ["y", "no", "Off", "null", "~", "1e3", "012", "0o17", "1_000", ".inf", "2024-01-31", "<<", "inf", "e3",
                 "a\n---\nb", " a\n\n", "\n"]
        options = [word for text in texts for word in ("--rejects", text)]
        program = ' # Plain lines go in a block.\n\nparam note = ""\noutput o = range n in 0..1\n\n\n'
        (self.folder / "totals.clv").write_text(program)
        stored = json.loads(self.output(*self.apply, "--output=json", input=self.manifests(*options)))["items"]
        objects = {(item["kind"], item["metadata"]["name"]): item for item in stored}
        self.assertEqual(objects["ConfigMap", "cleave-totals-job"]["data"]["program"], program)
        (container,) = objects["Job", "cleave-totals-launcher"]["spec"]["template"]["spec"]["containers"]
        self.assertEqual(container["args"][-len(options):], options)

    def items(self, *query: str) -> list[Object]:
        return json.loads(self.output(*self.here, "get", *query, "--output=json"))["items"]

    def test_an_eviction_is_not_counted_as_a_failure(self) -> None:
        self.output(*self.apply, input=self.manifests("--checkpoint", "saved"))
        waiting = ("pods", "--field-selector=status.phase=Pending")
        self.wait_until(lambda: len(self.items(*waiting)) == 3)
        # The launcher and one worker are evicted, and the other worker fails by itself.
        eviction = [{"type": "DisruptionTarget", "status": "True", "reason": "EvictionByEvictionAPI"}]
        for pod, conditions in zip(self.items(*waiting), [eviction, eviction, []]):
            status = json.dumps({"status": {"phase": "Failed", "conditions": conditions}})
            self.output(*self.here, "patch", "pod", pod["metadata"]["name"], "--subresource=status", "--patch", status)
        self.wait_until(lambda: len(self.items(*waiting)) == 3)
        self.assertEqual({job["metadata"]["name"]: job["status"].get("failed", 0) for job in self.items("jobs")},
                         {"cleave-totals-launcher": 0, "cleave-totals-workers": 1})

    def test_a_service_is_suspended_when_all_its_pods_are_deleted_and_then_goes_on(self) -> None:
        (self.folder / "totals.clv").write_text(RUNNING)
        manifests = self.manifests("--in", "tcp://*:9000?header=no", "--out", "out.csv", "--checkpoint", "saved")
        stored = json.loads(self.output(*self.apply, "--output=json", input=manifests))["items"]
        self.wait_until(lambda: len(self.items("pods")) == 3)
        pods = self.items("pods")
        objects = {(item["kind"], item["metadata"]["name"]): item for item in stored + pods}
        (self.root / "names").write_text(
            "".join("127.0.0.1 {hostname}.{subdomain}\n".format(**pod["spec"]) for pod in pods))
        sets = [objects["StatefulSet", f"cleave-totals-{name}"] for name in ("workers", "launcher")]
        (container,) = objects["Pod", "cleave-totals-launcher-0"]["spec"]["containers"]
        ports = {port["name"]: port["containerPort"] for port in container["ports"]}
        probe = container["readinessProbe"]["httpGet"]
        out = self.folder / "out.csv"
        for expected in ["total\n5\n", "total\n5\n10\n"]:
            running = [self.start_pod(objects, one, index) for one in sets for index in range(one["spec"]["replicas"])]
            self.wait_until(lambda: answers(ports[probe["port"]], probe["path"]))
            with socket.create_connection(("127.0.0.1", ports["in-9000"])) as client:
                client.sendall(b"5\n")
                self.wait_until(lambda: out.exists() and out.read_text() == expected)
            for pod in running:
                pod.terminate()
            said = [pod.communicate(timeout=PATIENCE)[1].decode() for pod in running]
            self.assertEqual(running[-1].returncode, 0, said)
            self.assertIn("suspended", said[-1])
            self.assertNotIn("restarting", said[-1])

    def test_a_service_with_the_longest_name_gets_its_pods(self) -> None:
        name = "x" * 70 + ".clv"
        (self.folder / name).write_text(RUNNING)
        self.output(*self.apply, input=self.output(BINARY, "deploy", name, "--to", "kubernetes", "--image", "cleave:1",
                                                   "--in", "tcp://*:9000", "--checkpoint", "saved"))
        self.wait_until(lambda: len(self.items("pods")) == 2)

    def test_the_server_refuses_broken_manifests(self) -> None:
        manifests = self.manifests()
        self.output(*self.apply, "--dry-run=server", input=manifests)
        for right, wrong, complaint in [
            (b"completionMode:", b"completionMood:", 'unknown field "spec.completionMood"'),
            (b"runAsNonRoot: true", b"runAsNonRoot: false", 'would violate PodSecurity "restricted'),
        ]:
            with self.subTest(wrong):
                done = self.attempt(*self.apply, "--dry-run=server", input=manifests.replace(right, wrong))
                self.assertEqual(done.returncode, 1)
                self.assertIn(complaint, done.stderr.decode())
