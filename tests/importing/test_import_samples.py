import json
from pathlib import Path

import pytest

from lab import CHECKOUT
from pgdyno.errors import BadInput
from pgdyno.importing.pipeline import import_paths, inspect
from pgdyno.store.store import Store
from pgdyno.views.history import history_of

SAMPLES = CHECKOUT.parent / "shared" / "samples"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text()) if SAMPLES.exists() else {}
OWN = Path(__file__).with_name("real_files")
LOGS = [f"{version}/server.{form}.gz" for version in (15, 18) for form in ("log", "csv", "json")]
OWN_EXPECTED = {
    "15/logged/summary.txt": ("pgbench-summary", {"runs": [{"tps": 469.377793, "transactions": 200}]}),
    "18/serializable.txt": ("pgbench-summary", {"runs": [{"transactions": 81, "failed": 119}]}),
    "15/throttled/pgbench_log.5210": ("pgbench-log", {"transactions": 251}),
    "18/pg_test_fsync.txt": ("test-fsync", {"verdict": "unknown"}),
    "dbt2/summary.rst": ("dbt2", {"aborted": False}),
    **dict.fromkeys(LOGS, ("checkpoint-log", {"completed": 3})),
}
CASES = {name: (OWN / name, *case) for name, case in OWN_EXPECTED.items()}
CASES |= {name: (SAMPLES / name, name.split("/")[0], each["expect"]) for name, each in EXPECTED.items()}
# These hold no result, and the message must say why.
REFUSED = {
    "pgbench-summary/v95-progress-only.txt": "only progress",
    "test-fsync/two-writes-table-only.txt": "two writes",
}


def part_of(found, expected):
    if isinstance(expected, dict):
        return {key: part_of(found[key], value) for key, value in expected.items()}
    if isinstance(expected, list) and len(found) == len(expected):
        return list(map(part_of, found, expected))
    return found


@pytest.mark.parametrize("name", [name for name in CASES if not name.startswith("hdparm/")])
def test_a_real_file_gives_its_values_and_is_stored_once(name, tmp_path):
    file, kind, expected = CASES[name]
    if name in REFUSED:
        with pytest.raises(BadInput, match=REFUSED[name]):
            inspect([file])
        return
    found = inspect([file])
    assert (found["kind"], part_of(found, expected), found["unreadable_lines"]) == (kind, expected, 0)
    with Store(tmp_path) as store:
        first, second = (import_paths(store, [file]) for _ in range(2))
        assert (second["imported"], second["already_stored"]) == (0, first["imported"])
        histories = [history_of(store, each) for each in store.experiments.newest_first()]
        assert any(histories) == (found["kind"] in ("conf", "checkpoint-log"))
