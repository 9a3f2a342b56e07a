#include "loader/pdbp_file.h"

#include "core/memory.h"
#include "core/text.h"
#include "loader/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static int drain(struct pdb_pdbp_file *file, struct pdb_error *err)
{
    struct pdb_buffer *bytes = &file->writer.bytes;

    if (pdb_write_all(file->fd, bytes->data, bytes->length, err) < 0)
        return pdb_fail_within(err, "%s", file->path);
    file->offset += bytes->length;
    pdb_buffer_truncate(bytes, 0);
    return 0;
}

int pdb_pdbp_file_create(struct pdb_pdbp_file *file, const char *path,
                         const struct pdb_profile *profile, const struct pdb_pdbp_layout *layout,
                         struct pdb_error *err)
{
    const char *name = pdb_base_name(path);

    *file = (struct pdb_pdbp_file){
        .layout = *layout,
        .path = pdb_strdup(path),
        .draft = pdb_format("%.*s.%s.%ld", (int)(name - path), path, name, (long)getpid()),
    };
    file->fd = open(file->draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (file->fd < 0)
        return pdb_fail(err, "%s: cannot create it: %s", path, strerror(errno));
    pdb_pdbp_write_head(&file->writer, profile, layout);
    return drain(file, err);
}

int pdb_pdbp_file_take(void *context, const struct pdb_profile *profile,
                       const struct pdb_block *block, struct pdb_error *err)
{
    struct pdb_pdbp_file *file = context;

    if (block->first == file->locations_written) {
        pdb_pdbp_write_locations(&file->writer, profile, block->first, block->width);
        file->locations_written += block->width;
    }
    pdb_pdbp_write_block(&file->writer, block, &file->layout);
    return drain(file, err);
}

int pdb_pdbp_file_commit(struct pdb_pdbp_file *file, struct pdb_error *err)
{
    pdb_pdbp_write_end(&file->writer, file->offset, file->writer.checksum_sum);
    if (drain(file, err) < 0)
        return -1;
    const int closed = close(file->fd);
    file->fd = -1;
    if (closed < 0 || rename(file->draft, file->path) < 0)
        return pdb_fail(err, "%s: cannot write: %s", file->path, strerror(errno));
    return 0;
}

void pdb_pdbp_file_close(struct pdb_pdbp_file *file)
{
    if (file->draft) {
        if (file->fd >= 0)
            close(file->fd);
        unlink(file->draft);
    }
    pdb_buffer_free(&file->writer.bytes);
    free(file->path);
    free(file->draft);
    *file = (struct pdb_pdbp_file){0};
}
