#include "analysis/scaling.h"

#include "analysis/costs.h"
#include "core/memory.h"

#include <math.h>

static int sum_metric(const struct pdb_study *study, const struct pdb_run *run, const char *name,
                      double *work, struct pdb_error *err)
{
    const struct pdb_scope scope = {.metric = name};
    struct pdb_outline outline;
    int rc = pdb_outline_open(&outline, study->db, run, &scope, err) == 0
                 ? pdb_outline_need_events(&outline, err)
                 : -1;

    *work = 0;
    for (uint32_t event = 0; rc == 0 && event < outline.profile.event_count; event++)
        *work += outline.profile.events[event].overlaps ? 0 : outline.events[event].exclusive.sum;
    pdb_outline_free(&outline);
    return rc;
}

int pdb_work_done(const struct pdb_study *study, const struct pdb_point *point, double *work,
                  char **unit, struct pdb_error *err)
{
    const struct pdb_run *run = point->members[point->time.middle[0]].run;
    const char *name = study->request->work;
    struct pdb_outline outline = {0};
    char buffer[PDB_NUMBER_BYTES];
    int rc = 0;

    *work = NAN;
    if (!pdb_same(study->unit, PDB_SECONDS) || (!name && !pdb_same(run->format, "pdbp")))
        return 0;
    if (name && pdb_run_get(run, name, buffer)) {
        *work = pdb_axis_value(&(struct pdb_series_rules){.axis = name}, run);
    } else {
        rc = pdb_outline_open(&outline, study->db, run, &(struct pdb_scope){.any_metric = true},
                              err);
        for (uint32_t i = 0; i < outline.profile.metric_count && !name; i++)
            name = pdb_same(outline.profile.metrics[i].unit, PDB_WORK)
                       ? outline.profile.metrics[i].name
                       : NULL;
        if (rc == 0 && name)
            rc = sum_metric(study, run, name, work, err);
    }
    if (name)
        pdb_replace(unit, name);
    pdb_outline_free(&outline);
    return rc == 0 ? 0 : -1;
}
