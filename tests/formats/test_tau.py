from pytest import approx

from support import tau
from support.client import by
from support.planted import random_profile, timed


def write_rows(folder, rows, tail="0 aggregates\n", rank=0):
    folder.mkdir(exist_ok=True)
    (folder / f"profile.{rank}.0.0").write_text(
        f"{len(rows)} templated_functions_MULTI_TIME\n# Name Calls Subrs Excl Incl ProfileCalls\n"
        + "".join(row + "\n" for row in rows)
        + tail
    )
    return folder


def test_names_lose_their_position_unless_two_would_merge(pdb, tmp_path):
    pdb.load(
        write_rows(
            tmp_path / "run",
            [
                '"int main(int, char **) C [{m.c} {3,1}-{9,1}]" 1 3 1E6 4E6 0 GROUP="TAU_DEFAULT"',
                '"MPI_Send()  " 1 0 1E6 1E6 0 GROUP="MPI"',
                '"init [{a.c} {1,1}-{2,1}]" 1 0 1E6 1E6 0 GROUP="TAU_USER"',
                '"init [{b.c} {5,1}-{6,1}]" 1 0 1E6 1E6 0 GROUP="TAU_USER"',
            ],
        )
    )
    events = by(pdb.sql("SELECT * FROM event_stats"), "event")
    assert sorted(events) == ["MPI_Send", "init @a.c", "init @b.c", "main"]
    assert (events["main"]["file"], events["main"]["line"]) == ("m.c", 3)
    assert events["MPI_Send"]["event_group"] == "mpi"


def test_samples_are_not_added_to_the_timers_that_hold_them(pdb, tmp_path):
    (run,) = pdb.load(
        write_rows(
            tmp_path / "run",
            [
                '"main" 1 0 2E6 2E6 0 GROUP="TAU_DEFAULT"',
                '"[CONTEXT] main" 20 0 0 2E6 0 GROUP="TAU_SAMPLE_CONTEXT"',
                '"[SAMPLE] kernel" 20 0 2E6 2E6 0 GROUP="TAU_SAMPLE"',
            ],
        )
    )
    assert run["wall_time"] == 2
    assert pdb.value("SELECT sum(excl_sum) FROM event_stats WHERE NOT overlapping") == 2


def test_user_events_combine_over_ranks(pdb, tmp_path):
    for rank, row in enumerate(['"Message size" 2 8 4 6 80', '"Message size" 1 3 3 3 9']):
        write_rows(
            tmp_path / "run",
            ['"main" 1 0 1 1 0 GROUP="X"'],
            rank=rank,
            tail=f"0 aggregates\n1 userevents\n# eventname\n{row}\n",
        )
    pdb.load(tmp_path / "run")
    (size,) = pdb.sql("SELECT samples, minimum, maximum, mean, stddev FROM counter_stats")
    assert list(size.values()) == approx([3, 3, 8, 5, (14 / 3) ** 0.5])


def test_depth_limited_paths_are_fragments(pdb, tmp_path):
    pdb.load(
        write_rows(
            tmp_path / "run",
            [
                '"main" 1 1 1 3 0 GROUP="X"',
                '"a" 1 1 1 2 0 GROUP="X"',
                '"b" 1 0 1 1 0 GROUP="X"',
                '"main => a" 1 1 1 2 0 GROUP="TAU_CALLPATH"',
                '"a => b" 1 0 1 1 0 GROUP="TAU_CALLPATH"',
            ],
        )
    )
    assert pdb.value("SELECT tree FROM runs") == "fragments"


def test_metadata_gives_the_app_and_date(pdb, tmp_path):
    run = timed(
        {"main": 1},
        2,
        metadata={"Executable": "/opt/<lu>", "mesh": "fine", "Starting Timestamp": 86400 * 10**6},
    )
    (stored,) = pdb.load(tau.write_text(run, tmp_path / "run"), "--param-from", "mesh")
    assert (stored["app"], stored["params"]) == ("<lu>", {"mesh": "fine"})
    assert stored["started_at"].startswith("1970-01-02")


def test_a_missing_rank_makes_the_run_partial(pdb, tmp_path):
    folder = tau.write_text(timed({"main": 1}, 4), tmp_path / "run")
    (folder / "profile.2.0.0").unlink()
    assert "rank 2" in pdb.run("pdb-load", folder).stderr
    assert pdb.value("SELECT status FROM runs") == "partial"


def test_a_missing_last_rank_shows_against_the_stated_size(pdb, tmp_path):
    folder = tau.write_text(timed({"main": 1}, 3), tmp_path / "np4")
    assert pdb.load(folder, "--pattern", "np{ranks}")[0]["status"] == "partial"


def test_a_rank_that_one_metric_lacks_is_refused(pdb, tmp_path):
    folder = tau.write_text(random_profile(0), tmp_path / "run")
    (folder / "MULTI__TIME" / "profile.3.0.0").unlink()
    assert "profile.3.0.0" in pdb.error("pdb-load", folder)
    assert pdb.value("SELECT count(*) FROM runs") == 0


def test_a_cut_or_garbled_file_is_named_with_its_line(pdb, tmp_path):
    path = tau.write_text(timed({"main/a": 1}, 2), tmp_path / "run") / "profile.1.0.0"
    lines = path.read_text().splitlines(keepends=True)
    for damaged in (lines[:3], lines[:3] + ['"a" 1 0 x 1 0 GROUP="X"\n'] + lines[4:]):
        path.write_text("".join(damaged))
        assert f"{path}: line " in pdb.error("pdb-load", path.parent)
    assert pdb.value("SELECT count(*) FROM runs") == 0


def test_a_folder_loaded_too_early_gives_way_to_the_whole_run(pdb, tmp_path):
    for ranks in (2, 4):
        pdb.load(
            tau.write_text(
                timed({"main": 1}, ranks, metadata={"Starting Timestamp": 10**15}),
                tmp_path / "run",
            )
        )
    assert pdb.sql("SELECT ranks FROM runs WHERE status = 'ok'") == [{"ranks": 4}]


def test_files_left_by_an_earlier_job_are_noticed(pdb, tmp_path):
    for ranks, start in [(4, 10**15), (2, 10**15 + 10**8)]:
        tau.write_text(
            timed({"main": 1}, ranks, metadata={"Starting Timestamp": start}), tmp_path / "run"
        )
    assert "two jobs" in pdb.run("pdb-load", "run").stderr
    assert pdb.value("SELECT status FROM runs") == "partial"
