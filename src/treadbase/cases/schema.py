"""The casework database's tables."""

MIGRATIONS = [
    """
    CREATE TABLE cases (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        number TEXT NOT NULL UNIQUE,
        title TEXT NOT NULL,
        notes TEXT NOT NULL,
        opened TEXT NOT NULL,
        purged TEXT
    );
    CREATE TABLE marks (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        case_id INTEGER NOT NULL REFERENCES cases,
        name TEXT NOT NULL,
        role TEXT NOT NULL,
        sha256 TEXT NOT NULL,
        recipe TEXT NOT NULL
    );
    CREATE TABLE originals (
        mark_id INTEGER PRIMARY KEY REFERENCES marks ON DELETE CASCADE,
        content BLOB NOT NULL
    );
    CREATE TABLE standing (
        mark_id INTEGER PRIMARY KEY REFERENCES marks ON DELETE CASCADE,
        recipe TEXT NOT NULL,
        content BLOB NOT NULL
    );
    CREATE TABLE searches (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        case_id INTEGER NOT NULL REFERENCES cases,
        examiner TEXT NOT NULL,
        record TEXT NOT NULL
    );
    CREATE TABLE pictures (
        search_id INTEGER NOT NULL REFERENCES searches ON DELETE CASCADE,
        name TEXT NOT NULL,
        content BLOB NOT NULL,
        PRIMARY KEY (search_id, name)
    );
    CREATE TABLE decisions (
        search_id INTEGER NOT NULL REFERENCES searches ON DELETE CASCADE,
        rank INTEGER NOT NULL,
        decision TEXT NOT NULL,
        note TEXT NOT NULL,
        nudge TEXT NOT NULL,
        examiner TEXT NOT NULL,
        PRIMARY KEY (search_id, rank)
    );
    CREATE TABLE reports (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        case_id INTEGER NOT NULL REFERENCES cases,
        examiner TEXT NOT NULL,
        issued TEXT NOT NULL,
        sha256 TEXT NOT NULL,
        page TEXT NOT NULL
    );
    CREATE TABLE log (
        id INTEGER PRIMARY KEY,
        case_id INTEGER NOT NULL REFERENCES cases,
        at TEXT NOT NULL,
        examiner TEXT NOT NULL,
        action TEXT NOT NULL,
        details TEXT,
        digest TEXT NOT NULL,
        hash TEXT NOT NULL
    );
    CREATE INDEX log_by_case ON log (case_id)
    """
]
