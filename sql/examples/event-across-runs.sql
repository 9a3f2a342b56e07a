-- Event $2 in every run of app $1.
SELECT run_id, machine, origin, ranks, calls_sum, excl_mean, excl_max, incl_mean, incl_max
FROM runs JOIN event_stats USING (run_id)
WHERE app = $1 AND event = $2 AND metric = 'time'
ORDER BY machine, ranks, run_id;
