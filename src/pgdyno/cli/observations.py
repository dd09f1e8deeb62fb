"""How an observation is printed, and two side by side."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from pgdyno.cli.output import print_table, say
from pgdyno.model.words import duration, size

if TYPE_CHECKING:
    from pgdyno.views.history import HistoryDocument
    from pgdyno.views.observations import BeforeAndAfter, Shift

MOST_SHOWN = 5


def print_observation(history: HistoryDocument) -> None:
    seen, advice = history["observation"], history["advice"]
    server, began = seen["server"], time.strftime("%Y-%m-%d %H:%M", time.localtime(seen["began"]))
    role = "standby" if server["standby"] else "primary"
    say(
        f"{history['name']}: {duration(seen['seconds'])} of {server['address']} from {began}, a {role} on "
        f"{server['version_text']}.\n"
    )
    print_table(["figure", "observed"], [(each["title"], each["in_words"]) for each in seen["figures"]])
    if waits := list(seen["waits"].items())[:MOST_SHOWN]:
        say(f"\nSessions at work were in: {', '.join(f'{wait} {share:.0f}%' for wait, share in waits)}.")
    if statements := seen["statements"][:MOST_SHOWN]:
        say()
        rows = [
            (
                f"{each['share_pct']:.0f}%",
                f"{each['calls']:,.0f}",
                f"{each['total_ms'] / max(1, each['calls']):,.3f}",
                size(each["temp_bytes"]),
                each["text"][:100],
            )
            for each in statements
        ]
        print_table(["time", "calls", "ms each", "temporary", "statement"], rows)
    say("\nFindings, heaviest first:" if history["findings"] else "\nThere are no findings.")
    for number, finding in enumerate(history["findings"], 1):
        say(f"  {number}. {finding['summary']}")
        for step in finding.get("arithmetic", []):
            say(f"       {step}")
    say(f"\n{advice['summary']}")
    for note in advice["notes"]:
        say(f"  {note}")
    say(f"To test at this rate and size: pgdyno history {history['id']} --matrix > test.yml, then pgdyno run test.yml")
    say(f"For a whole configuration: pgdyno configure --like {history['id']}")


def print_before_and_after(document: BeforeAndAfter) -> None:
    def row(shift: Shift) -> list[object]:
        change = None if shift["change_pct"] is None else f"{shift['change_pct']:+.0f}%"
        return [shift["title"][:100], shift["first"], shift["second"], change]

    names = [document["first"]["name"], document["second"]["name"]]
    if document["differences"]:
        print_table(
            ["setting", *names],
            [
                (each["key"].removeprefix("settings."), each["first"], each["second"])
                for each in document["differences"]
            ],
        )
    for title, shifts in (
        ("figure", document["figures"]),
        ("wait", document["waits"]),
        ("one call of", document["statements"][:MOST_SHOWN]),
    ):
        if shifts:
            say()
            print_table([title, *names, "change"], map(row, shifts))
    say()
    for word, findings in (("Gone", document["findings_gone"]), ("New", document["findings_new"])):
        for finding in findings:
            say(f"{word}: {finding}")
    say(" ".join(document["notes"]))
    say(document["summary"])
