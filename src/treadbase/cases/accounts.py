"""Users of a shared server, their passwords and their sessions."""

import hashlib
import secrets
import sqlite3
import threading
import time
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path

from treadbase.cases.kept_search import sha256
from treadbase.cases.names import name_words, same_person, tidy
from treadbase.errors import BusyError, ForbiddenError, LoginError, NotFoundError, UsageError
from treadbase.system.database import Database, now
from treadbase.system.files import write_atomically
from treadbase.system.records import Record

SHORTEST_PASSWORD, LONGEST_NAME = 12, 60
SESSION_SECONDS = 12 * 3600
KEY_SESSION_SECONDS = 30 * 24 * 3600
MOST_FAILURES, LOCKOUT_SECONDS = 5, 15 * 60
# scrypt's N, r and p. Each guess costs 32 MB and a fraction of a second.
SCRYPT_COST = (2**15, 8, 3)
SCRYPT_MEMORY_BYTES = 128 << 20
# Under these names the log shows a holder of TREADBASE_SECRET, and an upgrade.
SCRIPT, RESERVED_NAMES = "Script", ("Script", "Treadbase")

MIGRATIONS = [
    """
    CREATE TABLE users (
        name TEXT PRIMARY KEY,
        role TEXT NOT NULL,
        added TEXT NOT NULL,
        password TEXT NOT NULL
    );
    CREATE TABLE sessions (
        token_sha256 TEXT PRIMARY KEY,
        name TEXT REFERENCES users ON DELETE CASCADE,
        expires REAL NOT NULL
    );
    CREATE TABLE failures (name_sha256 TEXT NOT NULL, at REAL NOT NULL)
    """
]


class Role(StrEnum):
    """Each may do all that those before it may."""

    EXAMINER = "examiner"
    REVIEWER = "reviewer"
    ADMINISTRATOR = "administrator"


class Person(Record):
    """Who is acting. With no users there is one person, who has every right and types a name."""

    name: str
    role: Role

    def may_act_as(self, role: Role) -> bool:
        ladder = list(Role)
        return ladder.index(self.role) >= ladder.index(role)

    def require(self, role: Role, to: str) -> None:
        if not self.may_act_as(role):
            raise ForbiddenError(f"you need the role of {role} to {to}")


class User(Person):
    added: str


SOLE_USER = Person(name="", role=Role.ADMINISTRATOR)


class Accounts:
    """Only hashes of passwords and of session tokens are stored."""

    # The witness says that there have been users, so that losing them does not open the server.
    FILE, WITNESS = "accounts.sqlite", "accounts.witness"

    def __init__(self, library: Path) -> None:
        self._witness = library / self.WITNESS
        is_new = not self._witness.exists()
        self.db = Database(library / self.FILE, MIGRATIONS, create=is_new, private=True)
        self._leave_witness()
        # One at a time, so that parallel guesses cannot outrun the count of failures.
        self._verifying = threading.Lock()

    def users(self) -> list[User]:
        return [User(**row) for row in self.db.rows("SELECT * FROM users ORDER BY plain(name)")]

    def has_users(self) -> bool:
        return bool(self.db.rows("SELECT 1 FROM users LIMIT 1"))

    def add(self, name: str, role: Role, password: str) -> Person:
        name, stored = tidy(name), _new_hash(password)
        if (
            not name_words(name)
            or len(name) > LONGEST_NAME
            or ":" in name
            or not name.isprintable()
        ):
            raise UsageError(f"a name is up to {LONGEST_NAME} characters, with no colon")
        with self.db.writing() as db:
            if _find(db, name) or any(same_person(name, taken) for taken in RESERVED_NAMES):
                raise UsageError(f"{name}: that name is taken")
            db.execute("INSERT INTO users VALUES (?, ?, ?, ?)", (name, role, now(), stored))
            db.execute("DELETE FROM sessions WHERE name IS NULL")
        self._leave_witness()
        return Person(name=name, role=role)

    def remove(self, name: str, *, keep_an_administrator: bool = False) -> None:
        """Their sessions end, and their name stays in the logs."""
        with self._changing(name) as (db, name):
            db.execute("DELETE FROM users WHERE name = ?", [name])
            if keep_an_administrator:
                _require_an_administrator(db)

    def set_role(self, name: str, role: Role, *, keep_an_administrator: bool = False) -> None:
        with self._changing(name) as (db, name):
            db.execute("UPDATE users SET role = ? WHERE name = ?", (role, name))
            if keep_an_administrator:
                _require_an_administrator(db)

    def set_password(self, name: str, password: str) -> None:
        """It also ends their sessions, and lifts a lock-out."""
        stored = _new_hash(password)
        with self._changing(name) as (db, name):
            db.execute("UPDATE users SET password = ? WHERE name = ?", (stored, name))
            db.execute("DELETE FROM sessions WHERE name = ?", [name])
            db.execute("DELETE FROM failures WHERE name_sha256 = ?", [_failure_key(name)])

    def verify(self, name: str, password: str) -> Person:
        """The user with this password. An unknown name fails in the same way and the same time."""
        with self._verifying:
            with self.db.reading() as db:
                user = _find(db, name)
            key, since = _failure_key(user["name"] if user else name), time.time() - LOCKOUT_SECONDS
            recent = "SELECT 1 FROM failures WHERE name_sha256 = ? AND at > ?"
            failures = len(self.db.rows(recent, key, since))
            if failures >= MOST_FAILURES:
                raise BusyError(f"too many attempts; wait {LOCKOUT_SECONDS // 60} minutes")

            stored = user["password"] if user else _hash("", secrets.token_hex(16), SCRYPT_COST)
            if user and _matches(password, stored):
                if failures:
                    with self.db.writing() as db:
                        db.execute("DELETE FROM failures WHERE name_sha256 = ?", [key])
                return Person(**user)
            with self.db.writing() as db:
                db.execute("DELETE FROM failures WHERE at <= ?", [since])
                db.execute("INSERT INTO failures VALUES (?, ?)", (key, time.time()))
            raise LoginError("the name or the password is wrong")

    def open_session(self, person: Person) -> tuple[str, int]:
        """A new token, and the seconds that it lasts."""
        token = secrets.token_urlsafe(32)
        seconds = SESSION_SECONDS if person.name else KEY_SESSION_SECONDS
        with self.db.writing() as db:
            db.execute("DELETE FROM sessions WHERE expires <= ?", [time.time()])
            row = sha256(token), person.name or None, time.time() + seconds
            db.execute("INSERT INTO sessions VALUES (?, ?, ?)", row)
        return token, seconds

    def session(self, token: str) -> Person | None:
        """Whose it is, with their present role."""
        query = """
            SELECT name, role FROM sessions LEFT JOIN users USING (name)
            WHERE token_sha256 = ? AND expires > ?
        """
        for row in self.db.rows(query, sha256(token), time.time()):
            return SOLE_USER if row["name"] is None else Person(**row)
        return None

    def close_session(self, token: str) -> None:
        with self.db.writing() as db:
            db.execute("DELETE FROM sessions WHERE token_sha256 = ?", [sha256(token)])

    def _leave_witness(self) -> None:
        if not (self._witness.exists() or self.db.read_only) and self.has_users():
            write_atomically(self._witness, b"", durable=True, private=True)

    @contextmanager
    def _changing(self, name: str) -> Iterator[tuple[sqlite3.Connection, str]]:
        """A transaction, and the user's name as it is stored."""
        with self.db.writing() as db:
            if not (user := _find(db, name)):
                raise NotFoundError(f"{name}: no such user; `treadbase users list` shows them")
            yield db, user["name"]


def _find(db: sqlite3.Connection, name: str) -> sqlite3.Row | None:
    users = db.execute("SELECT * FROM users").fetchall()
    return next((user for user in users if same_person(user["name"], name)), None)


def _require_an_administrator(db: sqlite3.Connection) -> None:
    if not db.execute("SELECT 1 FROM users WHERE role = ?", [Role.ADMINISTRATOR]).fetchone():
        raise UsageError("that would leave no administrator; give someone else that role first")


def _failure_key(name: str) -> str:
    """Hashed, since people type their password into the name's box."""
    return sha256("".join(sorted(name_words(name))))


def _new_hash(password: str) -> str:
    if len(password) < SHORTEST_PASSWORD:
        raise UsageError(f"a password needs {SHORTEST_PASSWORD} characters or more")
    return _hash(password, secrets.token_hex(16), SCRYPT_COST)


def _matches(password: str, stored: str) -> bool:
    _, n, r, p, salt, _ = stored.split("$")
    return secrets.compare_digest(_hash(password, salt, (int(n), int(r), int(p))), stored)


def _hash(password: str, salt: str, cost: tuple[int, int, int]) -> str:
    n, r, p = cost
    typed = unicodedata.normalize("NFKC", password).encode(errors="replace")
    digest = hashlib.scrypt(typed, salt=salt.encode(), n=n, r=r, p=p, maxmem=SCRYPT_MEMORY_BYTES)
    return f"scrypt${n}${r}${p}${salt}${digest.hex()}"
