-- Times are milliseconds since 1970. Columns that hold a list or a structure hold it as JSON.

CREATE TABLE repos (
    key          TEXT PRIMARY KEY COLLATE NOCASE,
    path         TEXT NOT NULL,
    remote       TEXT,
    origin       TEXT,
    remote_head  TEXT,
    own_branch   TEXT,
    fingerprint  TEXT NOT NULL,
    held         INTEGER NOT NULL,
    onboarded_at INTEGER NOT NULL
) STRICT;

-- An id is never used twice, because the log names items by it.
CREATE TABLE work_items (
    id                  INTEGER PRIMARY KEY AUTOINCREMENT,
    level               TEXT NOT NULL,
    repo_key            TEXT NOT NULL COLLATE NOCASE,
    source              TEXT NOT NULL,
    reference           TEXT NOT NULL COLLATE NOCASE,
    title               TEXT NOT NULL,
    url                 TEXT,
    state               TEXT NOT NULL,
    previous_state      TEXT NOT NULL,
    reason              TEXT,
    listed              INTEGER NOT NULL,
    tainted_wording     TEXT,
    opened_at           INTEGER NOT NULL,
    position            INTEGER,
    dependencies        TEXT NOT NULL,
    tags                TEXT NOT NULL,
    text                TEXT,
    build               TEXT NOT NULL,
    follow_up           TEXT NOT NULL,
    claim               TEXT,
    parked_in           TEXT,
    held                INTEGER NOT NULL,
    kept                INTEGER NOT NULL,
    vouched             INTEGER NOT NULL,
    setback             TEXT,
    backoff             TEXT NOT NULL,
    attempts            INTEGER NOT NULL,
    killed_preparations INTEGER NOT NULL,
    checkout            TEXT,
    pull_requests       TEXT NOT NULL,
    cleanup_state       TEXT,
    cleanup_reason      TEXT,
    created_at          INTEGER NOT NULL,
    changed_at          INTEGER NOT NULL,
    UNIQUE (repo_key, reference, level)
) STRICT;

CREATE INDEX work_items_by_state ON work_items (state, changed_at);
CREATE INDEX work_items_on_disk ON work_items (id)
    WHERE checkout IS NOT NULL AND cleanup_state IS NOT 'done';
CREATE INDEX work_items_claimed ON work_items (id) WHERE claim IS NOT NULL;
CREATE INDEX work_items_with_open_pull ON work_items (id)
    WHERE instr(pull_requests, '"state":"open"');

CREATE TABLE sessions (
    id           TEXT PRIMARY KEY,
    item_id      INTEGER NOT NULL REFERENCES work_items (id) ON DELETE CASCADE,
    attempt      INTEGER NOT NULL,
    state        TEXT NOT NULL,
    mode         TEXT NOT NULL,
    agent        TEXT NOT NULL,
    conversation TEXT NOT NULL,
    host         TEXT NOT NULL,
    socket_dir   TEXT NOT NULL,
    wrapper      TEXT,
    process      TEXT,
    stop_reason  TEXT,
    window       TEXT,
    noticed_silence INTEGER,
    noticed_screen  TEXT,
    exit_code    INTEGER,
    signal       INTEGER,
    started_at   INTEGER NOT NULL,
    ended_at     INTEGER,
    UNIQUE (item_id, attempt)
) STRICT;

-- No item ever has two live sessions.
CREATE UNIQUE INDEX sessions_open ON sessions (item_id) WHERE ended_at IS NULL;

CREATE TABLE outbox (
    id      INTEGER PRIMARY KEY,
    level   TEXT NOT NULL,
    item_id INTEGER REFERENCES work_items (id) ON DELETE CASCADE,
    marker  TEXT NOT NULL,
    message TEXT NOT NULL,
    backoff TEXT NOT NULL
) STRICT;

CREATE TABLE anomalies (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    level        TEXT NOT NULL,
    kind         TEXT NOT NULL,
    entity_id    TEXT NOT NULL,
    detail       TEXT NOT NULL,
    acknowledged INTEGER NOT NULL,
    raised_at    INTEGER NOT NULL,
    UNIQUE (kind, entity_id, level)
) STRICT;

CREATE TABLE rescues (
    id         INTEGER PRIMARY KEY,
    item_id    INTEGER,
    name       TEXT NOT NULL UNIQUE,
    clone      TEXT NOT NULL,
    checkout   TEXT NOT NULL,
    has_ref    INTEGER NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;

-- Small facts that passes remember, such as ETags and whether dispatch is paused.
CREATE TABLE notes (
    key   TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE cards (
    id           INTEGER PRIMARY KEY,
    level        TEXT NOT NULL,
    card_id      TEXT NOT NULL,
    title        TEXT NOT NULL,
    url          TEXT NOT NULL,
    state        TEXT NOT NULL,
    reason       TEXT,
    wording      TEXT NOT NULL,
    repo_key     TEXT,
    issue_number INTEGER,
    issue_url    TEXT,
    issue_closed INTEGER NOT NULL,
    placed_in    TEXT,
    backoff      TEXT NOT NULL,
    seen_at      INTEGER NOT NULL,
    UNIQUE (card_id, level)
) STRICT;

CREATE INDEX cards_with_open_issue ON cards (level) WHERE issue_number IS NOT NULL AND NOT issue_closed;

-- One attempt at one item. Rows of other machines have a machine and no item.
CREATE TABLE cycles (
    id                INTEGER PRIMARY KEY,
    level             TEXT NOT NULL,
    item_id           INTEGER REFERENCES work_items (id) ON DELETE CASCADE,
    machine           TEXT,
    repo_key          TEXT NOT NULL,
    reference         TEXT NOT NULL,
    mode              TEXT NOT NULL,
    run_id            TEXT,
    agent             TEXT NOT NULL,
    profile           TEXT,
    profile_reason    TEXT,
    started_at        INTEGER NOT NULL,
    ended_at          INTEGER,
    outcome           TEXT,
    class             TEXT,
    cause             TEXT,
    phases            TEXT NOT NULL,
    commits           INTEGER,
    has_tests         INTEGER,
    passed_first_gate INTEGER,
    is_green          INTEGER,
    stayed_in_scope   INTEGER,
    was_reworked      INTEGER NOT NULL,
    estimate_minutes  INTEGER,
    alerts            TEXT NOT NULL
) STRICT;

CREATE INDEX cycles_by_item ON cycles (item_id);
CREATE INDEX cycles_by_start ON cycles (started_at);

CREATE TABLE calls (
    id         INTEGER PRIMARY KEY,
    cycle_id   INTEGER REFERENCES cycles (id) ON DELETE CASCADE,
    level      TEXT NOT NULL,
    item_id    INTEGER REFERENCES work_items (id) ON DELETE CASCADE,
    machine    TEXT,
    repo_key   TEXT NOT NULL,
    role       TEXT NOT NULL,
    agent      TEXT NOT NULL,
    model      TEXT,
    started_at INTEGER NOT NULL,
    ms         INTEGER NOT NULL,
    state      TEXT NOT NULL,
    result     TEXT,
    tokens     TEXT NOT NULL,
    cost_usd   REAL
) STRICT;

CREATE INDEX calls_by_cycle ON calls (cycle_id);
CREATE INDEX calls_by_item ON calls (item_id);
CREATE INDEX calls_by_start ON calls (started_at);

-- Ended live cycles, summed by the quarter of an hour in which they began, so that the readings in
-- `status` cost the same however many there are. Every zone's days begin on such a quarter.
CREATE TABLE tallies (
    quarter      INTEGER PRIMARY KEY,
    cycles       INTEGER NOT NULL,
    delivered    INTEGER NOT NULL,
    fixes        INTEGER NOT NULL,
    stories      INTEGER NOT NULL,
    failures     INTEGER NOT NULL,
    unattributed INTEGER NOT NULL,
    attempts     INTEGER NOT NULL,
    busy_ms      INTEGER NOT NULL
) STRICT;

-- Inserting here adds a cycle to its tally, or with a sign of -1 takes it away.
CREATE VIEW tally (sign, level, started_at, ended_at, mode, outcome, class, reference) AS
    SELECT 0, 0, 0, 0, 0, 0, 0, 0;

CREATE TRIGGER tally INSTEAD OF INSERT ON tally WHEN new.level = 'live' AND new.ended_at IS NOT NULL
BEGIN
    INSERT INTO tallies VALUES (
        new.started_at / 900000,
        new.sign,
        new.sign * (new.outcome IS 'delivered'),
        new.sign * (new.outcome IS 'delivered' AND new.reference LIKE 'FIX-%'),
        new.sign * (new.outcome IS 'delivered' AND new.reference LIKE 'US-%'),
        new.sign * (new.outcome IS 'failed' OR new.class IS NOT NULL),
        new.sign * (new.class IS 'unknown' OR (new.outcome IS 'failed' AND new.class IS NULL)),
        new.sign * (new.mode = 'unattended' AND new.outcome IS NOT 'idle_no_work'),
        new.sign * (new.mode = 'unattended') * max(new.ended_at - new.started_at, 0)
    ) ON CONFLICT DO UPDATE SET
        cycles = cycles + excluded.cycles, delivered = delivered + excluded.delivered,
        fixes = fixes + excluded.fixes, stories = stories + excluded.stories,
        failures = failures + excluded.failures, unattributed = unattributed + excluded.unattributed,
        attempts = attempts + excluded.attempts, busy_ms = busy_ms + excluded.busy_ms;
END;

CREATE TRIGGER cycle_added AFTER INSERT ON cycles BEGIN
    INSERT INTO tally VALUES (1, new.level, new.started_at, new.ended_at, new.mode, new.outcome, new.class, new.reference);
END;

CREATE TRIGGER cycle_changed AFTER UPDATE ON cycles BEGIN
    INSERT INTO tally VALUES
        (-1, old.level, old.started_at, old.ended_at, old.mode, old.outcome, old.class, old.reference),
        (1, new.level, new.started_at, new.ended_at, new.mode, new.outcome, new.class, new.reference);
END;

CREATE TRIGGER cycle_removed AFTER DELETE ON cycles BEGIN
    INSERT INTO tally VALUES (-1, old.level, old.started_at, old.ended_at, old.mode, old.outcome, old.class, old.reference);
END;
