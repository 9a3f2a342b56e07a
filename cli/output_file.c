#include "cli/output_file.h"

#include "core/memory.h"
#include "core/text.h"
#include "loader/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int pdb_write_output(const char *path, const struct pdb_buffer *bytes, struct pdb_error *err)
{
    struct stat status;

    if (pdb_same(path, "-"))
        return pdb_write_all(STDOUT_FILENO, bytes->data, bytes->length, err);

    /* A link or a device must be written through, not replaced. */
    const bool in_place = lstat(path, &status) == 0 && !S_ISREG(status.st_mode);
    char *draft = in_place ? pdb_strdup(path) : pdb_format("%s.%d.part", path, (int)getpid());
    const int fd =
        open(draft, O_WRONLY | O_CREAT | O_CLOEXEC | (in_place ? O_TRUNC : O_EXCL), 0666);
    int rc = fd < 0 ? pdb_fail(err, "%s", strerror(errno))
                    : pdb_write_all(fd, bytes->data, bytes->length, err);

    if (fd >= 0 && (close(fd) < 0 || (rc == 0 && !in_place && rename(draft, path) < 0)))
        rc = pdb_fail(err, "%s", strerror(errno));
    if (rc < 0 && fd >= 0 && !in_place)
        unlink(draft);
    free(draft);
    return rc < 0 ? pdb_fail_within(err, "cannot write %s", path) : 0;
}
