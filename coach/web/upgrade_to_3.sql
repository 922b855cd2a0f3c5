ALTER TABLE participants ADD COLUMN released_from TEXT;
CREATE TABLE removals (participant INTEGER PRIMARY KEY);

-- A study file that named no coach had `plan` with an acceptance of 0.9, which its design recorded.
ALTER TABLE tasks ADD COLUMN strategy TEXT;
ALTER TABLE tasks ADD COLUMN accept REAL;
ALTER TABLE tasks ADD COLUMN delta REAL;
UPDATE tasks SET (strategy, accept, delta) = (
    SELECT
        json_extract(design, printf('$."strategy of task %d"', block + 1)),
        json_extract(design, printf('$."accept of task %d"', block + 1)),
        json_extract(design, printf('$."delta of task %d"', block + 1))
    FROM study
) WHERE model IS NOT NULL;
