"""The risks that a configuration runs: by what was read back from the host, or else by its labels."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from pgdyno.advice.blind_spots import Objection
from pgdyno.model.conditions import Condition, Configuration
from pgdyno.model.factors import VOLUME_PREFIXES, V, name_of
from pgdyno.model.records import Goal, Trial
from pgdyno.model.risks import RISKS, risk_of_setting
from pgdyno.model.surroundings import APPLIED, FLUSHED, commits_wait_for
from pgdyno.model.volumes import Probe, barriers_are_off, cache_may_be_volatile, cache_state, ignores_fsync
from pgdyno.results.durability import survived
from pgdyno.settings.notes import PATCHED_DEFAULTS
from pgdyno.settings.spellings import is_off, needs_patch
from pgdyno_agent.formats.bundle import VolumeFacts


def risks_of(configuration: Configuration, baseline: Configuration) -> list[str]:
    done = [trial for trial in configuration.trials if trial.state == "done"]
    rows = configuration.setup.get("settings", {})
    found = {risk_of_setting(name, value, rows.get(name)) for name, value in configuration.settings.items()}
    found |= {risk for trial in done for risk in trial.setup.get("risks", [])}
    if any(map(_lost_commits, done)):
        found.add("lost_commits")
    if any(barriers_are_off(volume) and cache_may_be_volatile(volume) for volume in _volumes(configuration)):
        found.add("barriers")
    if any(map(ignores_fsync, _volumes(configuration))):
        found.add("zfs_sync")
    own, usual = (
        commits_wait_for(each.setup, each.settings.get("synchronous_commit", "on"))
        for each in (configuration, baseline)
    )
    if done and own < usual:
        found |= {"failover" if own < FLUSHED else None, "stale_reads" if usual == APPLIED else None}
    cut = any((crash := trial.setup.get("crash")) and crash.get("kind") == "power_cut" for trial in done)
    volatile = _volatile_caches(configuration)
    if volatile and volatile - _volatile_caches(baseline) and not (cut and "lost_commits" not in found):
        found.add("write_cache")
    return [risk for risk in RISKS if risk in found]


def _volumes(configuration: Configuration) -> list[VolumeFacts]:
    """As they were read back. An import has only its labels, unless it comes with its risks worked out."""
    if "storage" in configuration.setup or "risks" in configuration.setup:
        return [volume for trial in configuration.trials for volume in trial.setup.get("storage", {}).values()]
    labels = configuration.choices
    volumes: list[VolumeFacts] = []
    for prefix in VOLUME_PREFIXES.values():
        options, cache = (
            str(labels.get(prefix + key, labels.get(f"storage.{key}", ""))).lower()
            for key in ("mount_options", "write_cache")
        )
        state = "off" if is_off(cache) else "unknown" if cache in ("", "unchanged") else "on"
        volumes.append(
            {
                "name": prefix,
                "filesystem": "unknown",
                "mount_options": re.split(r"[,;\s]+", options),
                "write_cache": {"device": state},
            }
        )
    return volumes


def _lost_commits(trial: Trial) -> bool:
    crash = trial.setup.get("crash")
    return bool(trial.metrics.get("lost_commits") or (crash and not survived(crash)))


def _volatile_caches(configuration: Configuration) -> set[str]:
    volumes = _volumes(configuration)
    return {volume["name"] for volume in volumes if cache_state(volume) == "on" and cache_may_be_volatile(volume)}


def suspect_probe(trial: Trial, probes: list[Probe]) -> bool:
    """Whether the newest probe of a disk, filesystem and cache state that the trial used called it suspect."""

    def stack(volume: VolumeFacts) -> tuple[object, ...]:
        disk = volume.get("serial") or (volume.get("device") if volume.get("kind") == "directory" else None)
        return volume.get("kind"), disk, volume.get("filesystem"), barriers_are_off(volume), cache_state(volume)

    if not probes:
        return False
    verdicts = {stack(p["storage"]): p["verdict"] for p in probes if p["host"] == trial.host and p.get("verdict")}
    return any(verdicts.get(stack(volume)) == "suspect" for volume in trial.setup.get("storage", {}).values())


def patches_needed(configuration: Configuration) -> list[str]:
    """The series changes nothing until one of its settings is used. Of anybody's own patches that is not known."""
    needed = [name for name, value in configuration.settings.items() if needs_patch(name, value)]
    engine = configuration.setup.get("engine", {})
    own_patches = engine.get("patches") and engine.get("name") != "patched"
    needed += ["one of its settings"] * configuration.hides_a_patch
    return [*needed, *([f"engine {engine.get('name')}"] if own_patches else [])]


def unacceptable(configuration: Configuration, baseline: Configuration, goal: Goal) -> Iterator[Objection]:
    for risk in risks_of(configuration, baseline):
        if risk not in goal.accept_risks:
            yield Objection(f"{RISKS[risk]} (risk: {risk})")
    if goal.stock_only and (needed := patches_needed(configuration)):
        yield Objection(f"it needs a patched engine, for {', '.join(needed)}")


def on_stock(condition: Condition) -> Condition:
    """Without the configurations that need a patch, but for the baseline, and without a word of any patched setting."""

    def stock(values: Mapping[str, V]) -> dict[str, V]:
        return {key: value for key, value in values.items() if name_of(key) not in PATCHED_DEFAULTS}

    def stripped(own: Configuration) -> Configuration:
        trials = [
            replace(t, factors=stock(t.factors), setup=t.setup | {"settings": stock(t.setup.get("settings", {}))})
            for t in own.trials
        ]
        is_needed = any(needs_patch(name, value) for name, value in own.settings.items())
        return Configuration(own.number, stock(own.choices), trials, is_needed)

    baseline, *others = condition.configurations
    kept = [baseline, *(each for each in others if not patches_needed(each))]
    return replace(condition, configurations=list(map(stripped, kept)))
