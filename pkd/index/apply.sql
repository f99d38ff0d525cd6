-- A batch of files is applied by one INSERT into the view below, each argument a JSON array of rows.
-- That makes it atomic, and costs one trip to the writer's thread, which then needs no GIL.
-- `$rows(x)` stands for those rows, `$3` for a row's fourth value, and `$0..2` for its first three.

CREATE TEMP TABLE touched (id TEXT COLLATE NOCASE PRIMARY KEY) WITHOUT ROWID;
CREATE TEMP TABLE stale (n INTEGER PRIMARY KEY);

-- Full-text rows cost half of a small batch, and a tenth as much in numbers. They wait here for an INSERT
-- into `searchable`, which comes before every search and every commit.
CREATE TEMP TABLE new_words (n INTEGER PRIMARY KEY, title TEXT, body TEXT);
CREATE TEMP TABLE old_words (n INTEGER PRIMARY KEY);
CREATE TEMP VIEW searchable (now) AS SELECT 0;
CREATE TEMP TRIGGER make_searchable INSTEAD OF INSERT ON searchable BEGIN
    DELETE FROM search WHERE rowid IN old_words;
    INSERT INTO search (rowid, title, body) SELECT n, title, body FROM new_words WHERE n NOT IN old_words ORDER BY n;
    DELETE FROM old_words;
    DELETE FROM new_words;
END;

CREATE TEMP VIEW batch (
    searchable, seen, edited, replaced, unreadable,
    files, findings, entities, contents, search, names, labels, edges, events, subjects
) AS SELECT 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0;

CREATE TEMP TRIGGER apply INSTEAD OF INSERT ON batch BEGIN
    -- An unreadable file keeps its last good rows.
    INSERT INTO stale SELECT n FROM entities WHERE file IN (SELECT value FROM json_each(new.replaced));

    INSERT INTO displaced (id, digest, path, text, seen)
    SELECT id, digest, path, text, new.seen FROM entities JOIN contents USING (n)
    WHERE new.seen AND n IN stale AND location IS NULL AND file IN (SELECT value FROM json_each(new.edited));
    INSERT INTO displaced (id, seen)
    SELECT $1, new.seen FROM $rows(new.entities)
    WHERE new.seen AND NOT EXISTS (SELECT 1 FROM entities WHERE entities.id = $1);

    DELETE FROM memos WHERE key = 'judged' AND new.edited != '[]';

    INSERT OR IGNORE INTO touched
    SELECT id FROM entities WHERE n IN stale
    UNION ALL SELECT id FROM subjects WHERE n IN stale AND digest IS NOT NULL
    UNION ALL SELECT source FROM edges WHERE n IN stale AND +relation = 'blocks'
    UNION ALL SELECT target FROM edges WHERE n IN stale AND +relation = 'blocks'
    UNION ALL SELECT $1 FROM $rows(new.entities)
    UNION ALL SELECT $1 FROM $rows(new.subjects) WHERE $3 IS NOT NULL
    UNION ALL SELECT $2 FROM $rows(new.edges) WHERE $3 = 'blocks'
    UNION ALL SELECT $4 FROM $rows(new.edges) WHERE $3 = 'blocks';

    DELETE FROM entities WHERE n IN stale;
    DELETE FROM contents WHERE n IN stale;
    INSERT INTO old_words SELECT n FROM stale;
    DELETE FROM names WHERE n IN stale;
    DELETE FROM labels WHERE n IN stale;
    DELETE FROM edges WHERE n IN stale;
    DELETE FROM events WHERE n IN stale;
    DELETE FROM subjects WHERE n IN stale;
    DELETE FROM files WHERE path IN (SELECT value FROM json_each(new.replaced));
    DELETE FROM findings WHERE file IN (
        SELECT value FROM json_each(new.replaced) UNION ALL SELECT value FROM json_each(new.unreadable)
    );

    INSERT OR REPLACE INTO files SELECT $0..2 FROM $rows(new.files);
    INSERT INTO findings SELECT $0..6 FROM $rows(new.findings);
    INSERT INTO entities SELECT $0..22, 0, 0, 0 FROM $rows(new.entities);
    INSERT INTO contents SELECT $0..2 FROM $rows(new.contents);
    INSERT INTO new_words SELECT $0..2 FROM $rows(new.search);
    INSERT OR IGNORE INTO names SELECT $0..2 FROM $rows(new.names);
    INSERT OR IGNORE INTO labels SELECT $0..1 FROM $rows(new.labels);
    INSERT INTO edges SELECT $0..8 FROM $rows(new.edges);
    INSERT INTO events SELECT $0..7 FROM $rows(new.events);
    INSERT OR IGNORE INTO subjects SELECT $0..6 FROM $rows(new.subjects);

    -- A plain file wins over a cold copy. Of plain files, the first by path wins; of cold copies, the one
    -- that the last seal names, else the later.
    UPDATE entities SET shadowed = n IS NOT (
        SELECT n FROM entities copy WHERE copy.id = entities.id
        ORDER BY
            location IS NOT NULL,
            CASE WHEN location IS NULL THEN replace(path, '/', char(1)) END,
            EXISTS (
                SELECT 1 FROM subjects seal WHERE seal.id = copy.id AND seal.digest = copy.digest
                AND NOT EXISTS (SELECT 1 FROM subjects later WHERE later.id = seal.id AND instr(later.follows, seal.log))
            ) DESC,
            changed DESC,
            location DESC
        LIMIT 1
    )
    WHERE id IN touched
    AND (shadowed OR EXISTS (SELECT 1 FROM entities copy WHERE copy.id = entities.id AND copy.n != entities.n));

    -- Entities made in one second keep the order in which they were made.
    UPDATE entities SET born = coalesce((
        SELECT min(timestamp) FROM subjects JOIN events USING (n)
        WHERE subjects.id = entities.id AND digest IS NOT NULL AND replaces IS NULL
        AND substr(timestamp, 1, 19) = substr(entities.created, 1, 19)
    ), created, '')
    WHERE id IN touched AND kind != 'LogEntry'
    AND (born != created OR EXISTS (SELECT 1 FROM subjects WHERE subjects.id = entities.id));

    -- The ready queue's two counts. Dated Bindings are left to the query, which knows the time.
    INSERT OR IGNORE INTO touched
    SELECT target FROM edges WHERE source IN touched AND relation = 'blocks'
    UNION ALL SELECT source FROM edges WHERE target IN touched AND relation = 'blocks';
    UPDATE entities SET
        blockers = (
            SELECT count(DISTINCT source) FROM edges CROSS JOIN entities other ON other.id = source
            WHERE target = entities.id AND relation = 'blocks' AND other.open AND NOT other.shadowed
            AND valid_from IS NULL AND valid_until IS NULL AND edges.n NOT IN (SELECT n FROM entities WHERE shadowed)
        ),
        unblocks = (
            SELECT count(DISTINCT target) FROM edges CROSS JOIN entities other ON other.id = target
            WHERE source = entities.id AND relation = 'blocks' AND other.open AND NOT other.shadowed
            AND valid_until IS NULL
        )
    WHERE id IN touched AND +priority IS NOT NULL AND (
        blockers OR unblocks
        OR EXISTS (SELECT 1 FROM edges WHERE source = entities.id AND relation = 'blocks')
        OR EXISTS (SELECT 1 FROM edges WHERE target = entities.id AND relation = 'blocks')
    );

    INSERT INTO searchable SELECT 1 WHERE new.searchable;
    DELETE FROM touched;
    DELETE FROM stale;
END;
