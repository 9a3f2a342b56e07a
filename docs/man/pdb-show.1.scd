# DESCRIPTION

Shows one run: by default its costliest events, by exclusive time. Values are
means over all threads of all ranks, where one that never ran the event counts
0. A summary, such as a PETSc log, has no values per rank, and what it does not
state stays empty.
