/* The kernel's own generic counters under PAPI's names for them. They work where PAPI is missing,
 * or is older than the processor and so refuses to count anything. */
#include "collect/counters.h"

#include "core/memory.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct {
    const char *name;
    uint32_t type, config;
    bool in_kernel;
} events[] = {
    {"perf::TASK-CLOCK", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {"perf::CPU-CLOCK", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    {"perf::PAGE-FAULTS", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"perf::MINOR-FAULTS", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"perf::MAJOR-FAULTS", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"perf::CONTEXT-SWITCHES", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, true},
    {"perf::CPU-MIGRATIONS", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS, true},
    {"perf::CYCLES", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"perf::INSTRUCTIONS", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"perf::CACHE-MISSES", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"perf::BRANCH-MISSES", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
};

struct set {
    int fds[PDB_MOST_COUNTERS];
    uint32_t count;
};

static void *open_set(void)
{
    return pdb_alloc(1, sizeof(struct set));
}

static const char *add(void *context, const char *name)
{
    struct set *set = context;

    for (size_t i = 0; i < PDB_LENGTH(events); i++) {
        if (strcasecmp(events[i].name, name) != 0)
            continue;
        /* Pinned: it fails, rather than count only some of the time. */
        struct perf_event_attr wanted = {.type = events[i].type,
                                         .size = sizeof wanted,
                                         .config = events[i].config,
                                         .pinned = true,
                                         .exclude_kernel = !events[i].in_kernel,
                                         .exclude_hv = true};
        const int fd = (int)syscall(SYS_perf_event_open, &wanted, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
        if (fd < 0)
            return errno == EACCES || errno == EPERM ? "kernel.perf_event_paranoid forbids it"
                                                     : "this machine cannot count it";
        set->fds[set->count++] = fd;
        return NULL;
    }
    return "";
}

static const char *start(void *set)
{
    (void)set;
    return NULL;
}

static bool read_set(void *context, int64_t counts[])
{
    const struct set *set = context;

    for (uint32_t i = 0; i < set->count; i++)
        if (read(set->fds[i], &counts[i], sizeof counts[i]) != sizeof counts[i])
            return false;
    return true;
}

static void close_set(void *context)
{
    struct set *set = context;

    while (set->count > 0)
        close(set->fds[--set->count]);
    free(set);
}

const struct pdb_counter_source pdb_kernel_source = {open_set, add, start, read_set, close_set};
