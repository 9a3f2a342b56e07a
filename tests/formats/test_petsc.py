from pytest import approx

from support.client import by
from support.petsc import event_row, log_view

LOG = log_view(
    8,
    {
        "Main Stage": (3, [event_row("MatMult", 10, 2, ratio=4), event_row("VecNorm", 5, 0.5)]),
        "flow: step 1": (7, [event_row("KSPSolve", 2, 6.5), event_row("MatMult", 90, 5, 4551.8)]),
    },
    options=["-pc_type hypre # (source: command line)"],
)


def test_a_log_is_a_summary_whose_stages_add_up(pdb, tmp_path):
    (tmp_path / "job.out").write_text(LOG)
    (run,) = pdb.load("job.out", "--param-from", "pc=pc_type")
    assert (run["app"], run["ranks"], run["wall_time"]) == ("poisson", 8, 10)
    assert run["params"] == {"pc": "hypre"}
    assert pdb.value("SELECT sum(excl_mean) FROM event_stats WHERE metric = 'time'") == 10
    paths = by(pdb.sql("SELECT * FROM callpath_stats WHERE metric = 'time'"), "callpath")
    fused = paths["flow: step 1 => MatMult"]
    assert (fused["incl_max"], fused["calls_sum"]) == (5, 720)
    assert fused["incl_min"] == approx(5 / 4551.8)
    assert fused["incl_mean"] is None and fused["excl_sum"] is None
    assert pdb.value("SELECT count(*) FROM event_values") == 0
    assert "summary" in pdb.error("pdb-show", run["run_id"], "--event", "MatMult")


def test_a_log_cut_anywhere_is_partial_or_refused(pdb, tmp_path):
    start, end = LOG.index("./poisson"), LOG.index("#End of")
    for size in range(start, end, 53):
        (tmp_path / f"{size}.log").write_text(LOG[:size])
    pdb.run("pdb-load", ".", status=1)
    assert pdb.sql("SELECT DISTINCT status, wall_time FROM runs") == [
        {"status": "partial", "wall_time": 10}
    ]


def test_a_garbled_row_is_named(pdb, tmp_path):
    (tmp_path / "job.out").write_text(LOG.replace("6.5000e+00", "6.5 seconds"))
    line = 1 + LOG[: LOG.index("KSPSolve")].count("\n")
    assert f"job.out: line {line}: " in pdb.error("pdb-load", "job.out")


def test_a_growing_log_adds_only_its_new_summaries(pdb, tmp_path):
    (tmp_path / "job.out").write_text(LOG)
    pdb.load("job.out")
    (tmp_path / "job.out").write_text("start\n" + LOG + LOG.replace("with 8", "with 4") + "done\n")
    pdb.load("job.out")
    assert pdb.sql("SELECT ranks FROM runs ORDER BY run_id") == [{"ranks": 8}, {"ranks": 4}]
