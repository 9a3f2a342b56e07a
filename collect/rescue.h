/* Saves the profile of a process that is about to die. A signal handler may not allocate or take
 * locks, so it wakes a thread that does the writing, waits for a bounded time, and then lets the
 * signal take the course that it would have taken. */
#ifndef PDB_COLLECT_RESCUE_H
#define PDB_COLLECT_RESCUE_H

#include <stdbool.h>

void pdb_rescue_start(void);
void pdb_rescue_stop(void);
/* Returns once the profile is saved. The reason follows "rank N". */
void pdb_rescue(const char *reason);

/* The same for an exit, which may come from a signal handler. False if there is no such thread. */
bool pdb_rescue_at_exit(int status);

/* Once each, around MPI_Init: take our handlers away, and put them in front of the present ones. */
void pdb_rescue_disarm(void);
void pdb_rescue_rearm(void);

#endif
