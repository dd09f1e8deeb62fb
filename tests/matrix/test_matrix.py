import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab import CHECKOUT
from pgdyno.errors import BadInput
from pgdyno.inputs.validation import Scope
from pgdyno.matrix.matrix import KNOWN_KEYS, TOP_KEYS, parse
from pgdyno.matrix.plan import make_plan

BASE = "name: m\nworkload: {duration: 10s}\n"
BOMB = "a: &a [x,x,x,x,x,x,x,x,x]\n" + "".join(
    f"{b}: &{b} [{','.join(['*' + a] * 9)}]\n" for a, b in zip("abcdefgh", "bcdefghi", strict=True)
)


def plan(text):
    return make_plan(parse(text if isinstance(text, bytes) else text.encode(), Scope(CHECKOUT)))


def trials(text):
    return [{key: value for key, value in trial.items() if key != "experiment"} for trial in plan(text)["trials"]]


def test_defaults():
    planned = plan(BASE)
    assert [(t["repeat"], t["engine"], t["factors"], t["workload"]["warmup_s"]) for t in planned["trials"]] == [
        (repeat, "patched", {}, 0) for repeat in range(1, 6)
    ]
    assert planned["experiment"]["goal"] == {
        "objective": "tps",
        "min_gain_pct": 3,
        "limits": {},
        "accept_risks": [],
        "stock_only": False,
    }


def test_values_mean_what_a_dba_means():
    (trial,) = trials(
        BASE
        + "settings: {FSYNC: off, log_file_mode: 0600, work_mem: 4 mb, geqo: No}\n"
        + "repeats: 1\nvary: {settings.Autovacuum: [on]}"
    )
    assert trial["settings"] == {
        "fsync": "off",
        "log_file_mode": "0600",
        "work_mem": "4MB",
        "geqo": "No",
        "autovacuum": "on",
    }
    assert trial["factors"] == {"settings.autovacuum": "on"}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff---\r\n# A title\r\n\r\n"
        "name: m\r\nworkload:\r\n  duration: 60\r\nvary:\r\n  settings.geqo: [on, off]\r\n",
        "Name: m\nWORKLOAD: {Duration: 1 MIN, Tool: PgBench, script: TPCB-like}\n"
        "Engine: Patched\nVary: {Settings.GEQO: [on, off]}",
        "name: m\nworkload.duration: 1m\nsettings:\nvary:\n  settings:\n    geqo:\n    - 'on'\n    - \"off\"\n",
        "name: m\nworkload: {duration: 60s}\nvary: {settings.geqo: [on, off]}".encode("utf-16"),
    ],
)
def test_other_spellings_give_the_same_plan(text):
    assert trials(text) == trials("name: m\nworkload: {duration: 60s}\nvary: {settings.geqo: [on, off]}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "at least the keys name and workload"),
        ("name: m", "workload: is required"),
        ("workload: {duration: 1s}", "name: is required"),
        ("name: 12\nworkload: {duration: 1s}", "taken for an experiment's id"),
        (BASE + "repeat: 3", "repeat: unknown key; the nearest valid one is repeats"),
        (
            "name: m\nworkload: {duration: 1s, client: 2}",
            "workload.client: unknown key; the nearest valid one is workload.clients",
        ),
        (BASE + "vary: {clients: [1]}", "nearest valid one is workload.clients"),
        (BASE + "vary: {work_mem: [1MB]}", "nearest valid one is settings.work_mem"),
        (BASE + "repeats: 1\nrepeats: 2", "line 4: duplicate key repeats"),
        (BASE + "settings: {geqo: on, GEQO: off}", "settings.geqo: duplicate key"),
        (BASE + "settings: {geqo: on}\nsettings.geqo: off", "settings.geqo: duplicate key"),
        (BASE + "vary: {settings.geqo: []}", "vary.settings.geqo: the list is empty"),
        (BASE + "vary: {settings.geqo: on}", "expected a list"),
        (BASE + "vary: {settings.geqo: [on, on]}", "listed twice"),
        ("name: m\nworkload: {duration: 10sek}", "workload.duration: unknown unit 'sek'; the nearest valid one is s "),
        ("name: m\nworkload: {duration: 1500ms}", "workload.duration"),
        ("name: m\nworkload: {duration: 1e999}", "workload.duration"),
        ("name: m\nworkload: {duration: 1s, transactions: 5}", "either workload.duration or workload.transactions"),
        ("name: m\nworkload: {duration: 1s, clients: [1, 2]}", "put the key under vary"),
        ("name: m\nworkload: {duration: 1s, script: tpcb}", "nearest valid one is tpcb-like"),
        (
            BASE + "settings: {shared_buffers: 1GiB}",
            "settings.shared_buffers: unknown unit 'GiB' in 1GiB; the nearest valid one is GB",
        ),
        (BASE + "settings: {listen_addresses: '*'}", "the lab sets this itself"),
        (BASE + "settings: {'a = 1\\nb': 2}", "not the name of a setting"),
        (BASE + "engine: stok", "nearest valid one is stock"),
        (BASE + "engines: {mine: {url: 'https://example.invalid/a.tar'}}\nengine: mine", "needs engines.mine.sha256"),
        (BASE + "objective: p99", "nearest valid one is p99_ms"),
        (BASE + "limits: {p99_ms: soon}", "limits.p99_ms"),
        (BASE + "accept_risks: [fsinc]", "nearest valid one is fsync"),
        (BASE + "variants: {a: {workload.clients: 2}}", "a condition, not a choice"),
        (BASE + "repeats: 10001", "10,001 trials, and the limit is 10,000"),
        (BASE + "vary: {" + ", ".join(f"settings.s{n}: [1, 2, 3]" for n in range(40)) + "}", "the limit is 10,000"),
        (BASE + "storage: {filesystem: xfs}", "storage.filesystem: would have no effect"),
        (BASE + "vary: {storage.device: [directory, loop], storage.filesystem: [xfs, ext4]}", "would have no effect"),
        (BASE + "storage: {device: loop, write_latency: 1ms}", "applies to an emulated device"),
        (BASE + "storage: {profile: hdd}", "applies to an emulated device"),
        (BASE + "storage: {device: emulated, profile: sdd}", "of hdd, cloud, ssd"),
        (BASE + "storage: {device: loop, write_cache: off}", "no cache to switch"),
        (BASE + "storage: {device: /dev/sdb}", "the inventory's name for a device"),
        (BASE + "storage: {device: loop, mount_options: 'noatime,logdev=x'}", "not an option that the lab mounts with"),
        (BASE + "storage: {device: a, wal_device: a}", "can hold one volume"),
        (BASE + "kernel: {vm.dirty_byte: 1}", "nearest valid one is vm.dirty_bytes"),
        (BASE + "kernel: {vm.dirty_bytes: 1GB, vm.dirty_ratio: 5}", "give only one"),
        ("name: m\nworkload:\n\tduration: 1s", "spaces, not tabs"),
        ("a: " + "[" * 100 + "]" * 100, "nest at most"),
        ("```yaml\n" + BASE + "```", "code fence"),
        ("name:\u00a0m\nworkload: {duration: 1s}", "no-break spaces"),
        (BOMB, "aliases expand"),
        (b"\xff\x00\x01", "not YAML in UTF-8"),
    ],
    ids=lambda value: repr(value)[-40:],
)
def test_bad_input_is_refused_with_its_cause(text, message):
    with pytest.raises(BadInput, match=re.escape(message)):
        plan(text)


def test_each_repeat_holds_each_combination_once_in_a_seeded_order():
    text = BASE + "vary: {settings.work_mem: [1MB, 2MB, 3MB, 4MB], workload.clients: [1, 2]}\nrepeats: 6\n"
    planned = trials(text)
    assert set(Counter((t["repeat"], t["combination"]) for t in planned).values()) == {1}
    blocks = [planned[start : start + 4] for start in range(0, 48, 4)]
    assert all(len({(t["block"], t["workload"]["clients"]) for t in block}) == 1 for block in blocks)
    assert len({tuple(t["settings"]["work_mem"] for t in block) for block in blocks}) > 3
    assert planned == trials(text) != trials(text + "seed: 2")


def test_wal_keys_override_and_a_fixed_key_may_serve_only_some_combinations():
    storage = "storage: {wal_device: loop, filesystem: xfs, wal_filesystem: ext4, write_latency: 2ms}\n"
    loop, emulated = trials(BASE + storage + "repeats: 1\nvary: {storage.device: [loop, emulated]}")
    assert [volume["filesystem"] for volume in loop["storage"]["volumes"].values()] == ["xfs", "ext4"]
    assert emulated["storage"]["stand_in"] == "loop device and emulated disk (2 ms a write, 50 MB/s)"


@pytest.mark.parametrize(
    ("keys", "stand_in", "delay_and_bandwidth"),
    [
        ("profile: HDD", "emulated hdd disk", (0, None)),
        ("profile: cloud, backing: memory", "emulated cloud disk (in memory)", (0, None)),
        ("profile: ssd, write_latency: 1ms", "emulated ssd disk (1 ms more a write)", (1, None)),
        ("profile: ssd, bandwidth: 4MB", "emulated ssd disk (at most 4 MB/s)", (0, 4 << 20)),
        ("profile: none, write_latency: 0", "emulated disk (0 ms a write, 50 MB/s)", (0, 50 << 20)),
    ],
)
def test_a_profile_names_the_disk_and_takes_only_the_limits_that_were_given(keys, stand_in, delay_and_bandwidth):
    (trial,) = trials(BASE + f"repeats: 1\nstorage: {{device: emulated, {keys}}}")
    volume = trial["storage"]["volumes"]["data"]
    assert trial["storage"]["stand_in"] == stand_in
    assert (volume["write_latency_ms"], volume["bandwidth"]) == delay_and_bandwidth


def test_each_profile_is_a_condition_with_blocks_of_its_own():
    vary = "vary: {storage.profile: [hdd, ssd, none], settings.geqo: [on, off]}"
    planned = trials(BASE + f"repeats: 1\nstorage: {{device: emulated}}\n{vary}")
    assert len({(trial["block"], trial["storage"]["stand_in"]) for trial in planned}) == 3


def test_limits_take_units_and_bound_the_bad_side():
    limits = plan(BASE + "limits: {p99_ms: 0.05s, tps: 100, wal_size_bytes: {max: 1GB}}")["experiment"]["goal"][
        "limits"
    ]
    assert limits == {"p99_ms": {"max": 50}, "tps": {"min": 100}, "wal_size_bytes": {"max": 2**30}}


@pytest.mark.parametrize("file", sorted((CHECKOUT / "benchmarks").glob("*.yml")), ids=lambda file: file.name)
def test_shipped_matrices_plan(file):
    assert plan(file.read_bytes())["name"] == file.stem


KEYS = st.sampled_from(
    [*TOP_KEYS, *KNOWN_KEYS, "settings.x", "kernel.vm.dirty_bytes", "p99_ms", "patches", "tarball", "sql", "weight"]
)
WORDS = st.sampled_from(["1", "-1", "0.5", "1e999", "nan", "on", "~", "''", "loop", "5s", "9GB", "'a,b'", "é"])
FLOW = st.recursive(
    WORDS,
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | st.dictionaries(KEYS, inner, max_size=3).map(
            lambda d: "{" + ", ".join(f"{k}: {v}" for k, v in d.items()) + "}"
        )
    ),
    max_leaves=6,
)


@given(st.lists(st.tuples(KEYS, FLOW), min_size=10, max_size=10))
def test_any_matrix_is_planned_or_refused(entries):
    for key, value in entries:
        try:
            assert plan(f"name: m\nworkload.duration: 1s\n{key}: {value}")["trials"]
        except BadInput as error:
            assert str(error)
