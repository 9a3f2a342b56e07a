-- The best time of app $1 for each value of its parameter $2.
SELECT machine, origin, ranks, params ->> $2::text AS value, min(wall_time) AS best_time
FROM runs
WHERE app = $1 AND status = 'ok' AND params ? $2
GROUP BY 1, 2, 3, 4
ORDER BY machine, ranks, best_time;
