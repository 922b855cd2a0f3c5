-- States, actions, intents and advice are JSON lists of the names in episode files, with null for none.
-- Times are UTC, in ISO 8601.

CREATE TABLE study (
    text TEXT NOT NULL,    -- The study file, as last served.
    design TEXT NOT NULL,  -- JSON: each task's layout and model, by built-in name or digest.
    secret TEXT NOT NULL,  -- Signs the cookies.
    seed TEXT NOT NULL
);

CREATE TABLE versions (
    id INTEGER PRIMARY KEY,
    text TEXT NOT NULL UNIQUE,  -- Each study file that has been served.
    served TEXT                 -- When first. Null for the one that came from a database of version 1.
);

CREATE TABLE tasks (
    block INTEGER PRIMARY KEY,  -- Its place in the study file, from 0.
    layout TEXT NOT NULL,
    cost REAL NOT NULL,
    model BLOB,                 -- A model file. This and the rest are the coach of a trial, defaults filled in.
    strategy TEXT,
    accept REAL,                -- Or the word infer.
    delta REAL                  -- Null is the task's default, in a study that began before version 3.
);

CREATE TABLE participants (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- Never given again, even after a removal.
    browser TEXT NOT NULL,  -- The random token in the cookie. Empty once released.
    link_id TEXT NOT NULL,  -- Empty if the link had none.
    began TEXT NOT NULL,
    stage INTEGER NOT NULL,
    turn INTEGER NOT NULL,  -- Counts the commands accepted. Each command must name it, so none is taken twice.
    is_coached INTEGER,     -- Null until the first test trial of a trial study.
    completed TEXT,
    code TEXT,
    version INTEGER NOT NULL,  -- Of the study file whose consent they agreed to.
    last_active TEXT NOT NULL,
    receipt TEXT,           -- The page's name for its latest command, which it may send again.
    released_from TEXT,     -- The browser that the latest release shut out.
    UNIQUE (browser, link_id)
);
CREATE UNIQUE INDEX link_ids ON participants (link_id) WHERE link_id != '';

CREATE TABLE removals (participant INTEGER PRIMARY KEY);  -- So that no backup brings them back.

CREATE TABLE answers (
    participant INTEGER NOT NULL REFERENCES participants,
    question TEXT NOT NULL,
    answer TEXT NOT NULL,  -- JSON.
    version INTEGER NOT NULL,  -- Of the study file whose wording they answered.
    PRIMARY KEY (participant, question)
);

CREATE TABLE trials (
    id INTEGER PRIMARY KEY,
    participant INTEGER NOT NULL REFERENCES participants,
    block INTEGER NOT NULL,
    role TEXT NOT NULL,  -- tutorial, practice or test
    number INTEGER NOT NULL,
    seed INTEGER NOT NULL,
    is_coached INTEGER NOT NULL,
    -- Where the game stands now.
    step INTEGER NOT NULL,
    state TEXT NOT NULL,
    advice TEXT NOT NULL,
    reward REAL NOT NULL,
    interventions INTEGER NOT NULL,
    is_over INTEGER NOT NULL,
    must_confirm INTEGER NOT NULL,
    destination TEXT,
    ask_at INTEGER NOT NULL,  -- The step at which the destination is next asked for.
    lesson INTEGER NOT NULL,
    is_reviewed INTEGER NOT NULL,
    undo TEXT NOT NULL,  -- JSON: for each correction in the review, its first step and the corrections that it replaced.
    UNIQUE (participant, block, role, number)
);

CREATE TABLE steps (
    trial INTEGER NOT NULL REFERENCES trials,
    step INTEGER NOT NULL,
    state TEXT NOT NULL,    -- Before the actions.
    advice TEXT NOT NULL,
    actions TEXT NOT NULL,
    intents TEXT NOT NULL,  -- The teammates' own, and the participant's as reported during play.
    reward REAL NOT NULL,
    time TEXT NOT NULL,
    correction TEXT,        -- The participant's intent, if set in the review.
    PRIMARY KEY (trial, step)
) WITHOUT ROWID;
