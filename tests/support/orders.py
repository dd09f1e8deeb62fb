"""An application whose sessions make rows with generated ids, and hand those ids to each other."""

import contextlib
import queue
import random
import threading
import time

import psycopg

SCHEMA = """
CREATE TABLE customers (id serial PRIMARY KEY, name text UNIQUE);
CREATE TABLE orders (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, customer int REFERENCES customers, state text);
CREATE TABLE parcels (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), "order" bigint REFERENCES orders UNIQUE);
CREATE TABLE scans (parcel uuid REFERENCES parcels, place text);
INSERT INTO customers (name) SELECT 'old ' || n FROM generate_series(1, 2000) n;
INSERT INTO orders (customer, state) SELECT n % 2000 + 1, 'done' FROM generate_series(1, 20000) n;
ANALYZE"""


@contextlib.contextmanager
def running(dsn, sessions=2, pause_s=0.002, first=""):
    """Each of its three roles gets that many sessions, whose transactions open with `first`."""
    placed, packed, is_over = queue.Queue(), queue.Queue(), threading.Event()

    def sell(one, chance):
        (customer,) = one("INSERT INTO customers (name) VALUES (%s) RETURNING id", f"new {chance.random()}")
        buyer = chance.choice([customer, chance.randint(1, 2000)])
        one("SELECT count(*) FROM orders WHERE customer = %s", buyer)
        return placed, one("INSERT INTO orders (customer, state) VALUES (%s, 'new') RETURNING id", buyer)[0]

    def pack(one, order):
        one("UPDATE orders SET state = 'packed' WHERE id = %s RETURNING customer", order)
        return packed, one('INSERT INTO parcels ("order") VALUES (%s) RETURNING id', order)[0]

    def ship(one, parcel):
        one("INSERT INTO scans VALUES (%s, 'depot') RETURNING place", parcel)
        return None, None

    def work(role, source):
        chance = random.Random()
        with contextlib.suppress(psycopg.OperationalError), psycopg.connect(dsn, autocommit=True) as connection:
            while not is_over.is_set():
                with contextlib.suppress(queue.Empty):
                    handed = source and source.get(timeout=0.05)
                    with connection.transaction():
                        connection.execute(first) if first else None
                        to, made = role(
                            lambda sql, *values: connection.execute(sql, values).fetchone(), handed or chance
                        )
                    if to:
                        to.put(made)
                time.sleep(pause_s * 2 * chance.random())

    threads = [
        threading.Thread(target=work, args=each) for each in [(sell, None), (pack, placed), (ship, packed)] * sessions
    ]
    for each in threads:
        each.start()
    try:
        yield
    finally:
        is_over.set()
        for each in threads:
            each.join()
