/* An index of a ustar archive's members. Header checksums are not checked: Score-P 8 and 9 write
 * wrong ones. */
#ifndef PDB_LOADER_TAR_H
#define PDB_LOADER_TAR_H

#include "core/error.h"
#include "core/index.h"

struct pdb_tar_member {
    uint64_t offset, size;
};

struct pdb_tar {
    int fd;
    struct pdb_index names; /* without folders */
    struct pdb_tar_member *members;
};

bool pdb_is_tar(const char *head, size_t length);
/* Close it even if opening failed. */
int pdb_tar_open(struct pdb_tar *tar, const char *path, struct pdb_error *err);
/* NULL if there is no such member. */
const struct pdb_tar_member *pdb_tar_find(const struct pdb_tar *tar, const char *name);
void pdb_tar_close(struct pdb_tar *tar);

#endif
