-- Metric $2 per second in each event of run $1, such as PAPI_FP_OPS.
SELECT event, t.excl_mean AS seconds, m.excl_sum / t.excl_sum AS per_second, origin
FROM event_stats t JOIN event_stats m USING (run_id, event) JOIN runs USING (run_id)
WHERE run_id = $1 AND t.metric = 'time' AND m.metric = $2 AND t.excl_sum > 0
ORDER BY t.excl_sum DESC
LIMIT 20;
