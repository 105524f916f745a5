"""An integration test of store.clv, for pytest. It runs on three nodes of this machine, with no ssh and no root."""

import random
from pathlib import Path

import cleave

PROGRAM = Path(__file__).with_name("store.clv")


def test_answers_as_a_dict_does_when_a_replica_is_killed_in_mid_stream(tmp_path: Path) -> None:
    chance = random.Random(1)
    keys = [f"key {chance.randrange(50)}" for _ in range(5000)]
    puts = [number if chance.random() < 0.5 else None for number in range(5000)]
    newest: dict[str, int] = {}
    expected = []
    for key, put in zip(keys, puts):
        if put is not None:
            newest[key] = put
        expected.append(newest.get(key))

    results = cleave.run(PROGRAM, {"requests": {"id": range(5000), "key": keys, "put": puts}},
                         shards=1, nodes=3, checkpoint=tmp_path, faults=["kill:replicas[1]@2500"])

    assert results["replies"].to_dict() == {"id": list(range(5000)), "value": expected}
    # A fault that never struck would have tested nothing.
    assert [fault.struck for fault in results.faults] == [True]
    assert results.report["restarts"] == 1
