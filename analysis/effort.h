/* How much of each location's time, or other metric, is useful: the program's own computing. */
#ifndef PDB_ANALYSIS_EFFORT_H
#define PDB_ANALYSIS_EFFORT_H

#include "analysis/outline.h"

enum pdb_role { PDB_USEFUL, PDB_IN_MPI, PDB_THREAD_WAITING, PDB_NO_ROLE };

/* An event that overlaps others has none. */
enum pdb_role pdb_role_of(const struct pdb_event *event);
/* Whether every rank of the communicator must arrive before any can leave. */
bool pdb_synchronises_all(const char *event);

/* By location. Zero is an empty one. */
struct pdb_effort {
    double *total, *mpi, *useful;
};

/* Returns 0, PDB_LACKING or -1. Free the effort whatever it returns. */
int pdb_read_effort(struct pdb_outline *outline, struct pdb_effort *effort, struct pdb_error *err);
/* The same for the first of these metrics that the run has; *name is NULL if it has none. */
int pdb_read_effort_in(const struct pdb_outline *outline, const char *const metrics[],
                       struct pdb_effort *effort, const char **name, struct pdb_error *err);
void pdb_effort_free(struct pdb_effort *effort);

/* Lists that end in NULL. */
extern const char *const pdb_instruction_metrics[], *const pdb_cycle_metrics[],
                                                        *const pdb_work_metrics[];

#endif
