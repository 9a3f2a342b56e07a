#include "collect/counters.h"

#ifdef PDB_WITH_PAPI

#include "core/memory.h"
#include "core/text.h"

#include <papi.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static int library_status = PAPI_ENOINIT;

static void *open_set(void)
{
    int *set = pdb_alloc(1, sizeof *set);

    if (library_status == PAPI_ENOINIT) {
        library_status = PAPI_library_init(PAPI_VER_CURRENT);
        if (library_status == PAPI_VER_CURRENT)
            library_status = PAPI_thread_init(pthread_self);
    }
    *set = PAPI_NULL;
    if (library_status == PAPI_OK)
        PAPI_create_eventset(set);
    return set;
}

/* Only ever called under the collector's lock. */
static const char *explain(int status)
{
    static char text[PAPI_HUGE_STR_LEN + 64];
    const PAPI_component_info_t *cpu =
        library_status == PAPI_OK ? PAPI_get_component_info(0) : NULL;
    const char *error = PAPI_strerror(status);

    if (status == PAPI_OK)
        return NULL;
    if (cpu && cpu->disabled && *cpu->disabled_reason)
        snprintf(text, sizeof text, "PAPI cannot count on this machine (%s)", cpu->disabled_reason);
    else
        snprintf(text, sizeof text, "PAPI says \"%s\"%s", error ? error : "wrong version",
                 status == PAPI_ENOEVNT ? "; virtual machines list events that they cannot count"
                                        : "");
    return text;
}

static const char *add(void *set, const char *name)
{
    /* These happen in the kernel, and PAPI's default of user mode would count 0. */
    if (pdb_same(name, "perf::CONTEXT-SWITCHES") || pdb_same(name, "perf::CPU-MIGRATIONS"))
        return "";
    return explain(library_status == PAPI_OK ? PAPI_add_named_event(*(int *)set, name)
                                             : library_status);
}

static const char *start(void *set)
{
    return explain(PAPI_start(*(int *)set));
}

static bool read_set(void *set, int64_t counts[])
{
    long long values[PDB_MOST_COUNTERS] = {0};
    const int status = PAPI_read(*(int *)set, values);

    memcpy(counts, values, sizeof values);
    return status == PAPI_OK;
}

static void close_set(void *context)
{
    int *set = context;

    if (*set != PAPI_NULL) {
        PAPI_stop(*set, NULL);
        PAPI_cleanup_eventset(*set);
        PAPI_destroy_eventset(set);
        PAPI_unregister_thread();
    }
    free(set);
}

const struct pdb_counter_source pdb_papi_source = {open_set, add, start, read_set, close_set};

#else

static void *open_set(void)
{
    static char nothing;
    return &nothing;
}

static const char *add(void *set, const char *name)
{
    (void)set;
    (void)name;
    return "this PerfDB was built without PAPI";
}

static void close_set(void *set)
{
    (void)set;
}

const struct pdb_counter_source pdb_papi_source = {
    .open = open_set, .add = add, .close = close_set};

#endif
