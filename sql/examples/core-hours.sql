-- The core-hours that each app's measured runs have used.
SELECT app, machine, count(*) AS runs,
    sum(wall_time * ranks * coalesce(threads, 1)) / 3600 AS core_hours
FROM runs
WHERE origin = 'measured'
GROUP BY app, machine
ORDER BY core_hours DESC NULLS LAST;
