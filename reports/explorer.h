/* The report's view of one run: linked panes, flame graph, call graph and messages. */
#ifndef PDB_REPORTS_EXPLORER_H
#define PDB_REPORTS_EXPLORER_H

#include "core/buffer.h"
#include "core/table.h"

/* Appends an HTML fragment, with its style and script, for the tables of analysis/explorer.h. A
 * page can hold one. */
void pdb_write_explorer(struct pdb_buffer *html, const struct pdb_result *result);

#endif
