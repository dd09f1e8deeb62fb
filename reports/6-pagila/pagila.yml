name: pagila
description: >-
  A film rental shop on the Pagila sample database. Most transactions are short lookups, some rent a film, and one in
  a hundred is a report.
engine: stock
database: {dump: pagila.sql, name: pagila}
workload:
  # The sample has 16,044 rentals. This adds 59 earlier copies of each, two weeks apart.
  setup: |
    INSERT INTO public.rental (inventory_id, customer_id, staff_id, rental_period)
    SELECT inventory_id, (customer_id + n) % 599 + 1, staff_id,
           tsrange(lower(rental_period) - n * interval '14 days', lower(rental_period) - (n * 14 - 3) * interval '1 day')
    FROM generate_series(1, 59) n, public.rental ORDER BY n DESC;
    CREATE INDEX ON public.rental (customer_id);
    ANALYZE public.rental;
  script:
    - name: availability
      weight: 60
      sql: |
        \set film random(1, 1000)
        SELECT i.store_id, count(*) FROM inventory i
        WHERE i.film_id = :film AND NOT EXISTS (
          SELECT FROM rental r WHERE r.inventory_id = i.inventory_id AND upper_inf(r.rental_period))
        GROUP BY 1;
    - name: history
      weight: 24
      sql: |
        \set customer random(1, 599)
        SELECT f.title, r.rental_period FROM rental r JOIN inventory USING (inventory_id) JOIN film f USING (film_id)
        WHERE r.customer_id = :customer ORDER BY lower(r.rental_period) DESC LIMIT 20;
    - name: rent
      weight: 15
      sql: |
        \set customer random(1, 599)
        \set copy random(1, 4581)
        BEGIN;
        INSERT INTO rental (inventory_id, customer_id, staff_id) VALUES (:copy, :customer, 1) RETURNING rental_id \gset
        INSERT INTO payment (customer_id, staff_id, rental_id, amount, payment_date)
        VALUES (:customer, 1, :rental_id, 2.99, now());
        COMMIT;
    - name: report
      weight: 1
      sql: |
        \set first random(1, 540)
        SELECT c.name, count(DISTINCT r.customer_id), count(*)
        FROM rental r JOIN inventory USING (inventory_id) JOIN film_category USING (film_id) JOIN category c USING (category_id)
        WHERE r.customer_id BETWEEN :first AND :first + 59 GROUP BY 1 ORDER BY 3 DESC;
  clients: 4
  warmup: 2s
  duration: 12s
tune: {trials: 14, space: [memory, planner]}
paired: true
repeats: 6
