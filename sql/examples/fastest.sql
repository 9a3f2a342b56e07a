-- The fastest run of app $1 on each machine.
SELECT DISTINCT ON (experiment, machine) experiment, machine, origin, run_id, ranks, wall_time, params
FROM runs
WHERE app = $1 AND status = 'ok' AND origin <> 'derived'
ORDER BY experiment, machine, wall_time;
