-- How much the repeated runs of app $1 vary.
SELECT experiment, machine, origin, ranks, threads, params, count(*) AS runs,
    percentile_cont(0.5) WITHIN GROUP (ORDER BY wall_time) AS median,
    stddev_samp(wall_time) / nullif(avg(wall_time), 0) AS relative_stddev
FROM runs
WHERE app = $1 AND status = 'ok' AND origin <> 'derived'
GROUP BY experiment, machine, origin, ranks, threads, params
HAVING count(*) > 1
ORDER BY experiment, machine, ranks;
