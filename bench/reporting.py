"""Diagnosing and reporting the modelled PFLOTRAN study, beside loading it."""
from harness import Bench, report


def measure(bench: Bench) -> None:
    print("The modelled PFLOTRAN study: 12 runs of up to 131,072 ranks")
    (bench.folder / "runs").mkdir()
    bench.run(bench.build / "sample/pflotran-model", "runs")
    load = bench.run("pdb-load", "runs")
    findings = bench.median("pdb-diagnose", "--app", "pflotran", times=3)
    page = bench.median("pdb-report", "--app", "pflotran", times=3)
    report("pdb-diagnose", findings.seconds, "s")
    report("pdb-report", page.seconds, "s", most=10)
    report("  beside loading the study", page.seconds / load.seconds, "x")
    report("  its page", (bench.folder / "report.html").stat().st_size / 1e6, "MB", most=5)
