"""Loading TAU text, beside a row-per-cell COPY of the same values."""
import random
from pathlib import Path

from harness import Bench, middle, report

RANKS, EVENTS = 1024, 500
TAUDB_SECONDS = 32.0
STORED_BYTES = (
    "SELECT sum(pg_total_relation_size(oid)) FROM pg_class "
    "WHERE relnamespace = 'perfdb_store'::regnamespace AND relkind = 'r'"
)


def write_profiles(folder: Path, cells: Path) -> None:
    """Times and call counts are all noisy, and no inclusive value equals its exclusive one."""
    rng = random.Random(1)
    scales = [rng.lognormvariate(11, 2) for _ in range(EVENTS)]
    folder.mkdir()
    with cells.open("w") as table:
        for rank in range(RANKS):
            lines = [
                f"{EVENTS} templated_functions_MULTI_TIME",
                "# Name Calls Subrs Excl Incl ProfileCalls #",
            ]
            for event, scale in enumerate(scales):
                calls, own = rng.randint(1, 10**5), scale * rng.uniform(0.8, 1.2)
                whole = own * rng.uniform(1.1, 2)
                lines.append(
                    f'"kernel_{event:03} [{{a.c}} {{{event + 1},1}}]" {calls} '
                    f'{calls // 3} {own:.16G} {whole:.16G} 0 GROUP="TAU_USER"'
                )
                table.write(f"{rank},{event},{calls},{own!r},{whole!r}\n")
            (folder / f"profile.{rank}.0.0").write_text("\n".join([*lines, "0 aggregates\n"]))


def measure(bench: Bench) -> None:
    folder, cells = bench.folder / "tau", bench.folder / "cells.csv"
    write_profiles(folder, cells)
    size = sum(path.stat().st_size for path in folder.iterdir())
    print(f"Loading {RANKS} ranks x {EVENTS} events of TAU text ({size / 1e6:.0f} MB)")
    before, loads = bench.number(STORED_BYTES), 7
    load = middle([bench.run("pdb-load", "--app", f"tau{i}", folder) for i in range(loads)])
    stored = (bench.number(STORED_BYTES) - before) / loads
    bench.run(
        "pdb-sql",
        "CREATE TABLE public.cells (rank integer, event integer, calls integer, "
        "exclusive float8, inclusive float8, PRIMARY KEY (event, rank))",
    )
    rows = bench.run(
        "psql",
        "-X",
        bench.run("pdb-db", "url").output.strip(),
        "-c",
        "\\copy public.cells FROM cells.csv CSV",
    )
    report("pdb-load", load.seconds, "s")
    report("faster than a bare COPY of one row per cell", rows.seconds / load.seconds, "x")
    report(
        "faster than TAUdb's 32 s, which was measured apart",
        TAUDB_SECONDS / load.seconds,
        "x",
        least=100,
    )
    report("memory", load.megabytes, "MB")
    report("stored per cell, with indexes", stored / (RANKS * EVENTS), "bytes", most=26)
