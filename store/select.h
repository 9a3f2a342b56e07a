/* Finds stored runs. */
#ifndef PDB_STORE_SELECT_H
#define PDB_STORE_SELECT_H

#include "core/run.h"
#include "store/db.h"

/* Zero selects every run. */
struct pdb_selection {
    const char *app, *experiment, *machine;
    struct pdb_strings where; /* as core/condition.h reads them */
};

struct pdb_listing {
    bool with_metadata, may_be_empty;
    int64_t latest; /* only so many, loaded last; 0 is all */
    int64_t total;  /* set to how many there are */
};

bool pdb_selection_is_empty(const struct pdb_selection *selection);

/* In order of id. Selecting none is an error that says which condition is to blame. */
int pdb_select_runs(struct pdb_db *db, const struct pdb_selection *selection,
                    struct pdb_listing *listing, struct pdb_runs *runs, struct pdb_error *err);
/* The one run of the selection that has this id or name, with its metadata. */
int pdb_select_run(struct pdb_db *db, const struct pdb_selection *selection, const char *id_or_name,
                   struct pdb_run *run, struct pdb_error *err);
int pdb_select_run_by_id(struct pdb_db *db, int32_t run_id, struct pdb_run *run,
                         struct pdb_error *err);

#endif
