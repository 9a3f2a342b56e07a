/* Writes a native file from one process. It gets its name only once it is whole. */
#ifndef PDB_LOADER_PDBP_FILE_H
#define PDB_LOADER_PDBP_FILE_H

#include "core/pdbp.h"

struct pdb_pdbp_file {
    struct pdb_pdbp_writer writer;
    struct pdb_pdbp_layout layout;
    char *path, *draft;
    int fd;
    uint64_t offset;
    uint32_t locations_written;
};

/* The profile's definitions must be complete. */
int pdb_pdbp_file_create(struct pdb_pdbp_file *file, const char *path,
                         const struct pdb_profile *profile, const struct pdb_pdbp_layout *layout,
                         struct pdb_error *err);
/* A sink whose context is the file. All blocks of a range must come before the next range. */
int pdb_pdbp_file_take(void *file, const struct pdb_profile *profile, const struct pdb_block *block,
                       struct pdb_error *err);
int pdb_pdbp_file_commit(struct pdb_pdbp_file *file, struct pdb_error *err);
/* Call it always; it removes a file that was not committed. */
void pdb_pdbp_file_close(struct pdb_pdbp_file *file);

#endif
