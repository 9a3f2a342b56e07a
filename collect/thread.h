/* What is kept for each thread. A new thread takes over the record of one that has ended, so a
 * program that starts millions of them needs only as many records as run at once. */
#ifndef PDB_COLLECT_THREAD_H
#define PDB_COLLECT_THREAD_H

#include "collect/session.h"
#include "collect/tree.h"

#include <stddef.h>

enum { PDB_MOST_THREADS = 4096 };

struct pdb_sent {
    uint64_t messages, bytes;
};

struct pdb_thread {
    struct pdb_tree_of_thread tree;
    struct pdb_sampler *sampler;
    struct pdb_sent *sent; /* by rank in the job; NULL until it sends */
    void *scratch;         /* for the requests of the present MPI call */
    size_t scratch_bytes;
    void *signal_stack;
    bool in_use;
    bool is_openmp_worker;
    uint64_t team_ended; /* when its last parallel region did, if it has not been told yet */
    struct pdb_thread *next;
};

/* The first is the main thread's. */
extern struct pdb_thread *pdb_threads;
extern PDB_PER_THREAD struct pdb_thread *pdb_own_thread;

struct pdb_thread *pdb_thread_adopt(void);

/* NULL if nothing is to be recorded now. */
static inline struct pdb_thread *pdb_thread_self(void)
{
    if (PDB_UNLIKELY(pdb_busy))
        return NULL;
    if (PDB_UNLIKELY(!pdb_own_thread))
        return pdb_session.state == PDB_OFF ? NULL : pdb_thread_adopt();
    return pdb_own_thread;
}

/* Makes the main thread's record, open since `start`. */
bool pdb_threads_begin(uint64_t start);

/* Before a last harvest: stops this thread's samples and reads its counters. */
void pdb_thread_settle(void);

/* The definition that ours hides. NULL if there is none. */
void *pdb_next_symbol(const char *name);

#endif
