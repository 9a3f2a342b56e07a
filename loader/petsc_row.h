/* Rows of the tables in PETSc's -log_view, whose fields run together in older versions. */
#ifndef PDB_LOADER_PETSC_ROW_H
#define PDB_LOADER_PETSC_ROW_H

#include <stdbool.h>
#include <stdint.h>

/* Maxima are over the ranks, ratios are max / min, and NaN stands for "n/a". */
struct pdb_petsc_event {
    const char *name;
    double count, count_ratio, time, time_ratio, flop, flop_ratio;
    double messages;   /* over all ranks */
    double reductions; /* per rank */
};

struct pdb_petsc_stage {
    int64_t number;
    const char *name;
    double mean_time, flop, messages, reductions;
};

/* Both cut the line up in place. */
bool pdb_petsc_parse_event(char *line, struct pdb_petsc_event *event);
bool pdb_petsc_parse_stage(char *line, struct pdb_petsc_stage *stage);

#endif
