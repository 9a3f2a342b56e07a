-- What is stored, by app, experiment and machine.
SELECT app, experiment, machine, origin, count(*) AS runs, min(ranks) AS fewest_ranks,
    max(ranks) AS most_ranks
FROM runs
GROUP BY app, experiment, machine, origin
ORDER BY app, experiment, machine, origin;
