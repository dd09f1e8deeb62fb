"""What the server was doing in one of a trial's worst seconds, by the waits that were seen then."""

from pgdyno.explaining.vocabulary import wait_in_words
from pgdyno.model.setups import BACKGROUND, WAIT

LEAST_AT_WORK, LEAST_EXCESS, LEAST_BUSY = 0.2, 0.25, 0.3


def doing(then: dict[str, float], usually: dict[str, float]) -> str | None:
    """Each has the mean number of processes in each column. None if no waits were collected."""
    clients = {name: count for name, count in then.items() if name.startswith(WAIT)}
    if not clients:
        return None
    at_work, usually_at_work = (sum(counts.get(name, 0) for name in clients) for counts in (clients, usually))
    top = max(clients, key=lambda name: clients[name] - usually.get(name, 0))
    if at_work < LEAST_AT_WORK or clients[top] - usually.get(top, 0) < LEAST_EXCESS * max(at_work, 1):
        return "No wait stood out."
    usual = f"{usually.get(top, 0) / usually_at_work:.0%}" if usually_at_work else "none"
    said = (
        f"{clients[top] / at_work:.0%} of the clients' time went on {wait_in_words(top.removeprefix(WAIT))}, against "
        f"{usual} as a rule."
    )
    others = [
        name
        for name, count in then.items()
        if name.startswith(BACKGROUND) and count - usually.get(name, 0) >= LEAST_BUSY
    ]
    meanwhile = [name.removeprefix(BACKGROUND).replace(" in CPU", " on the CPU") for name in others]
    return f"{said} Also unusually busy: {'; '.join(meanwhile)}." if others else said
