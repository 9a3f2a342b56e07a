/* Hardware and software counters, charged to a thread's open node at each of its events. */
#ifndef PDB_COLLECT_COUNTERS_H
#define PDB_COLLECT_COUNTERS_H

#include "collect/tree.h"

enum { PDB_MOST_COUNTERS = 32 };

/* A bit for each of the settings' counters that some thread could not count. */
extern uint32_t pdb_failed_counters;

/* Call these from the tree's own thread; the first under pdb_guarded. */
void pdb_counters_start(struct pdb_tree_of_thread *tree);
void pdb_counters_stop(struct pdb_tree_of_thread *tree);

/* A way to count. `add` returns NULL, or why it cannot. `read` gives the counts so far, in the
 * order in which they were added. */
struct pdb_counter_source {
    void *(*open)(void);
    const char *(*add)(void *set, const char *name);
    const char *(*start)(void *set);
    bool (*read)(void *set, int64_t counts[]);
    void (*close)(void *set);
};

extern const struct pdb_counter_source pdb_papi_source, pdb_kernel_source;

#endif
