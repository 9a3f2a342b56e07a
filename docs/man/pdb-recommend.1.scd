# DESCRIPTION

Ranks the configurations that the selected runs have tried, for the case that
*--given* names. A configuration is a value for each key of *--choose*; a case is
all else that the runs differ in. What has been measured in that case is ranked
by its measurements, and the rest is predicted from the other cases.

A candidate is _as good_ as the best if noise or the model's error could explain
the gap. A failed run counts against its configuration.

*--format env* prints the choice as shell assignments; with *--explore*, the run
most worth making.

The tables are _recommendations_, _summary_ and _importance_. *--evaluate*,
*--explore* and *--grid* put _evaluation_, _explore_ or _grid_ first.
