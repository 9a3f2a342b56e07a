import random

from support.pdbp import write_pdbp
from support.planted import random_profile, timed


def test_labels_travel_in_the_file_and_flags_override_them(pdb, tmp_path):
    path = write_pdbp(
        timed({"main": 1}, 2, params={"n": 64, "solver": "cg"}),
        tmp_path / "a.pdbp",
        app="heat",
        machine="jaguar",
    )
    (run,) = pdb.load(path, "--param", "solver=gmres")
    assert (run["app"], run["machine"]) == ("heat", "jaguar")
    assert run["params"] == {"n": 64, "solver": "gmres"}


def test_a_newer_version_is_refused(pdb, tmp_path):
    path = write_pdbp(timed({"main": 1}, 2), tmp_path / "a.pdbp", version=2)
    assert "newer PerfDB" in pdb.error("pdb-load", path)


def test_only_optional_chunks_may_be_unknown(pdb, tmp_path):
    run = timed({"main": 1}, 2)
    assert pdb.load(write_pdbp(run, tmp_path / "a.pdbp", extra=[(b"note", b"hello")]))
    assert "NOTE chunk" in pdb.error(
        "pdb-load", write_pdbp(run, tmp_path / "b.pdbp", extra=[(b"NOTE", b"hello")])
    )


def test_any_flipped_bit_is_noticed(pdb, tmp_path):
    whole = write_pdbp(random_profile(3), tmp_path / "whole").read_bytes()
    rng = random.Random(0)
    for at in rng.sample(range(len(whole)), 200):
        damaged = bytearray(whole)
        damaged[at] ^= 1 << rng.randrange(8)
        (tmp_path / f"{at}.pdbp").write_bytes(damaged)
    assert "200 failed" in pdb.run("pdb-load", *tmp_path.glob("*.pdbp"), status=1).stdout
    assert pdb.value("SELECT count(*) FROM perfdb_store.blocks") == 0


def test_fragments_join_into_a_partial_run(pdb, tmp_path):
    write_pdbp(timed({"main/a": [1, 0, 0, 0]}), tmp_path / "job" / "0.pdbp", only_rank=0)
    write_pdbp(
        timed({"main/b": [0, 0, 5, 0], "main/a": [0, 0, 2, 0]}),
        tmp_path / "job" / "2.pdbp",
        only_rank=2,
    )
    (tmp_path / "job" / "3.pdbp").write_bytes(
        write_pdbp(timed({"main": 1}, 4), tmp_path / "whole", only_rank=3).read_bytes()[:-9]
    )
    assert "left out job/3.pdbp" in pdb.run("pdb-load", "job").stderr
    assert pdb.sql("SELECT status, ranks, wall_time FROM runs") == [
        {"status": "partial", "ranks": 2, "wall_time": 7}
    ]
    rows = pdb.sql("SELECT rank, event, exclusive FROM event_values WHERE exclusive > 0 ORDER BY 3")
    assert [tuple(row.values()) for row in rows] == [(0, "a", 1), (2, "a", 2), (2, "b", 5)]
