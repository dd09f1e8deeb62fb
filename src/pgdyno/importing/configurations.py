"""Which configuration an experiment's runs and logs have, when several were imported one after another."""

from typing import cast

from pgdyno.importing.readers.conf import ALTERED, AUTO, SHOWN, WHOLE
from pgdyno.importing.trial_specs import RunDocument
from pgdyno.model.records import Json
from pgdyno.store.imports import Entry


def laid_over(earlier: Json | None, settings: dict[str, str], layer: str, is_alone: bool) -> Json:
    """As on a server, ALTER SYSTEM's settings have the last word, and stay when postgresql.conf is replaced."""
    file: dict[str, str] = (earlier["file"] if "file" in earlier else earlier["settings"]) if earlier else {}
    auto: dict[str, str] = earlier.get("auto", {}) if earlier else {}
    file, auto = {
        WHOLE: (settings, auto if is_alone else {}),
        AUTO: (file, settings),
        ALTERED: (file, auto | settings),
        SHOWN: (file | settings, {name: value for name, value in auto.items() if name not in settings}),
    }[layer]
    return {"settings": file | auto, "alone": is_alone, "file": file, "auto": auto, "corrects": is_alone}


def with_confs(runs: list[Entry], confs: list[Entry]) -> list[RunDocument]:
    """One that came alone after all the runs is a correction, unless the runs differ in theirs."""
    documents = [_with_conf(run, confs) for run in runs]
    if is_a_correction(runs, confs) and len({repr(each["conf"]) for each in documents}) == 1:
        return [each | {"conf": confs[-1].document["settings"]} for each in documents]
    return documents


def is_a_correction(runs: list[Entry], confs: list[Entry]) -> bool:
    return bool(runs and confs and confs[-1].id > runs[-1].id and confs[-1].document.get("corrects"))


def _with_conf(run: Entry, confs: list[Entry]) -> RunDocument:
    """A run that came without a configuration has the last before it, or else the first that came without runs."""
    earlier = [conf for conf in confs if conf.id < run.id]
    shared = [*earlier[-1:], *(conf for conf in confs if conf.document["alone"])]
    document = cast(RunDocument, run.document)
    return document | {"conf": shared[0].document["settings"]} if document["conf"] is None and shared else document
