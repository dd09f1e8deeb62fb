"""A write load whose every acknowledged commit can be checked afterwards."""

from engine_cluster import Cluster, wait_for

CLIENTS = 4

# Entries vary in size, so that commits end at every offset in a WAL page and some span pages.
_SCHEMA = """
CREATE TABLE account (id int PRIMARY KEY, balance int8 NOT NULL DEFAULT 0, pad char(200) DEFAULT '');
INSERT INTO account SELECT generate_series(1, 20000);
CREATE TABLE entry (client int, n int, account int, amount int, memo text, PRIMARY KEY (client, n));
CREATE FUNCTION post(who int) RETURNS int LANGUAGE sql AS $$
    SELECT pg_logical_emit_message(true, '', repeat('x', (random() ^ 12 * 20000)::int));
    WITH new AS (
        INSERT INTO entry
        SELECT who, coalesce(max(n), 0) + 1, random(1, 20000), random(1, 99), repeat('m', random(0, 99))
        FROM entry WHERE client = who RETURNING *)
    UPDATE account SET balance = balance + amount FROM new WHERE id = account RETURNING n
$$;
"""
_WRONG_BALANCES = """
SELECT count(*) FROM account
LEFT JOIN (SELECT account AS id, sum(amount) FROM entry GROUP BY 1) AS posted USING (id)
WHERE balance <> coalesce(sum, 0)
"""


class Ledger:
    def __init__(self, cluster: Cluster) -> None:
        cluster.sql(_SCHEMA)
        self._outputs = [cluster.home / f"acknowledged-{client}" for client in range(CLIENTS)]
        self._sessions = []
        self.acknowledged = [0] * CLIENTS

    def start_load(self, cluster: Cluster, checkpoint_every_s: float | None = None) -> None:
        """Returns once every client has committed. The load lasts as long as the server."""
        scripts = {output: f"SELECT post({client}) \\watch 0" for client, output in enumerate(self._outputs)}
        if checkpoint_every_s:
            scripts[cluster.home / "checkpoints"] = f"CHECKPOINT \\watch {checkpoint_every_s}"
        self._sessions = [cluster.sql_in_background(sql, output) for output, sql in scripts.items()]
        wait_for(lambda: all(output.stat().st_size for output in self._outputs), "the first commits")

    def collect(self) -> None:
        """After the server has gone, notes the last entry that each client was told is committed."""
        for session in self._sessions:
            session.wait(60)
        self.acknowledged = [int(output.read_text().split()[-1]) for output in self._outputs]

    def verify_entries(self, cluster: Cluster) -> None:
        rows = cluster.sql("SELECT count(*), max(n) FROM entry GROUP BY client ORDER BY client").split()
        for row, acknowledged in zip(rows, self.acknowledged, strict=True):
            count, last = map(int, row.split("|"))
            assert count == last, "an entry is missing"
            assert last >= acknowledged, "an acknowledged commit is lost"
            assert last <= acknowledged + 1, "there are entries that nobody made"

    def verify(self, cluster: Cluster) -> None:
        self.verify_entries(cluster)
        assert cluster.sql(_WRONG_BALANCES) == "0"
        cluster.check_integrity("--schema=public")
