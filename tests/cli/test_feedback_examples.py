"""The examples of jobs that answer themselves do what their comments say, at any shard count."""

import csv
from itertools import groupby
from pathlib import Path

from support import CommandTest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
LAYOUTS = ("--shards 1", "--shards 3", "--shards 1 --shards proposers=3 --shards acceptors=2 --batch 7")


def sample(name):
    return list(csv.DictReader((EXAMPLES / "data" / f"{name}.csv").read_text().splitlines()))


class FeedbackExampleTest(CommandTest):
    def setUp(self):
        super().setUp()
        (self.folder / "data").symlink_to(EXAMPLES / "data")

    def rows(self, example, options, output=None):
        """The example's rows, or those of another `output` in place of its last."""
        text = (EXAMPLES / f"{example}.clv").read_text()
        self.write("job.clv", text if output is None else text.rpartition("\noutput ")[0] + f"\noutput {output}")
        status, out, err = self.cleave(f"run job.clv {options}")
        self.assertEqual(status, 0, err)
        return list(csv.DictReader(out.splitlines()))

    def test_proposers_agree_and_see_only_members(self):
        commands = {row["slot"]: row["command"] for row in sample("commands")}
        for seed, layout in enumerate(LAYOUTS):
            with self.subTest(layout):
                network = f"--set LOSS=0.3 --set SEED={seed}"
                decisions = self.rows("paxos", f"{network} {layout}", "decisions")
                self.assertEqual(decisions, self.rows("paxos", f"{network} --reference", "decisions"))
                log = {}
                for row in decisions:
                    self.assertEqual(log.setdefault(row["slot"], row["value"]), row["value"])
                    self.assertIn(row["value"], (commands[row["slot"]], "noop"))
                    self.assertEqual(int(row["proposer"]), int(row["ballot"]) % 2)
                self.assertEqual(log.keys(), commands.keys())
                # Both proposers decide some slots, and each kind of value wins some of those.
                contested = [row for row in decisions if int(row["proposer"]) != int(row["slot"]) % 2]
                self.assertEqual({row["value"] == "noop" for row in contested}, {False, True})

    def test_without_loss_the_log_is_the_commands(self):
        self.assertEqual(self.rows("paxos", "--set LOSS=0 --shards 2"),
                         [{**row, "deciders": "1"} for row in sample("commands")])

    def test_the_model_finds_the_line(self):
        last = self.rows("parameter_server", "--in data/observations.csv?live=yes --shards 2")[-1]
        self.assertAlmostEqual(float(last["slope"]), 2, delta=0.1)
        self.assertAlmostEqual(float(last["intercept"]), 1, delta=0.1)

    def test_components_follow_the_edges(self):
        labels, counts = list(range(40)), []
        for batch, links in groupby(sample("links"), lambda link: link["batch"]):
            for link in links:
                old, new = labels[int(link["src"])], labels[int(link["dst"])]
                labels = [new if label == old else label for label in labels]
            counts.append({"tick": batch, "components": str(len(set(labels)))})
        self.assertEqual(self.rows("growing_graph", "--in data/links.csv?live=yes --shards 3"), counts)
