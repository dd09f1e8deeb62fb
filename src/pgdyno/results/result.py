"""Works out everything that is stored for a trial from its bundle alone."""

from typing import cast

from pgdyno.model import rates
from pgdyno.model.factors import Factors, Value
from pgdyno.model.records import Bundle, Caveat, Result
from pgdyno.model.setups import Details, SettingInForce, Setup
from pgdyno.model.words import plural
from pgdyno.results.caveats import caveats_of
from pgdyno.results.durability import PROOFS
from pgdyno.results.figures import Measurement, device_use, metrics_of
from pgdyno.results.time_series import series_of
from pgdyno.results.work import autovacuum_runs, wait_columns, work_of
from pgdyno_agent.formats.bundle import HostFacts
from pgdyno_agent.formats.files import fingerprint
from pgdyno_agent.formats.spec import WorkloadSpec
from pgdyno_agent.formats.statements import abridged, text_of

OF_THE_SETUP = ("schema", "live_change", "machine", "standby", "pooler")
NOT_TELLING = ("keep_log", "expected_s")


def result_of(bundle: Bundle) -> Result:
    manifest, parts = bundle.manifest, bundle.parts
    kept = {
        name: part
        for name, part in parts.items()
        if name in ("host", "driver", "engine", "settings", "storage", "rates", "plans", "found")
    }
    details, setup = cast(Details, kept), _setup(bundle)
    if "host" in details:  # What the server had of it.
        details["host"] = cast(HostFacts, {**details["host"], **parts.get("machine", {})})
    metrics: dict[str, float] = {}
    warnings: list[Caveat] = []
    if manifest["state"] == "done":
        measurement = Measurement(bundle)
        metrics, series = metrics_of(measurement), series_of(measurement)
        rates = zip(series.get("second", []), series.get("tps", []), strict=True)
        warnings = caveats_of(measurement, metrics, [tps or 0 for second, tps in rates if (second or 0) >= 0])
        if unread := bundle.unread_checkpoint_lines:
            problem = (
                f"{plural(unread, 'line')} of server.log on checkpoints could not be read, so some are not counted"
            )
            warnings.append(Caveat("unread_checkpoints", problem))
        origin, end = measurement.window["count_from"], measurement.window["end"]
        setup["device_use"] = device_use(measurement.samples)
        if replay := parts["transactions"].get("replay"):
            details["replay"], setup["statements"] = replay, replay["texts"]
            setup["workload"]["log"] = replay["fingerprint"][:8]
        elif queries := _queries(bundle.spec["workload"]):
            setup["statements"] = queries
        if outcomes := parts["transactions"].get("outcomes"):
            setup["outcomes"] = outcomes
        details |= {
            "series": series | wait_columns(measurement, series.get("second", [])),
            "work": work_of(measurement),
            "autovacuum": autovacuum_runs(measurement),
            "histogram": parts["transactions"]["histogram"],
            "checkpoints": [each.timed_from(origin) for each in bundle.checkpoints if each.start <= end],
        }
    elif manifest.get("transient"):
        warnings = [Caveat("transient", "the host was at fault, not the configuration; `pgdyno resume` tries again")]
    times = manifest["started"], manifest["finished"]
    return Result(manifest["id"], manifest["state"], manifest["error"], *times, metrics, warnings, setup, details)


def _setup(bundle: Bundle) -> Setup:
    """The configuration as it was read back from the host."""
    parts, spec = bundle.parts, bundle.spec
    engine, actual, labs_own = parts.get("engine", {}), parts.get("settings", {}), spec.get("lab_settings", [])
    asked = {name: value for name, value in spec["settings"].items() if name not in labs_own}
    sysctls = parts["host"].get("sysctls", {}) if "host" in parts else {}
    setup: Setup = {
        "engine": {
            "name": engine.get("name"),
            "version": engine.get("version"),
            "id": engine.get("id"),
            "patches": [patch["name"] for patch in engine.get("patches", [])],
        },
        "settings": {
            name: cast(SettingInForce, {**actual[name], "asked": asked[name]}) for name in asked if name in actual
        },
        "storage": parts.get("storage", {}),
        "kernel": {name: sysctls[name] for name in spec["kernel"] if name in sysctls},
        "workload": brief_workload(spec["workload"]),
        "driver": parts["driver"]["name"] if "driver" in parts else None,
        "crash": parts["crash"] | {"proves": PROOFS[parts["crash"]["kind"]]} if "crash" in parts else None,
    }
    if "data_checksums" in actual and "data_checksums" in spec["storage"]:
        setup["data_checksums"] = actual["data_checksums"]["value"] == "on"
    if own := parts.get("database"):
        setup["database"] = own
        setup["workload"] |= {
            "database": f"{own['name']} {own['fingerprint'][:8]}",
            "user": own["user"],
            "locale": own["locale"],
        }
    setup |= cast(Setup, {name: part for name, part in parts.items() if name in OF_THE_SETUP})
    if per_query := spec.get("per_query"):
        setup["per_query"] = {
            f"{query}.{name}": value for query, own in per_query.items() for name, value in own.items()
        }
    if labs_own:
        setup["lab_settings"] = {name: value for name, value in spec["settings"].items() if name in labs_own}
    if "collect" in spec:
        setup["collect"] = spec["collect"]
    if "transactions" in parts and "logged_as" in parts["transactions"]:
        setup["logged_as"] = parts["transactions"]["logged_as"]
    if "turns" in spec:
        setup["timing"] = "turns"
    if spec.get("could_take_turns"):
        setup["could_take_turns"] = True
    if failure := bundle.manifest.get("failure"):
        setup["failure"] = failure
    return setup


def _queries(workload: WorkloadSpec) -> dict[str, str]:
    queries = workload["scripts"] if workload["tool"] == "queries" else []
    return {each["name"]: abridged(text_of(each["sql"])) for each in queries}


def brief_workload(workload: WorkloadSpec) -> Factors:
    """Small enough to be read with every trial, and enough to tell whether two workloads are the same."""
    brief = {
        key: value for key, value in workload.items() if value and isinstance(value, Value) and key not in NOT_TELLING
    }
    brief |= {key: f"SQL {fingerprint(brief[key])[:8]}" for key in ("setup", "prepare") if key in brief}
    if limits := workload.get("rate_limits"):
        brief["held_to"] = rates.in_words(limits)
    if workload.get("tool") == "queries":
        brief["script"] = f"{plural(len(workload['scripts']), 'query file')} {fingerprint(workload['scripts'])[:8]}"
    elif scripts := workload.get("scripts"):
        names = [script.get("builtin") or f"SQL {fingerprint(script['sql'])[:8]}" for script in scripts]
        weighted = [f"{name}@{script['weight']}" for name, script in zip(names, scripts, strict=True)]
        brief["script"] = ",".join(weighted if len(scripts) > 1 else names)
    return brief
