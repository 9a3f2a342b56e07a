"""What the collector adds to a call and to LAMMPS. PEER names another profiler to preload."""
import os
import re
import shutil
import statistics

from harness import Bench, report

YARDSTICK_NS = 56.0
MELT = """units lj
lattice fcc 0.8442
region box block 0 14 0 14 0 14
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 3.0 87287 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
neigh_modify every 20 delay 0 check no
fix 1 all nve
""" + "run 20 pre yes post no\n" * 25


def call_times(bench: Bench, *prefix: str) -> dict[str, float]:
    best: dict[str, float] = {}
    for _ in range(3):
        output = bench.run("mpirun", "-n", 1, *prefix, bench.build / "bench/calls").output
        for name, value in re.findall(r"^ns (\w+) (\S+)$", output, re.MULTILINE):
            best[name] = min(float(value), best.get(name, float("inf")))
    return best


def measure_calls(bench: Bench) -> None:
    plain, ours = call_times(bench), call_times(bench, "pdb-run")
    print(f"Added to each call; the targets hold where two clock_gettime take {YARDSTICK_NS:g} ns")
    report("two clock_gettime calls here", plain["clock"], "ns")
    for name, what, target in [("allreduce", "MPI_Allreduce", 55),
                               ("message", "each of MPI_Irecv, MPI_Send and MPI_Wait", 55),
                               ("region", "a region's begin and end", 45)]:
        added = ours[name] - plain[name]
        report(what, added, "ns")
        report("  scaled by the yardstick", added * YARDSTICK_NS / plain["clock"], "ns", target)
    if peer := os.environ.get("PEER"):
        theirs = call_times(bench, "env", f"LD_PRELOAD={peer}")
        for name in ("allreduce", "message"):
            report(f"{os.path.basename(peer)}: {name}", theirs[name] - plain[name], "ns")


def melt_seconds(bench: Bench, *prefix: str) -> list[float]:
    output = bench.run("mpirun", "-n", 2, *prefix, "lmp", "-in", "melt.in", "-log", "none").output
    return [float(seconds) for seconds in re.findall(r"Loop time of (\S+)", output)]


def measure_lammps(bench: Bench) -> None:
    """Runs alternate, and each stretch of 20 steps counts with its median over them."""
    (bench.folder / "melt.in").write_text(MELT)
    ways = {"plain": [], "again": [], "profiled": ["pdb-run"], "sampled": ["pdb-run", "--sample"]}
    runs: dict[str, list[list[float]]] = {way: [] for way in ways}
    for _ in range(15):
        for way, prefix in ways.items():
            runs[way].append(melt_seconds(bench, *prefix))
    total = {way: sum(map(statistics.median, zip(*runs[way]))) for way in ways}
    print("LAMMPS, 10,976 atoms on 2 ranks: added to its loop time")
    for way, what, target in [("again", "nothing (the noise)", None), ("profiled", "pdb-run", 1),
                              ("sampled", "pdb-run --sample", 2)]:
        report(what, 100 * (total[way] / total["plain"] - 1), "%", target)


def measure(bench: Bench) -> None:
    bench.environment.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
                             OMPI_MCA_oob_tcp_if_include="lo", OMPI_MCA_btl="self,vader")
    measure_calls(bench)
    if shutil.which("lmp"):
        measure_lammps(bench)
    else:
        print("LAMMPS is not installed, so its slowdown is not measured")
