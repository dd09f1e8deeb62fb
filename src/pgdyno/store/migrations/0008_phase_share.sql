ALTER TABLE experiments ADD COLUMN phase_share REAL;
