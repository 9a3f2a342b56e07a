-- From where run $1 calls event $2.
SELECT callpath, calls_sum, incl_mean, incl_max, origin
FROM callpath_stats JOIN runs USING (run_id)
WHERE run_id = $1 AND event = $2 AND metric = 'time'
ORDER BY incl_mean DESC NULLS LAST;
