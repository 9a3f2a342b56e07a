/* What measuring a run's routines has cost, and which of them a filter should leave out. */
#ifndef PDB_ANALYSIS_OVERHEAD_H
#define PDB_ANALYSIS_OVERHEAD_H

#include "analysis/outline.h"
#include "core/table.h"

/* As the collector measured it, or else a typical figure for the tool that made the run. */
double pdb_visit_cost(const struct pdb_run *run);

/* The table `filter`, costliest first. Its notes sum it up. */
int pdb_suggest_filter(struct pdb_outline *outline, struct pdb_result *result,
                       struct pdb_error *err);

#endif
