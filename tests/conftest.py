"""One throwaway PostgreSQL for the whole test run, and a database in it for each test."""
import itertools
import shutil
import tempfile
from pathlib import Path

import pytest

from support.client import BUILD, CORPUS, Client, clean_environment
from support.pdbp import write_pdbp

NUMBERS = itertools.count()


def open_folder():
    """One that the server's user can enter when the tests run as root."""
    folder = Path(tempfile.mkdtemp(prefix="perfdb-test-"))
    folder.chmod(0o755)
    return folder


class Server:
    def __init__(self, home):
        self.client = Client(clean_environment(PDB_HOME=home))
        self.url = self.client.run("pdb-db", "url").stdout.strip()

    def database(self, folder=None):
        name = f"test{next(NUMBERS)}"
        self.client.run("pdb-sql", f"CREATE DATABASE {name}")
        return Client(clean_environment(PDB_DB=self.url.replace("/perfdb?", f"/{name}?")), folder)

    def drop(self, client):
        name = client.environment["PDB_DB"].split("?")[0].split("/")[-1]
        self.client.run("pdb-sql", f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def server():
    home = open_folder()
    running = Server(home)
    running.client.run("pdb-sql", "ALTER SYSTEM SET fsync = off")
    running.client.run("pdb-sql", "SELECT pg_reload_conf()")
    yield running
    running.client.run("pdb-db", "stop")
    shutil.rmtree(home)


@pytest.fixture
def pdb(server, tmp_path):
    """A client of an empty database, in an empty folder."""
    client = server.database(tmp_path)
    yield client
    server.drop(client)


@pytest.fixture
def store(pdb, tmp_path):
    """Stores planted profiles, and returns their ids."""

    def load(*runs, app="app", flags=()):
        files = [
            write_pdbp(
                run,
                tmp_path / "stored" / f"run{next(NUMBERS)}.pdbp",
                app=app,
                extra=[(b"salt", str(next(NUMBERS)).encode())],
            )
            for run in runs
        ]
        return [row["run_id"] for row in pdb.load(*flags, *files)]

    return load


@pytest.fixture
def private():
    """A client of a private database that does not exist yet."""
    folder = open_folder()
    client = Client(clean_environment(PDB_HOME=folder / "home"), folder)
    yield client
    client.run("pdb-db", "stop", status=None)
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def corpus():
    if not (CORPUS / "expected.tsv").exists():
        pytest.skip("no corpus: set PDB_CORPUS")
    return CORPUS


@pytest.fixture(scope="session")
def sample(server, tmp_path_factory):
    """A client of the modelled PFLOTRAN study, for tests that change nothing."""
    folder = tmp_path_factory.mktemp("sample")
    client = server.database(folder)
    client.run(BUILD / "sample/pflotran-model", "--largest", 65536, folder)
    client.load(folder)
    for path in folder.glob("*.pdbp"):
        path.unlink()
    return client
