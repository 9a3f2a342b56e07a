-- The share of time that each run of app $1 spends in MPI.
SELECT run_id, machine, origin, ranks,
    sum(excl_master_mean) FILTER (WHERE event_group = 'mpi') / nullif(sum(excl_master_mean), 0)
        AS mpi_share
FROM runs JOIN event_stats USING (run_id)
WHERE app = $1 AND status = 'ok' AND metric = 'time' AND NOT overlapping
GROUP BY run_id, machine, origin, ranks
ORDER BY machine, ranks, run_id;
