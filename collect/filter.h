/* The filter file: which functions and regions are not measured. */
#ifndef PDB_COLLECT_FILTER_H
#define PDB_COLLECT_FILTER_H

#include "collect/tree.h"

bool pdb_is_filtered(const struct pdb_node *node);

#endif
