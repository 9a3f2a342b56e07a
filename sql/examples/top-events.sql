-- The ten costliest events of the run with id $1.
SELECT event, event_group, excl_mean, excl_sum / nullif(sum(excl_sum) OVER (), 0) AS share, origin
FROM event_stats JOIN runs USING (run_id)
WHERE run_id = $1 AND metric = 'time' AND NOT overlapping
ORDER BY excl_sum DESC NULLS LAST
LIMIT 10;
