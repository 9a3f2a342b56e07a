-- The mean time in event $2 on each host of run $1, slowest first.
SELECT host, count(*) AS locations, avg(exclusive) AS mean, origin
FROM event_values JOIN locations USING (run_id, rank, thread) JOIN runs USING (run_id)
WHERE run_id = $1 AND event = $2 AND metric = 'time'
GROUP BY host, origin
ORDER BY mean DESC NULLS LAST
LIMIT 20;
