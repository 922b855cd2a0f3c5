-- Version 1 kept only the study file as last served, so that is the wording of everybody who came before.

CREATE TABLE versions (id INTEGER PRIMARY KEY, text TEXT NOT NULL UNIQUE, served TEXT);
INSERT INTO versions SELECT 1, text, NULL FROM study;

-- AUTOINCREMENT cannot be added to a table.
CREATE TABLE upgraded (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    browser TEXT NOT NULL,
    link_id TEXT NOT NULL,
    began TEXT NOT NULL,
    stage INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    is_coached INTEGER,
    completed TEXT,
    code TEXT,
    version INTEGER NOT NULL,
    last_active TEXT NOT NULL,
    receipt TEXT,
    UNIQUE (browser, link_id)
);
INSERT INTO upgraded
SELECT *, 1, coalesce(
    completed,
    (SELECT max(time) FROM steps JOIN trials ON trial = trials.id WHERE participant = participants.id),
    began
), NULL FROM participants;
DROP TABLE participants;
ALTER TABLE upgraded RENAME TO participants;
CREATE UNIQUE INDEX link_ids ON participants (link_id) WHERE link_id != '';

ALTER TABLE answers ADD COLUMN version INTEGER NOT NULL DEFAULT 1;
ALTER TABLE trials ADD COLUMN undo TEXT NOT NULL DEFAULT '[]';
