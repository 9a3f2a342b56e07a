"""Loading a table of runs and recommending from it, beside a bare COPY of the same rows."""
import itertools
import math
import random
from pathlib import Path

from harness import Bench, middle, report

THREADS = (4, 8, 14, 28, 42, 56, 70, 84, 98, 112)


def write_table(path: Path) -> int:
    """Modelled runs: 18 cases of 1,320 configurations, each program with a best of its own."""
    rng = random.Random(1)
    grid = itertools.product("abcdef", (100, 400, 1600), THREADS, "uvwxyz", range(1, 23))
    lines = ["program,size,workers,placement,chunk,time"]
    for program, size, workers, placement, chunk in grid:
        best = 10 * (ord(program) - 96)
        time = size * (best / workers + workers / best) * (1 + 1 / chunk + ord(placement) % 3)
        time *= math.exp(rng.gauss(0, 0.05))
        lines.append(f"{program},{size},{workers},{placement},{chunk},{time:.4f}")
    path.write_text("\n".join(lines) + "\n")
    return len(lines) - 1


def measure(bench: Bench) -> None:
    print(f"A table of {write_table(bench.folder / 'runs.csv')} modelled runs")
    load = middle([bench.run("pdb-load", "--app", f"t{i}", "runs.csv") for i in range(3)])
    bench.run(
        "pdb-sql",
        "CREATE TABLE public.bare (program text, size integer, workers integer, placement text, "
        "chunk integer, time float8, PRIMARY KEY (program, size, workers, placement, chunk))",
    )
    url = bench.run("pdb-db", "url").output.strip()
    bare = bench.run("psql", "-X", url, "-c", "\\copy public.bare FROM runs.csv CSV HEADER")
    question = "pdb-recommend --app t0 --choose workers,placement,chunk --given program=c,size=800"
    answer = bench.median(*question.split(), times=3)
    report("pdb-load", load.seconds, "s", most=3)
    report("  beside a bare COPY", load.seconds / bare.seconds, "x")
    report("pdb-recommend for a new case", answer.seconds, "s", most=3)
    report("  beside a bare COPY", answer.seconds / bare.seconds, "x")
