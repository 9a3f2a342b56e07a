#include "loader/tar.h"

#include "core/memory.h"
#include "core/text.h"
#include "core/wire.h"
#include "loader/input.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BLOCK = 512,
    NAME_BYTES = 100,
    SIZE_AT = 124,
    SIZE_BYTES = 12,
    TYPE_AT = 156,
    MAGIC_AT = 257
};

bool pdb_is_tar(const char *head, size_t length)
{
    return length >= MAGIC_AT + 5 && memcmp(head + MAGIC_AT, "ustar", 5) == 0;
}

/* Octal, or for members of 8 GiB and more, binary. */
static uint64_t member_size(const char *header)
{
    char digits[SIZE_BYTES + 1] = "";

    if ((uint8_t)header[SIZE_AT] == 0x80)
        return pdb_load_unsigned(header + SIZE_AT + 4, 8, true);
    memcpy(digits, header + SIZE_AT, SIZE_BYTES);
    return strtoull(digits, NULL, 8);
}

/* The other way to give a large size: a pax record such as "19 size=9663676416\n". */
static int read_extended_size(int fd, struct pdb_tar_member records, uint64_t *size,
                              struct pdb_error *err)
{
    char text[BLOCK + 1] = "";

    if (pdb_read_at(fd, text, PDB_MIN(records.size, BLOCK), records.offset, err) < 0)
        return -1;
    const char *record = strstr(text, " size=");
    *size = record ? strtoull(record + strlen(" size="), NULL, 10) : 0;
    return 0;
}

static void add_member(struct pdb_tar *tar, const char *name, struct pdb_tar_member member)
{
    const uint32_t known = tar->names.count;
    const uint32_t number = pdb_index_add_text(&tar->names, pdb_base_name(name));
    tar->members = pdb_extend(tar->members, known, tar->names.count, sizeof member);
    tar->members[number] = member;
}

static int index_members(struct pdb_tar *tar, uint64_t length, struct pdb_error *err)
{
    static const char zeros[BLOCK] = {0};
    char header[BLOCK], name[NAME_BYTES + 1] = "";
    uint64_t extended_size = 0;
    bool ended = false;

    /* Cube 4.4 puts zero blocks between members too, so only the file's end is the end. */
    for (uint64_t at = 0; at + BLOCK <= length;) {
        if (pdb_read_at(tar->fd, header, BLOCK, at, err) < 0)
            return -1;
        ended = memcmp(header, zeros, BLOCK) == 0;
        if (!ended && !pdb_is_tar(header, BLOCK))
            return pdb_fail(err, "byte %" PRIu64 ": the archive is damaged: no member starts here",
                            at);
        at += BLOCK;
        if (ended)
            continue;
        const struct pdb_tar_member member = {at,
                                              extended_size ? extended_size : member_size(header)};
        memcpy(name, header, NAME_BYTES);
        extended_size = 0;
        if (member.size > length - at)
            return pdb_fail(err, "it is cut short at byte %" PRIu64 ", inside its member %s",
                            length, name);
        if (header[TYPE_AT] == 'x' && read_extended_size(tar->fd, member, &extended_size, err) < 0)
            return -1;
        if (header[TYPE_AT] == '0' || header[TYPE_AT] == '\0')
            add_member(tar, name, member);
        at += (member.size + BLOCK - 1) / BLOCK * BLOCK;
    }
    if (!ended)
        return pdb_fail(err, "it is cut short at byte %" PRIu64 ", after its member %s", length,
                        name);
    return 0;
}

int pdb_tar_open(struct pdb_tar *tar, const char *path, struct pdb_error *err)
{
    struct stat status;

    *tar = (struct pdb_tar){.fd = pdb_open_seekable(path, err)};
    if (tar->fd < 0)
        return -1;
    if (fstat(tar->fd, &status) < 0)
        return pdb_fail(err, "cannot read it: %s", strerror(errno));
    return index_members(tar, (uint64_t)status.st_size, err);
}

const struct pdb_tar_member *pdb_tar_find(const struct pdb_tar *tar, const char *name)
{
    const uint32_t number = pdb_index_find_text(&tar->names, name);
    return number == PDB_NONE ? NULL : &tar->members[number];
}

void pdb_tar_close(struct pdb_tar *tar)
{
    if (tar->fd >= 0)
        close(tar->fd);
    pdb_index_free(&tar->names);
    free(tar->members);
    *tar = (struct pdb_tar){.fd = -1};
}
