#include "analysis/effort.h"

#include "analysis/costs.h"
#include "core/event_name.h"
#include "core/memory.h"

#include <math.h>
#include <string.h>

const char *const pdb_instruction_metrics[] = {"PAPI_TOT_INS", "perf::INSTRUCTIONS", "instructions",
                                               NULL};
const char *const pdb_cycle_metrics[] = {"PAPI_TOT_CYC", "perf::CYCLES", "cycles", NULL};
const char *const pdb_work_metrics[] = {"PAPI_TOT_INS",
                                        "perf::INSTRUCTIONS",
                                        "instructions",
                                        "PAPI_FP_OPS",
                                        "PAPI_DP_OPS",
                                        "PAPI_FP_INS",
                                        NULL};

enum pdb_role pdb_role_of(const struct pdb_event *event)
{
    static const char *const waits[] = {"barrier", "wait", "_lock", "idle"};
    const bool of_threads =
        pdb_same(event->group, PDB_GROUP_OPENMP) || pdb_same(event->group, "pthread");
    const char *caller = strstr(event->name, " in ");

    if (event->overlaps)
        return PDB_NO_ROLE;
    if (pdb_same(event->group, PDB_GROUP_MPI))
        return PDB_IN_MPI;
    for (size_t i = 0; i < PDB_LENGTH(waits) && of_threads; i++)
        if (strcasestr(event->name, waits[i]) &&
            (!caller || strcasestr(event->name, waits[i]) < caller))
            return PDB_THREAD_WAITING;
    return pdb_same(event->group, PDB_GROUP_IDLE) || pdb_same(event->name, "pthread_join")
               ? PDB_THREAD_WAITING
               : PDB_USEFUL;
}

bool pdb_synchronises_all(const char *event)
{
    static const char *const starts[] = {"MPI_Barrier", "MPI_All", "MPI_Reduce_scatter"};

    for (size_t i = 0; i < PDB_LENGTH(starts); i++)
        if (pdb_starts_with(event, starts[i]))
            return true;
    return false;
}

static int add_nodes(struct pdb_outline *outline, enum pdb_plane plane,
                     const struct pdb_nodes *nodes, double weight, double sums[],
                     struct pdb_error *err)
{
    return pdb_outline_add_vectors(outline, (int32_t)outline->metric, plane, nodes, weight, sums,
                                   err);
}

/* Without a tree, a location's longest event is its root. */
static int read_flat_totals(struct pdb_outline *outline, double totals[], struct pdb_error *err)
{
    const double least = 0.3 * pdb_outline_metric(outline)->stated.mean;
    struct pdb_nodes startup = {0};
    int rc = 0;

    for (uint32_t event = 0; event < outline->profile.event_count && rc == 0; event++) {
        const struct pdb_event *about = &outline->profile.events[event];
        if (outline->scope->exclude_startup && pdb_event_is_startup(about->name))
            *PDB_APPEND(startup.items, startup.count) = event;
        if (about->overlaps || !(outline->events[event].inclusive.max >= least))
            continue;
        double *values =
            pdb_outline_sum(outline, PDB_EVENT_INCLUSIVE, &(struct pdb_nodes){&event, 1}, err);
        for (int32_t i = 0; values && i < outline->run->locations; i++)
            totals[i] = fmax(totals[i], values[i]);
        rc = values ? 0 : -1;
        free(values);
    }
    if (rc == 0)
        rc = add_nodes(outline, PDB_EVENT_INCLUSIVE, &startup, -1, totals, err);
    free(startup.items);
    return rc;
}

static int read_totals(struct pdb_outline *outline, double totals[], struct pdb_error *err)
{
    const struct pdb_profile *profile = &outline->profile;
    struct pdb_nodes roots = {0};

    if (!outline->inside)
        return read_flat_totals(outline, totals, err);
    for (uint32_t path = 0; path < profile->path_count && !outline->scope->region; path++) {
        const struct pdb_event *event = &profile->events[profile->paths[path].event];
        if (profile->paths[path].parent == PDB_NONE && !event->overlaps &&
            !pdb_same(event->source_name, "TASKS"))
            *PDB_APPEND(roots.items, roots.count) = path;
    }
    const int rc = add_nodes(outline, PDB_PATH_INCLUSIVE,
                             outline->scope->region ? &outline->tops : &roots, 1, totals, err);
    free(roots.items);
    return rc < 0 ? -1 : add_nodes(outline, PDB_PATH_INCLUSIVE, &outline->cuts, -1, totals, err);
}

static double *read_role(struct pdb_outline *outline, enum pdb_role role, struct pdb_error *err)
{
    bool *chosen = pdb_outline_events_inside(outline);

    for (uint32_t event = 0; event < outline->profile.event_count; event++)
        chosen[event] &= pdb_role_of(&outline->profile.events[event]) == role;
    double *sums = pdb_outline_sum_events(outline, chosen, err);
    free(chosen);
    return sums;
}

/* TAU gives a worker thread the program's root timer, whose own time there is idleness. */
static int leave_out_idle_roots(struct pdb_outline *outline, double useful[], struct pdb_error *err)
{
    for (uint32_t event = 0; event < outline->profile.event_count && !outline->scope->region;
         event++) {
        if (!pdb_same(outline->profile.events[event].name, ".TAU application"))
            continue;
        double *idle =
            pdb_outline_sum(outline, PDB_EVENT_EXCLUSIVE, &(struct pdb_nodes){&event, 1}, err);
        if (!idle)
            return -1;
        for (int32_t i = 0; i < outline->run->locations; i++)
            useful[i] = outline->master[i] ? useful[i] : fmax(useful[i] - idle[i], 0);
        free(idle);
    }
    return 0;
}

int pdb_read_effort(struct pdb_outline *outline, struct pdb_effort *effort, struct pdb_error *err)
{
    *effort = (struct pdb_effort){0};
    if (!outline->run->per_rank || outline->derived ||
        pdb_outline_metric(outline)->combine != PDB_SUM ||
        (outline->scope->region && outline->run->tree != PDB_TREE_FULL)) {
        pdb_error_set(
            err, false, "run %d %s", outline->run->id,
            !outline->run->per_rank ? "is a summary: it has no values per rank"
            : outline->scope->region && outline->run->tree != PDB_TREE_FULL
                ? "has no whole call tree to say how much of a region is MPI"
                : "cannot be divided into useful work and MPI by a formula, minimum or maximum");
        return PDB_LACKING;
    }
    if (pdb_outline_need_locations(outline, err) < 0 || pdb_outline_narrow(outline, err) != 0)
        return -1;
    effort->total = pdb_alloc((size_t)outline->run->locations, sizeof(double));
    if (read_totals(outline, effort->total, err) < 0 ||
        !(effort->mpi = read_role(outline, PDB_IN_MPI, err)) ||
        !(effort->useful = read_role(outline, PDB_THREAD_WAITING, err)))
        return -1;
    for (int32_t i = 0; i < outline->run->locations; i++) {
        const double useful = effort->total[i] - effort->mpi[i] - effort->useful[i];
        effort->useful[i] = useful < 0 ? 0 : useful;
    }
    return leave_out_idle_roots(outline, effort->useful, err);
}

int pdb_read_effort_in(const struct pdb_outline *outline, const char *const metrics[],
                       struct pdb_effort *effort, const char **name, struct pdb_error *err)
{
    struct pdb_scope scope = *outline->scope;
    struct pdb_outline other;

    *effort = (struct pdb_effort){0};
    while (*metrics && pdb_profile_find_metric(&outline->profile, *metrics) == PDB_NONE)
        metrics++;
    scope.metric = *name = *metrics;
    if (!*name)
        return 0;
    int rc = pdb_outline_open(&other, outline->db, outline->run, &scope, err);
    if (rc == 0)
        rc = pdb_read_effort(&other, effort, err);
    pdb_outline_free(&other);
    return rc;
}

void pdb_effort_free(struct pdb_effort *effort)
{
    free(effort->total);
    free(effort->mpi);
    free(effort->useful);
    *effort = (struct pdb_effort){0};
}
