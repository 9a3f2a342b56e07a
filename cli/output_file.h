/* Files that commands write: whole, or not at all. */
#ifndef PDB_CLI_OUTPUT_FILE_H
#define PDB_CLI_OUTPUT_FILE_H

#include "core/buffer.h"
#include "core/error.h"

/* "-" is the standard output. */
int pdb_write_output(const char *path, const struct pdb_buffer *bytes, struct pdb_error *err);

#endif
