-- The ten ranks of run $1 that spend longest in event $2, and where they are.
SELECT rank, thread, host, coords, exclusive, origin
FROM (SELECT * FROM event_values WHERE run_id = $1 AND event = $2 AND metric = 'time'
      ORDER BY exclusive DESC NULLS LAST, rank, thread LIMIT 10) slowest
JOIN locations USING (run_id, rank, thread)
JOIN runs USING (run_id)
ORDER BY exclusive DESC NULLS LAST, rank, thread;
