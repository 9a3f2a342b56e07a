"""Runs the programs as a user does."""
import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
CORPUS = Path(os.environ.get("PDB_CORPUS", ROOT.parent / "shared" / "corpus"))
SANITIZER_STATUS = 99


def clean_environment(**more):
    """Without anything that could choose the user's own database or name a machine."""
    kept = {
        key: value
        for key, value in os.environ.items()
        if not key.startswith(("PG", "PDB_", "SLURM_", "XDG_", "LC_", "COLUMNS"))
        or key == "PDB_PG_BIN"
    }
    return {
        **kept,
        "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}",
        "LANG": "C.UTF-8",
        "ASAN_OPTIONS": f"exitcode={SANITIZER_STATUS}",
        "UBSAN_OPTIONS": f"exitcode={SANITIZER_STATUS}",
        **{key: str(value) for key, value in more.items()},
    }


class Client:
    def __init__(self, environment, folder=None, **process):
        self.environment, self.folder, self.process = environment, folder, process

    def changed(self, **variables):
        return Client(
            {**self.environment, **{k: str(v) for k, v in variables.items()}},
            self.folder,
            **self.process,
        )

    def start(self, *words, **options):
        return subprocess.Popen(
            [str(word) for word in words],
            **{
                "env": self.environment,
                "cwd": self.folder,
                "text": True,
                "errors": "replace",
                "stdin": subprocess.PIPE,
                "stdout": subprocess.PIPE,
                "stderr": subprocess.PIPE,
                **self.process,
                **options,
            },
        )

    def run(self, *words, status=0, stdin="", **options):
        process = self.start(*words, **options)
        try:
            out, err = process.communicate(stdin, timeout=240)
        finally:
            process.kill()
        assert status is None or process.returncode == status, f"{words}\n{out}\n{err}"
        return subprocess.CompletedProcess(words, process.returncode, out, err)

    def error(self, *words, status=1):
        return self.run(*words, status=status).stderr

    def tables(self, *words, status=0):
        return json.loads(self.run(*words, "--format", "json", status=status).stdout)

    def load(self, *words):
        return self.tables("pdb-load", *words)["runs"]

    def sql(self, query, *values):
        bound = [word for value in values for word in ("--value", value)]
        return self.tables("pdb-sql", query, *bound)["rows"]

    def value(self, query, *values):
        (row,) = self.sql(query, *values)
        return next(iter(row.values()))


def column(rows, name):
    return [row[name] for row in rows]


def by(rows, *names):
    return {
        (row[names[0]] if len(names) == 1 else tuple(row[n] for n in names)): row for row in rows
    }
