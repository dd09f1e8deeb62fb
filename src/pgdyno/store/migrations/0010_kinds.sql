ALTER TABLE experiments ADD COLUMN kind TEXT NOT NULL DEFAULT 'import';

UPDATE experiments SET kind = CASE
    WHEN id IN (SELECT experiment_id FROM imports WHERE kind = 'observation') THEN 'observation'
    WHEN inventory IS NULL THEN 'import'
    WHEN id IN (SELECT experiment_id FROM plans WHERE json_extract(plan, '$.tuning') IS NOT NULL) THEN 'tune'
    WHEN id IN (SELECT experiment_id FROM plans WHERE json_extract(plan, '$.budget_s') IS NOT NULL) THEN 'auto'
    ELSE 'grid'
END;
