-- All of this is derived from the files. Any change here, or a new version, makes pkd rebuild existing indexes.

CREATE TABLE files (path TEXT PRIMARY KEY, stamp TEXT NOT NULL, revision TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE findings (code TEXT, severity TEXT, path TEXT, line INTEGER, message TEXT, id TEXT, file TEXT);
CREATE INDEX findings_by_file ON findings (file);
CREATE INDEX findings_by_code ON findings (code);

-- One row for each copy of an entity, hot or cold. Of the copies of one id, all but one are shadowed; of a deleted
-- entity's cold copies, all.
CREATE TABLE entities (
    n INTEGER PRIMARY KEY,  -- its high bits are its group: see records.py
    id TEXT NOT NULL COLLATE NOCASE,
    kind TEXT NOT NULL,
    discriminator TEXT,
    title TEXT,
    state TEXT COLLATE NOCASE,
    created TEXT,
    updated TEXT,
    path TEXT NOT NULL,
    location TEXT,          -- pack::member, for a cold copy
    warm_from TEXT,
    api_version TEXT,
    contract TEXT NOT NULL,
    digest TEXT NOT NULL,
    revision TEXT NOT NULL,
    open INTEGER NOT NULL,  -- has a lifecycle and is not at its end
    born TEXT NOT NULL,     -- created, sharpened to the microsecond by the first seal
    changed TEXT,
    owner TEXT COLLATE NOCASE,
    priority INTEGER,       -- its rank, set only in its lifecycle's first state
    tampered INTEGER NOT NULL,  -- a log entry that does not match its own seal
    size INTEGER NOT NULL,  -- bytes
    file TEXT NOT NULL,
    type TEXT COLLATE NOCASE,  -- this and the next three are fields of its spec, as written
    urgency TEXT COLLATE NOCASE,  -- its priority
    due TEXT,
    defer_until TEXT,
    shadowed INTEGER NOT NULL DEFAULT 0,
    blockers INTEGER NOT NULL DEFAULT 0,
    unblocks INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX entities_by_id ON entities (id);
CREATE INDEX entities_by_file ON entities (file);
CREATE INDEX entities_by_age ON entities (born, id);
-- With all that filters ask about, so that going through a whole kind reads no row.
CREATE INDEX entities_by_kind ON entities (
    kind, born, id, shadowed, open, state, type, urgency, changed, due, warm_from, location, contract, size
);
CREATE INDEX entities_by_state ON entities (state, kind, born, id) WHERE state IS NOT NULL;
CREATE INDEX entities_by_state_alone ON entities (state, born, id, changed, shadowed) WHERE state IS NOT NULL;
CREATE INDEX entities_by_variant ON entities (kind, discriminator, born, id) WHERE discriminator IS NOT NULL;
CREATE INDEX entities_by_owner ON entities (owner, born, id) WHERE owner IS NOT NULL;
CREATE INDEX entities_by_change ON entities (changed);
CREATE INDEX entities_ready ON entities (kind, priority, unblocks DESC, born, id) WHERE priority IS NOT NULL AND blockers = 0;
CREATE INDEX entities_started ON entities (changed, state, kind, owner, id, shadowed, open, priority) WHERE open AND priority IS NULL;
CREATE INDEX entities_shadowed ON entities (n) WHERE shadowed;
CREATE INDEX entities_tampered ON entities (id) WHERE tampered;

-- How many entities there are of each sort, so that a listing's total takes no counting.
CREATE TABLE tallies (
    key TEXT PRIMARY KEY,  -- the columns below, exactly as they are spelled
    kind TEXT, contract TEXT, discriminator TEXT, state TEXT COLLATE NOCASE, open INTEGER, owner TEXT COLLATE NOCASE,
    type TEXT COLLATE NOCASE, urgency TEXT COLLATE NOCASE, shadowed INTEGER, count INTEGER
) WITHOUT ROWID;

-- A row that is put in here is added to the tallies.
CREATE VIEW tallying AS SELECT kind, contract, discriminator, state, open, owner, type, urgency, shadowed, count FROM tallies;
CREATE TRIGGER tally INSTEAD OF INSERT ON tallying BEGIN
    INSERT INTO tallies VALUES (
        json_array(
            new.kind, new.contract, new.discriminator, new.state, new.open, new.owner, new.type, new.urgency, new.shadowed
        ),
        new.kind, new.contract, new.discriminator, new.state, new.open, new.owner, new.type, new.urgency, new.shadowed,
        new.count
    ) ON CONFLICT DO UPDATE SET count = count + excluded.count;
END;
CREATE TRIGGER tally_emptied AFTER UPDATE OF count ON tallies WHEN new.count = 0 BEGIN
    DELETE FROM tallies WHERE key = new.key;
END;
CREATE TRIGGER tally_added AFTER INSERT ON entities BEGIN
    INSERT INTO tallying VALUES
    (new.kind, new.contract, new.discriminator, new.state, new.open, new.owner, new.type, new.urgency, new.shadowed, 1);
END;
CREATE TRIGGER tally_removed AFTER DELETE ON entities BEGIN
    INSERT INTO tallying VALUES
    (old.kind, old.contract, old.discriminator, old.state, old.open, old.owner, old.type, old.urgency, old.shadowed, -1);
END;
CREATE TRIGGER tally_shadowed AFTER UPDATE OF shadowed ON entities WHEN new.shadowed != old.shadowed BEGIN
    INSERT INTO tallying VALUES
    (old.kind, old.contract, old.discriminator, old.state, old.open, old.owner, old.type, old.urgency, old.shadowed, -1),
    (new.kind, new.contract, new.discriminator, new.state, new.open, new.owner, new.type, new.urgency, new.shadowed, 1);
END;

CREATE TABLE contents (n INTEGER PRIMARY KEY, spec TEXT NOT NULL, text TEXT NOT NULL);

-- The words of entities and comments; of entities' titles alone; and of log entries. None keeps the text: see texts.py.
-- Log entries are apart so that a new one, such as an archive run's, changes no entity's score.
CREATE VIRTUAL TABLE search USING fts5 (title, body, content = '', tokenize = 'porter unicode61 remove_diacritics 2');
CREATE VIRTUAL TABLE titles USING fts5 (title, content = '', tokenize = 'porter unicode61 remove_diacritics 2');
-- Each create looks words up in the titles, once in each segment, so their segments are merged early.
INSERT INTO titles (titles, rank) VALUES ('crisismerge', 4);
CREATE VIRTUAL TABLE search_logs USING fts5 (
    body, content = '', columnsize = 0, tokenize = 'porter unicode61 remove_diacritics 2'
);

-- What else an entity answers to: its token, its former ids, a person's name.
CREATE TABLE names (n INTEGER, name TEXT COLLATE NOCASE, is_token INTEGER, PRIMARY KEY (n, name)) WITHOUT ROWID;
CREATE INDEX names_by_name ON names (name);

CREATE TABLE labels (n INTEGER, label TEXT COLLATE NOCASE, PRIMARY KEY (n, label)) WITHOUT ROWID;
CREATE INDEX labels_by_label ON labels (label);

-- The paths that an entity's text spells, and for each pattern in its applies_to the path below which that can match.
CREATE TABLE paths (n INTEGER, is_declared INTEGER, path TEXT, PRIMARY KEY (n, is_declared, path)) WITHOUT ROWID;
CREATE INDEX paths_by_path ON paths (is_declared, path);

CREATE TABLE edges (
    n INTEGER, position INTEGER, source TEXT COLLATE NOCASE, relation TEXT, target TEXT COLLATE NOCASE,
    holder TEXT, field TEXT, valid_from TEXT, valid_until TEXT, PRIMARY KEY (n, position)
) WITHOUT ROWID;
CREATE INDEX edges_by_source ON edges (source, relation, target);
CREATE INDEX edges_by_target ON edges (target, relation, source);
CREATE INDEX edges_to_parents ON edges (target, source, valid_from, valid_until, relation) WHERE relation = 'parent';

CREATE TABLE events (
    n INTEGER PRIMARY KEY, id TEXT, timestamp TEXT, event_type TEXT, actor TEXT COLLATE NOCASE,
    subject TEXT, summary TEXT, request TEXT
);
CREATE INDEX events_by_time ON events (timestamp, id);
CREATE INDEX events_by_type ON events (event_type, timestamp, id);
CREATE INDEX events_by_actor ON events (actor, timestamp, id);
CREATE INDEX events_by_request ON events (request) WHERE request IS NOT NULL;

-- The entities that a log entry is about.
CREATE TABLE subjects (n INTEGER, id TEXT COLLATE NOCASE, PRIMARY KEY (n, id)) WITHOUT ROWID;
CREATE INDEX subjects_by_id ON subjects (id);

-- The log entries that are comments or handovers, and those that withdraw one.
CREATE TABLE comments (
    n INTEGER PRIMARY KEY, id TEXT, subject TEXT COLLATE NOCASE, timestamp TEXT, actor TEXT, is_handover INTEGER
);
CREATE INDEX comments_by_subject ON comments (subject, timestamp, id);
CREATE INDEX comments_by_time ON comments (timestamp, subject);
CREATE INDEX comments_handing_over ON comments (timestamp, id) WHERE is_handover;

CREATE TABLE withdrawals (n INTEGER PRIMARY KEY, comment TEXT COLLATE NOCASE);
CREATE INDEX withdrawals_by_comment ON withdrawals (comment);

-- That an entity reached a state, as the log entry or the entity in row `n` tells.
CREATE TABLE moves (
    n INTEGER, subject TEXT COLLATE NOCASE, state TEXT, timestamp TEXT, actor TEXT, PRIMARY KEY (n, subject)
) WITHOUT ROWID;
CREATE INDEX moves_by_time ON moves (timestamp, state, actor);

CREATE TABLE seals (
    n INTEGER, id TEXT COLLATE NOCASE, log TEXT, digest TEXT, replaces TEXT, follows TEXT, changes TEXT,
    newest INTEGER NOT NULL DEFAULT 1,  -- no seal follows it
    PRIMARY KEY (n, id)
) WITHOUT ROWID;
CREATE INDEX seals_by_id ON seals (id, log);
CREATE INDEX seals_newest ON seals (id, digest) WHERE newest;
CREATE INDEX seals_first ON seals (id) WHERE replaces IS NULL;

-- The seal of `id` in the log entry `log` is followed by the one in row `n`.
CREATE TABLE followed (n INTEGER, id TEXT COLLATE NOCASE, log TEXT, PRIMARY KEY (n, id, log)) WITHOUT ROWID;
CREATE INDEX followed_by_seal ON followed (id, log);

-- About the index itself.
CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;

-- The links that hold whatever the time is, and of those the ones that keep work waiting.
CREATE VIEW standing_links AS
SELECT source, relation, target FROM edges
WHERE valid_from IS NULL AND valid_until IS NULL AND n NOT IN (SELECT n FROM entities WHERE shadowed);

CREATE VIEW open_blocks AS
SELECT source AS blocker, target AS blocked FROM standing_links CROSS JOIN entities ON id = source
WHERE relation = 'blocks' AND open AND NOT shadowed;
