# DESCRIPTION

Compares two runs, or two sets of repetitions, by event and call path, and lists
the parameters and metadata in which they differ. With repetitions it tells
change from noise.

With *--fail-over* it is a gate for regressions: the exit status is 3 if the
total has grown by more than the limit, and by more than the noise.

The tables are _events_, _summary_, _callpaths_ and _differences_.
