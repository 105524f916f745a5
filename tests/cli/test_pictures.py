"""`cleave plan --format dot` and `svg`, read back through Graphviz and an XML parser."""

from __future__ import annotations

import json
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from support import PATIENCE, CommandTest

PROJECT = Path(__file__).resolve().parents[2]
SVG = "{http://www.w3.org/2000/svg}"

NESTED = """input rows { key: str, n: i64 }
loop outer in 0..2 with state = rows {
  loop inner in 0..3 with copy = state {
    next copy = copy | set { n = n + 1 }
  }
  next state = copy
}
output last = state
"""


def shapes(svg: str) -> dict[str, str]:
    """The text of each node, cluster and edge, by its name in the graph."""
    groups = ElementTree.fromstring(svg).iterfind(f"{SVG}g/{SVG}g")
    return {
        group.findtext(f"{SVG}title", ""): " ".join(text.text or "" for text in group.iter(f"{SVG}text"))
        for group in groups
    }


class Pictures(CommandTest):
    def plan(self, line: str) -> str:
        outcome = self.cleave(f"plan {line}")
        self.assertEqual((outcome.status, outcome.err), (0, ""))
        return outcome.out

    def example(self, name: str) -> str:
        return self.write(f"{name}.clv", (PROJECT / "examples" / f"{name}.clv").read_text()).name

    def drawn(self, line: str) -> dict[str, str]:
        return shapes(self.plan(f"{line} --format svg"))

    def graphviz(self, line: str, form: str) -> str:
        graph = self.plan(f"{line} --format dot")
        done = subprocess.run(["dot", f"-T{form}"], input=graph, capture_output=True, text=True, timeout=PATIENCE)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def laid_out(self, line: str) -> dict[str, Any]:
        graph: dict[str, Any] = json.loads(self.graphviz(line, "json0"))
        return graph

    def members(self, graph: dict[str, Any], cluster: str) -> set[str]:
        found = next(part for part in graph["objects"] if part["name"] == cluster)
        return {graph["objects"][index]["name"] for index in found["nodes"] + found.get("subgraphs", [])}

    def test_every_example_is_drawn_with_the_exchanges_of_its_plan(self) -> None:
        names = sorted(path.stem for path in (PROJECT / "examples").glob("*.clv"))
        self.assertIn("pagerank", names)
        for name in names:
            with self.subTest(name):
                line = f"{self.example(name)} --shards 3"
                drawn = shapes(self.graphviz(line, "svg"))
                self.assertEqual([key for key, text in drawn.items() if not text and "->" not in key], [])
                titles = [text.partition(" stage ")[0] for text in drawn.values()]
                moves = Counter(title for title in titles if title.startswith("exchange: "))
                moves.subtract(
                    f"exchange: {move['kind']}" + (" by " + ", ".join(move["key"]) if move["key"] else "")
                    for move in json.loads(self.plan(f"{line} --format json"))["exchanges"])
                # The JSON leaves out those that only put rows in order: a sort's three, and the one before an output.
                sorts = moves.pop("exchange: hash by bucket", 0)
                merges = self.plan(line).count("is in order, so one shard merges it")
                moves.subtract({"exchange: gather": sorts + merges, "exchange: replicate": sorts})
                self.assertGreaterEqual(moves.pop("exchange: blocks", 0), 0)
                self.assertEqual(set(moves.values()), {0})

    def test_stages_and_edges(self) -> None:
        self.assertEqual(
            self.drawn("totals.clv --shards 2 --unsorted"),
            {
                "cluster_location_0": "main 2 shards",
                "stage_1": "input rows stage 1, line 1 spread over the shards",
                "stage_2": "group by key, each shard's part stage 2, line 2",
                "stage_3": "exchange: hash by key stage 3, line 2 each shard combines its rows first",
                "stage_4": "group by key stage 4, line 2",
                "stage_5": "compute total stage 5, line 2",
                "stage_6": "output totals stage 6, line 2",
                **{f"stage_{number}->stage_{number + 1}": "" for number in range(1, 6)},
            },
        )

    def test_locations_and_hosts(self) -> None:
        self.write("hosts", "alder slots=8\nbirch slots=8\n")
        line = f"{self.example('ledger')} --shards 2 --hosts hosts"
        drawn = self.drawn(line)
        self.assertEqual(
            {text for name, text in drawn.items() if name.startswith("cluster_")},
            {"front 2 shards", "workers 3 members of 2 shards each", "auditors 2 members of 2 shards each", "hosts"},
        )
        self.assertIn("receive from workers, at every member", drawn["stage_6"])
        self.assertRegex(drawn["hosts_2"], "^birch 4 shards on 8 slots workers, member .: shards 0, 1 auditors, ")
        self.assertEqual(self.members(self.laid_out(line), "cluster_location_2"), {"stage_3", "stage_4", "stage_5"})

    def test_kernels(self) -> None:
        drawn = self.drawn(self.example("sensors"))
        self.assertEqual(drawn["kernels_2"], "push 0 bytes of scratch memory group 1 writes out, looping over i")

    def test_a_loop_has_its_pins_and_its_way_back(self) -> None:
        line = self.example("kmeans")
        drawn = self.drawn(line)
        self.assertEqual(drawn["cluster_loop_0_0"], "loop on line 14 pinned: points")
        graph = self.laid_out(line)
        inside = {drawn[name].partition(" stage ")[0] for name in self.members(graph, "cluster_loop_0_0")}
        self.assertLessEqual({"carry model", "read each round points", "next"}, inside)
        self.assertNotIn("input points", inside)
        back = [edge for edge in graph["edges"] if edge.get("dir") == "back"]
        ends = [drawn[graph["objects"][edge[end]]["name"]] for edge in back for end in ("head", "tail")]
        self.assertEqual([text.partition(" stage ")[0] for text in ends], ["next", "carry model"])

    def test_loops_nest(self) -> None:
        self.write("nested.clv", NESTED)
        self.assertIn("cluster_loop_0_1", self.members(self.laid_out("nested.clv"), "cluster_loop_0_0"))

    def test_names_stay_text(self) -> None:
        names = ['a"b', "a\\", "\\N\\G\\n\\l\\\\", "<b>x</b>", "&amp;&#65;&", "]", "]]>", "<!--", "{a|b};", "é☃"]
        for name, shown in [*zip(names, names), ("a\uffffb", "a\ufffdb")]:
            with self.subTest(name):
                self.write(
                    "odd.clv",
                    f"process `{name}`\ninput rows {{ `{name}`: str }} at `{name}`\n"
                    f"output out = rows | group by `{name}` {{ n = count() }}\n",
                )
                drawn = self.drawn("odd.clv --shards 2")
                self.assertEqual(drawn["cluster_location_1"], f"{shown} 2 shards")
                self.assertEqual(drawn["stage_3"].partition(" stage ")[0], f"exchange: hash by {shown}")

    def test_a_long_name_is_broken_between_characters(self) -> None:
        name = "a" + "☃" * 6000
        self.write("long.clv", f"input `{name}` {{ n: i64 }}\noutput out = `{name}`\n")
        self.assertIn(name, self.drawn("long.clv")["stage_1"].replace(" ", ""))

    def test_without_graphviz(self) -> None:
        bare = {"PATH": str(self.folder)}
        self.assertEqual(
            self.cleave("plan totals.clv --format svg", variables=bare),
            (
                1,
                "",
                "error: --format svg needs Graphviz, but `dot` is not on the PATH\n"
                "  install it (on Debian: apt-get install graphviz), or use --format dot and draw that elsewhere\n",
            ),
        )
        outcome = self.cleave("plan totals.clv --format dot", variables=bare)
        self.assertEqual(outcome, (0, self.plan("totals.clv --format dot"), ""))

    def test_a_failure_of_graphviz_is_passed_on(self) -> None:
        self.write("dot", "#!/bin/sh\necho '<svg'\necho no plugins >&2\nexit 3\n").chmod(0o755)
        outcome = self.cleave("plan totals.clv --format svg", variables={"PATH": str(self.folder)})
        self.assertEqual((outcome.status, outcome.out), (1, ""))
        self.assertEqual(outcome.err.splitlines()[0], "error: Graphviz's `dot` drew no picture: no plugins")

    def test_the_picture_in_the_manual_is_current(self) -> None:
        command = "plan examples/sensors.clv --shards 4 --format svg > docs/images/plan.svg"
        self.assertIn(command, (PROJECT / "docs" / "commands.md").read_text())
        kept = shapes((PROJECT / "docs" / "images" / "plan.svg").read_text())
        self.assertEqual(kept, self.drawn(f"{self.example('sensors')} --shards 4"), f"run: cleave {command}")
