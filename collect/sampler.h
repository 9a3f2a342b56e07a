/* Samples where a thread computes, on a timer of its CPU time: that one never fires in a sleep.
 * Only the program counter is taken, since unwinding a stack from a signal can crash the program.
 */
#ifndef PDB_COLLECT_SAMPLER_H
#define PDB_COLLECT_SAMPLER_H

#include "collect/thread.h"

#include <time.h>

enum { PDB_SAMPLE_SLOTS = 1 << 17 };

struct pdb_sample {
    const struct pdb_node *node; /* NULL for a free slot */
    uintptr_t address;
    uint64_t intervals;
};

struct pdb_sampler {
    timer_t timer;
    bool is_running, overflowed;
    uint32_t used;
    uint64_t intervals; /* in all */
    struct pdb_sample samples[PDB_SAMPLE_SLOTS];
};

/* Call these from the thread itself. They do nothing unless sampling is on. */
void pdb_sampler_start(struct pdb_thread *thread);
void pdb_sampler_stop(struct pdb_thread *thread);

#endif
