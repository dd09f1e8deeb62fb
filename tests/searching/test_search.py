"""The search for indexes, statistics and plans, on real servers."""

import json

import pytest

from pgdyno_agent.searching import tables
from pgdyno_agent.searching.candidates import indexes_for, statistics_for
from pgdyno_agent.searching.uses import Reader
from shop import SECRET

TICKETS = """
CREATE TABLE "Tickets" AS
SELECT n AS id, n % 5000 AS "Owner", (ARRAY['open', 'done'])[1 + (n % 50 > 0)::int]::varchar(9) AS state,
    'a' || n || '@example.org' AS email, jsonb_build_object('k', n) AS doc, ARRAY[n] AS tags, n % 100 AS city,
    n % 100 / 2 AS region, timestamp '2020-01-01' + n * interval '1 min' AS at, repeat('x', 200) AS body,
    nullif(n % 2, 0) AS closed
FROM generate_series(1, 30000) n;
ALTER TABLE "Tickets" ADD PRIMARY KEY (id);
CREATE TABLE notes (ticket int, line int) PARTITION BY RANGE (line);
CREATE TABLE notes_0 PARTITION OF notes FOR VALUES FROM (0) TO (5);
CREATE TABLE notes_5 PARTITION OF notes FOR VALUES FROM (5) TO (10);
INSERT INTO notes SELECT n / 10, n % 10 FROM generate_series(1, 50000) n;
ANALYZE;
"""
POINTED_TO = {
    """id FROM "Tickets" WHERE "Owner" = 7 AND at > '2020-01-02'""": [
        '("Owner", at)',
        '("Owner", at) INCLUDE (id)',
        "USING brin (at)",
    ],
    """id FROM "Tickets" t WHERE state = 'open' ORDER BY at DESC LIMIT 5""": [
        "(state, at DESC)",
        "(at DESC) WHERE ((state)::text = 'open'::text)",
    ],
    """id FROM "Tickets" WHERE closed IS NULL AND city = 5""": ["(city) WHERE (closed IS NULL)"],
    """id FROM "Tickets" WHERE lower(email) = 'a.b'""": ["((lower(email)))"],
    """id FROM "Tickets" WHERE doc ->> 'k' = '5' OR "Owner" = 3""": ["((doc ->> 'k'::text))", '("Owner")'],
    """id FROM "Tickets" WHERE doc @> '{"k": 5}' AND tags && '{5}'""": [
        "USING gin (doc jsonb_path_ops)",
        "USING gin (tags)",
    ],
    """id FROM "Tickets" WHERE email LIKE 'a77%' OR email ILIKE '%777%'""": [
        "(email text_pattern_ops)",
        "USING gin (email gin_trgm_ops)",
    ],
    """line FROM "Tickets" JOIN notes ON ticket = id WHERE "Owner" = 7""": ["(ticket)", "(ticket) INCLUDE (line)"],
}


def test_candidates_come_from_real_plans_and_all_can_be_built(server):
    server.sql(TICKETS)
    known = {
        name: own
        for each in json.loads(server.sql(tables.TABLES))
        for own in [tables.Table(**each)]
        for name in own.relations
    }

    def uses(query):
        plan = json.loads(server.sql(f"EXPLAIN (FORMAT JSON, VERBOSE, ANALYZE) SELECT {query}"))[0]["Plan"]
        return Reader(plan, known).uses()

    def candidates(query):
        return [
            each for use in uses(query) for each in indexes_for(use, {term.predicate for term in use.terms} - {None})
        ]

    for query, wanted in POINTED_TO.items():
        assert set(wanted) <= {each.definition for each in candidates(query)}, query
        server.sql(f"BEGIN; {' '.join(each.sql for each in candidates(query))} ROLLBACK")
    # Neither a person nor a wide column gets into a B-tree's definition, and the primary key is there already.
    query = """body FROM "Tickets" WHERE email = 'a7@example.org' AND body = 'x' AND id > 5"""
    assert {each.definition for each in candidates(query)} == {"(email)", "USING brin (id)"}
    (use,) = uses("""id FROM "Tickets" WHERE city = 8 AND region = 4""")
    assert [each.keys for each in statistics_for(use)] == [("city", "region")]


def test_a_suite_gets_what_earns_its_place_within_the_budget(lab):
    (lab.folder / "q").mkdir()
    lab.write("q/owner.sql", 'SELECT id FROM "Tickets" WHERE "Owner" = 7')
    lab.write("q/email.sql", """SELECT id FROM "Tickets" WHERE lower(email) = 'a7@example.org'""")
    lab.write("q/key.sql", 'SELECT body FROM "Tickets" WHERE id = 7')
    workload = {"files": "q", "setup": f'{TICKETS} CREATE INDEX idle ON "Tickets" (region)', "duration": "1s"}
    found = lab.json("tune", lab.matrix(engine="system", workload=workload, repeats=3, tune={"index_budget": "1MB"}))
    (index,) = (each for each in found["tuning"]["changes"] if each["size_bytes"])
    assert 'ON public."Tickets" ("Owner")' in index["title"]  # A covering one is about as good.
    assert (index["gain_pct"] > 30, index["usual_write_us"] > 0, list(index["statements"])) == (True, True, ["owner"])
    assert list(found["tuning"]["unused_indexes"]) == ["idle"]
    assert {trial["factors"]["variant"] for trial in found["trials"] if trial["stage"] != "search"} >= {
        "baseline",
        "tuned",
        "pgtune",
    }
    assert all(each["results_checked"] for each in lab.json("statements", "test")["comparisons"])
    assert lab.leftovers() == []


@pytest.mark.ansible
def test_a_replayed_log_with_parameters_gets_an_index_and_none_of_its_values_is_kept(lab, shop):
    script = f"\\set n random(1, 20000)\nSELECT id FROM orders WHERE total = :n AND '{SECRET}' IS NOT NULL;"
    with shop.logging("lookups", log_statement="all", log_line_prefix="%m [%p] %q%u@%d ") as log:
        shop.run("pgbench", "-n", "-Uapp", "-t200", "-Mprepared", "--file=-", "shop", input=script)
    database = {"dump": str(shop.dump("shop.dump", "-Fc")), "globals": str(shop.globals)}
    keys = {"engine": "system", "database": database, "settings": {"max_wal_size": "32MB", "min_wal_size": "32MB"}}
    workload = {"tool": "replay", "log": f"{log}.log", "speed": "max"}
    found = lab.json("tune", lab.matrix(**keys, workload=workload, repeats=2, tune={"space": ["indexes"]}))
    (change,) = found["tuning"]["changes"]
    assert "ON store.orders (total)" in change["title"]
    (lookup,) = lab.json("statements", "test")["comparisons"][0]["statements"]
    assert (lookup["plan_changed"], lookup["gain_pct"] > 50) == (True, True)
    assert [file for file in lab.home.rglob("*") if file.is_file() and SECRET.encode() in file.read_bytes()] == []


def test_an_index_that_costs_the_writes_more_than_it_saves_is_not_found(lab):
    scripts = [
        {
            "name": "load",
            "weight": 20,
            "sql": "INSERT INTO log SELECT md5(random()::text) FROM generate_series(1, 500)",
        },
        {"name": "look", "weight": 1, "sql": "SELECT FROM log WHERE key > 'fff' LIMIT 1"},
    ]
    setup = "CREATE TABLE log AS SELECT md5(n::text) AS key FROM generate_series(1, 20000) n"
    workload = {"script": scripts, "scale": 1, "setup": setup, "duration": "1s"}
    keys = {"engine": "system", "settings": {"max_wal_size": "64MB", "min_wal_size": "64MB"}}
    found = lab.json("tune", lab.matrix(**keys, workload=workload, repeats=2, tune={"space": ["indexes"]}))
    assert (found["tuning"]["changes"], "1 for indexes" in found["tuning"]["remarks"][0]) == ([], True)
