"""Works out everything that is stored for a trial from its bundle alone."""

import dataclasses

from pgdyno.errors import BadInput
from pgdyno.model.records import Bundle, Caveat, Json, Result
from pgdyno.results.caveats import caveats_of
from pgdyno.results.durability import PROOFS
from pgdyno.results.figures import Measurement, metrics_of
from pgdyno.results.time_series import series_of
from pgdyno_agent.formats.files import fingerprint


def result_of(bundle: Bundle) -> Result:
    try:
        return _result_of(bundle)
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise BadInput(f"bundle {bundle.spec['key']} is damaged: its parts do not fit together ({error!r})") from error


def _result_of(bundle: Bundle) -> Result:
    manifest, parts = bundle.manifest, bundle.parts
    details: Json = {name: parts[name] for name in ("host", "driver", "engine", "settings", "storage") if name in parts}
    metrics: dict[str, float] = {}
    warnings: list[Caveat] = []
    setup = _setup(bundle)
    if manifest["state"] == "done":
        measurement = Measurement(bundle)
        metrics, series = metrics_of(measurement), series_of(measurement)
        rates = zip(series.get("second", []), series.get("tps", []), strict=True)
        warnings = caveats_of(measurement, metrics, [tps or 0 for second, tps in rates if (second or 0) >= 0])
        origin = measurement.window["count_from"]
        setup["device_use"] = measurement.device_use()
        details |= {
            "series": series,
            "histogram": parts["transactions"]["histogram"],
            "checkpoints": [
                {**dataclasses.asdict(checkpoint), "start": round(checkpoint.start - origin, 3)}
                for checkpoint in bundle.checkpoints
                if checkpoint.start <= measurement.window["end"]
            ],
        }
    elif manifest.get("transient"):
        warnings = [Caveat("transient", "the host was at fault, not the configuration; `pgdyno resume` tries again")]
    times = manifest["started"], manifest["finished"]
    return Result(manifest["id"], manifest["state"], manifest["error"], *times, metrics, warnings, setup, details)


def _setup(bundle: Bundle) -> Json:
    """The configuration as it was read back from the host."""
    parts = bundle.parts
    engine = parts.get("engine", {})
    actual = parts.get("settings", {})
    asked = bundle.spec["settings"]
    return {
        "engine": {
            **{key: engine.get(key) for key in ("name", "version", "id")},
            "patches": [patch["name"] for patch in engine.get("patches", [])],
        },
        "settings": {name: {**actual[name], "asked": asked[name]} for name in asked if name in actual},
        "storage": parts.get("storage", {}),
        "kernel": {name: parts["host"]["sysctls"].get(name) for name in bundle.spec["kernel"] if "host" in parts},
        "workload": _workload(bundle.spec["workload"]),
        "driver": parts.get("driver", {}).get("name"),
        "crash": {**parts["crash"], "proves": PROOFS[parts["crash"]["kind"]]} if "crash" in parts else None,
    }


def _workload(workload: Json) -> Json:
    """Small enough to be read with every trial, and enough to tell whether two workloads are the same."""
    brief = {key: value for key, value in workload.items() if value and key not in ("scripts", "keep_log")}
    brief |= {key: f"SQL {fingerprint(brief[key])[:8]}" for key in ("setup", "prepare") if key in brief}
    if scripts := workload.get("scripts"):
        names = [script.get("builtin") or f"SQL {fingerprint(script['sql'])[:8]}" for script in scripts]
        weighted = [f"{name}@{script['weight']}" for name, script in zip(names, scripts, strict=True)]
        brief["script"] = ",".join(weighted if len(scripts) > 1 else names)
    return brief
