-- The computation of run $1 whose slowest rank is furthest above the mean.
SELECT event, excl_master_mean AS mean, excl_master_max AS max,
    excl_master_max - excl_master_mean AS excess, origin
FROM event_stats JOIN runs USING (run_id)
WHERE run_id = $1 AND metric = 'time' AND event_group <> 'mpi' AND NOT overlapping
ORDER BY excess DESC NULLS LAST
LIMIT 10;
