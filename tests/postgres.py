"""A real, throwaway PostgreSQL cluster, and fresh databases on either engine."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg
import pytest

from bot.model.clock import system_clock
from bot.queue.engines import open_queue
from bot.store.database import Database
from bot.store.migrate import migrate

ENGINES = ("sqlite", "postgres")

# Commits still reach the operating system, so they survive the server's death.
_SETTINGS = ("fsync=off", "full_page_writes=off", "unix_socket_directories=", "shared_buffers=32MB")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def create_schema(url):
    with closing(Database(url)) as db:
        migrate(db)
        open_queue(db, system_clock)


def _programs():
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda p: float(p.parts[-3]))
    initdb = installed[-1] if installed else shutil.which("initdb")
    if initdb is None:
        raise RuntimeError("these tests need PostgreSQL's server: apt-get install postgresql")
    return Path(initdb).resolve().parent


def _account():
    """PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


class Cluster:
    def __init__(self):
        # Not under pytest's directory, which another account cannot enter.
        self._home = Path(tempfile.mkdtemp(prefix="lamplighter-postgres-", dir="/tmp"))
        self._password = uuid.uuid4().hex
        self._server = None
        self.port = free_port()
        (self._home / "password").write_text(self._password)
        if account := _account():
            for path in (self._home, self._home / "password"):
                os.chown(path, account["user"], account["group"])
        options = [
            "-U",
            "bot",
            "-A",
            "password",
            "--pwfile=password",
            "-E",
            "UTF8",
            "--locale=C",
            "--no-sync",
        ]
        subprocess.run(
            [_programs() / "initdb", "-D", "data", *options],
            cwd=self._home,
            check=True,
            stdout=subprocess.DEVNULL,
            **account,
        )

    def url(self, database):
        return f"postgresql://bot:{self._password}@127.0.0.1:{self.port}/{database}?sslmode=disable"

    def start(self):
        settings = [f"--{one}" for one in (*_SETTINGS, f"port={self.port}", "listen_addresses=127.0.0.1")]
        with (self._home / "log").open("ab") as log:
            self._server = subprocess.Popen(
                [_programs() / "postgres", "-D", "data", *settings], cwd=self._home, stderr=log, **_account()
            )
        while self._server.poll() is None:
            try:
                return self._execute("SELECT 1")
            except psycopg.OperationalError:
                time.sleep(0.05)
        raise RuntimeError(f"PostgreSQL did not start:\n{(self._home / 'log').read_text()}")

    def stop(self):
        """Cuts every connection, as an outage does."""
        if self._server is not None:
            self._server.send_signal(signal.SIGINT)
            self._server.wait()
            self._server = None

    def remove(self):
        self.stop()
        shutil.rmtree(self._home)

    def create(self, name, template="template1"):
        self._execute(f'CREATE DATABASE "{name}" TEMPLATE "{template}"')
        return self.url(name)

    def drop(self, name):
        self._execute(f'DROP DATABASE "{name}" WITH (FORCE)')

    def _execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)


class Databases:
    """Hands out databases. Each engine's template, and the cluster, are made when first needed."""

    def __init__(self, folder, *, with_server=True):
        self._folder = folder
        self._with_server = with_server
        self._cluster = None

    @property
    def cluster(self):
        if not self._with_server:
            pytest.skip("needs PostgreSQL's server")
        if self._cluster is None:
            self._cluster = Cluster()
            self._cluster.start()
            create_schema(self._cluster.create("migrated"))
        return self._cluster

    @contextmanager
    def fresh(self, engine, *, migrated=True):
        """The URL of a database of its own."""
        name = uuid.uuid4().hex
        if engine == "sqlite":
            if migrated:
                shutil.copy(self._sqlite_template(), self._folder / f"{name}.db")
            yield f"sqlite:///{self._folder / name}.db"
            return
        url = self.cluster.create(name, "migrated" if migrated else "template1")
        try:
            yield url
        finally:
            self.cluster.drop(name)

    def close(self):
        if self._cluster is not None:
            self._cluster.remove()

    def _sqlite_template(self):
        template = self._folder / "migrated.db"
        if not template.exists():
            create_schema(f"sqlite:///{template}")
        return template


def pytest_addoption(parser):
    parser.addoption(
        "--without-postgres", action="store_true", help="skip a test when it asks for the server"
    )


@pytest.fixture(scope="session")
def databases(tmp_path_factory, pytestconfig):
    with_server = not pytestconfig.option.without_postgres
    with closing(Databases(tmp_path_factory.mktemp("databases"), with_server=with_server)) as made:
        yield made


@pytest.fixture(params=ENGINES)
def database_url(request, databases):
    """An empty, migrated database. A test that uses it runs once on each engine."""
    with databases.fresh(request.param) as url:
        yield url
