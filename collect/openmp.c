/* OpenMP's parallel regions, tasks and waits, from runtimes that offer OMPT. */
#include "collect/session.h"
#include "collect/thread.h"

#if __has_include(<omp-tools.h>)

#include <omp-tools.h>
#include <stdlib.h>

static const struct pdb_routine parallel = {"!$omp parallel", .holds_work = true,
                                            .named_by_caller = true};
static const struct pdb_routine task = {"!$omp task", .holds_work = true};
static const struct pdb_routine barrier = {"!$omp barrier"};
static const struct pdb_routine implicit_barrier = {"!$omp implicit barrier"};
static const struct pdb_routine taskwait = {"!$omp taskwait"};
static const struct pdb_routine critical_wait = {"!$omp critical wait"};

struct team {
    const struct pdb_node *region; /* the master's */
    uint32_t size;
    struct pdb_thread *members[];
};

enum task_state { IMPLICIT, WAITING, RUNNING };

static void enter(const struct pdb_routine *routine, const void *address)
{
    struct pdb_thread *thread = pdb_thread_self();
    struct pdb_node *node = thread ? pdb_tree_at(&thread->tree, address, routine) : NULL;

    if (node)
        pdb_tree_enter(&thread->tree, node);
}

/* LLVM's runtime tells a worker that a region has ended only when the next begins. */
static uint64_t end_for(const struct pdb_thread *thread)
{
    const uint64_t ended = __atomic_load_n(&thread->team_ended, __ATOMIC_ACQUIRE);
    return ended ? ended : pdb_ticks();
}

static void leave(const struct pdb_routine *routine)
{
    struct pdb_thread *thread = pdb_thread_self();

    for (const struct pdb_node *node = thread ? thread->tree.current : NULL; node && node->entered;
         node = node->parent) {
        if (node->routine == routine)
            pdb_tree_unwind(&thread->tree, node, end_for(thread));
        if (node->routine == routine || node->routine == &parallel)
            return;
    }
}

static void on_parallel_begin(ompt_data_t *task_data, const ompt_frame_t *frame, ompt_data_t *data,
                              unsigned int size, int flags, const void *address)
{
    const struct pdb_thread *thread = pdb_thread_self();

    (void)task_data, (void)frame, (void)flags;
    data->ptr = NULL;
    if (!thread)
        return;
    const struct pdb_node *outside = thread->tree.current;
    enter(&parallel, address);
    if (thread->tree.current == outside)
        return;
    pdb_busy = true;
    struct team *team = calloc(1, sizeof *team + size * sizeof(struct pdb_thread *));
    pdb_busy = false;
    if (team) {
        team->region = thread->tree.current;
        team->size = size;
    }
    data->ptr = team;
}

static void on_parallel_end(ompt_data_t *data, ompt_data_t *task_data, int flags,
                            const void *address)
{
    struct team *team = data->ptr;
    const uint64_t now = pdb_ticks();

    (void)task_data, (void)flags, (void)address;
    if (!team)
        return;
    for (uint32_t i = 1; i < team->size; i++)
        if (team->members[i] && team->members[i]->tree.current->routine == &implicit_barrier)
            __atomic_store_n(&team->members[i]->team_ended, now, __ATOMIC_RELEASE);
    leave(&parallel);
    data->ptr = NULL;
    free(team);
}

/* A worker's region lies at the same call path as its master's. */
static struct pdb_node *mirror(struct pdb_tree_of_thread *tree, const struct pdb_node *model)
{
    if (!model->parent)
        return tree->root;
    struct pdb_node *parent = mirror(tree, model->parent);
    const struct pdb_node_spec spec = {(enum pdb_node_kind)model->kind, model->key, model->routine,
                                       model->name, model->name_length};
    return parent ? pdb_tree_child(tree, parent, &spec) : NULL;
}

static void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *data,
                             ompt_data_t *task_data, unsigned int size, unsigned int index,
                             int flags)
{
    struct pdb_thread *thread =
        index > 0 && !(flags & ompt_task_initial) ? pdb_thread_self() : NULL;

    (void)task_data, (void)size;
    if (!thread || thread == pdb_threads)
        return;
    struct pdb_tree_of_thread *tree = &thread->tree;
    while (tree->current != tree->root)
        pdb_tree_unwind(tree, tree->current, end_for(thread));
    thread->team_ended = 0;
    thread->is_openmp_worker = true;
    struct team *team = endpoint == ompt_scope_begin ? data->ptr : NULL;
    struct pdb_node *region = team && index < team->size ? mirror(tree, team->region) : NULL;
    if (region) {
        team->members[index] = thread;
        pdb_tree_enter(tree, region);
    }
}

static void on_wait(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *data,
                    ompt_data_t *task_data, const void *address)
{
    const bool is_explicit = kind == ompt_sync_region_barrier_explicit;
    const struct pdb_routine *routine =
        is_explicit ? &barrier
        : kind == ompt_sync_region_taskwait || kind == ompt_sync_region_taskgroup
            ? &taskwait
            : &implicit_barrier;

    (void)data, (void)task_data;
    /* Only the master is told where an implicit barrier is. */
    if (endpoint == ompt_scope_begin)
        enter(routine, is_explicit ? address : NULL);
    else
        leave(routine);
}

static void on_task_create(ompt_data_t *creator, const ompt_frame_t *frame, ompt_data_t *data,
                           int flags, int has_dependences, const void *address)
{
    (void)creator, (void)frame, (void)has_dependences, (void)address;
    data->value = flags & ompt_task_explicit ? WAITING : IMPLICIT;
}

/* Tasks run inside barriers, and must not count as waiting. */
static void on_task_switch(ompt_data_t *prior, ompt_task_status_t status, ompt_data_t *next)
{
    (void)status;
    if (!prior || !next)
        return;
    if (next->value == WAITING) {
        next->value = RUNNING;
        enter(&task, NULL);
    } else if (prior->value == RUNNING) {
        prior->value = WAITING;
        leave(&task);
    }
}

static void on_mutex_acquire(ompt_mutex_t kind, unsigned int hint, unsigned int implementation,
                             ompt_wait_id_t id, const void *address)
{
    (void)hint, (void)implementation, (void)id;
    if (kind == ompt_mutex_critical || kind == ompt_mutex_ordered)
        enter(&critical_wait, address);
}

static void on_mutex_acquired(ompt_mutex_t kind, ompt_wait_id_t id, const void *address)
{
    (void)id, (void)address;
    if (kind == ompt_mutex_critical || kind == ompt_mutex_ordered)
        leave(&critical_wait);
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data)
{
    const ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");

    (void)device, (void)data;
    set(ompt_callback_parallel_begin, (ompt_callback_t)on_parallel_begin);
    set(ompt_callback_parallel_end, (ompt_callback_t)on_parallel_end);
    set(ompt_callback_implicit_task, (ompt_callback_t)on_implicit_task);
    set(ompt_callback_sync_region_wait, (ompt_callback_t)on_wait);
    set(ompt_callback_task_create, (ompt_callback_t)on_task_create);
    set(ompt_callback_task_schedule, (ompt_callback_t)on_task_switch);
    set(ompt_callback_mutex_acquire, (ompt_callback_t)on_mutex_acquire);
    set(ompt_callback_mutex_acquired, (ompt_callback_t)on_mutex_acquired);
    return 1;
}

static void finalize(ompt_data_t *data)
{
    (void)data;
}

PDB_EXPORT ompt_start_tool_result_t *ompt_start_tool(unsigned int version, const char *runtime);

ompt_start_tool_result_t *ompt_start_tool(unsigned int version, const char *runtime)
{
    static ompt_start_tool_result_t tool = {initialize, finalize};

    (void)version, (void)runtime;
    return pdb_session_prepare() == PDB_OFF ? NULL : &tool;
}

#endif
