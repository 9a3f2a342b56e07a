/* How an app scales. */
#ifndef PDB_ANALYSIS_SCALING_H
#define PDB_ANALYSIS_SCALING_H

#include "analysis/study.h"

/* scaling.c: the tables `scaling` and `summary`. Fails if no series has two sizes. */
int pdb_tabulate_scaling(const struct pdb_study *study, double least_efficiency,
                         struct pdb_result *result, struct pdb_error *err);

/* breakdown.c: the table `events`, `groups` or `callpaths`. People see the `top` parts. */
int pdb_tabulate_breakdown(const struct pdb_study *study, enum pdb_grain grain, size_t top,
                           struct pdb_result *result, struct pdb_error *err);

#endif
