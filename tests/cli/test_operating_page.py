"""The commands of a page that starts a service, run in one shell on free ports, print what the page shows."""

from __future__ import annotations

import os
import signal
import socket
import subprocess

from support import BINARY, PATIENCE, CommandTest
from test_docs import PROJECT, blocks_of


class OperatingPageTest(CommandTest):
    def replay(self, page: str) -> None:
        texts = dict.fromkeys(("clv", "sh", "text"), "")
        for block in blocks_of(PROJECT / page):
            texts[block.language] += block.text
        self.write("store.clv", texts["clv"])
        with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
            requests, status = (str(one.getsockname()[1]) for one in (first, second))
        script = texts["sh"].replace("9000", "{0}").replace("9100", status).replace("{0}", requests)
        (self.temporary / "cleave").symlink_to(BINARY)
        variables = {**os.environ, "PATH": f"{self.temporary}:{os.environ['PATH']}", "no_proxy": "127.0.0.1"}
        with subprocess.Popen(["bash", "-ec", script], cwd=self.folder, env=variables, text=True,
                              start_new_session=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as shell:
            try:
                out, err = shell.communicate(timeout=PATIENCE)
            except subprocess.TimeoutExpired:
                os.killpg(shell.pid, signal.SIGKILL)
                out, err = shell.communicate()
        self.assertEqual((shell.returncode, out), (0, texts["text"]), err)

    def test_the_service_lives_the_life_that_is_shown(self) -> None:
        self.replay("docs/operating.md")
        self.assertIn("four", self.read("rejects.jsonl"))

    def test_a_client_gets_the_replies_that_are_shown(self) -> None:
        self.replay("docs/replies.md")
