#include "store/save.h"

#include "core/memory.h"
#include "store/save_parts.h"

#include <math.h>

enum { LOCATIONS_PER_BLOCK = 4096 };

struct pdb_saver {
    struct pdb_copy copy;
    int32_t run_id;
    uint32_t *bounds; /* of the location blocks so far */
    uint32_t bound_count;
    bool open;
};

int pdb_store_find_content(struct pdb_db *db, const char *digest, const char *app, int32_t *run_id,
                           struct pdb_error *err)
{
    struct pdb_statement statement = {0};
    double found;

    pdb_bind(&statement, digest);
    pdb_bind(&statement, app);
    if (pdb_query_number(db, &statement,
                         "SELECT min(run_id) FROM perfdb_store.runs WHERE digest = $1 "
                         "AND ($2::text IS NULL OR $2 IN (app, first_app))",
                         &found, err) < 0)
        return -1;
    *run_id = isnan(found) ? 0 : (int32_t)found;
    return 0;
}

struct pdb_saver *pdb_saver_begin(struct pdb_db *db, struct pdb_error *err)
{
    struct pdb_saver *saver = pdb_alloc(1, sizeof *saver);
    double run_id;

    saver->copy.db = db;
    saver->open = true;
    *PDB_APPEND(saver->bounds, saver->bound_count) = 0;
    if (pdb_execute(db, "BEGIN ISOLATION LEVEL READ COMMITTED", err) < 0 ||
        pdb_query_number(db, &(struct pdb_statement){0}, "SELECT nextval('perfdb_store.run_ids')",
                         &run_id, err) < 0) {
        pdb_saver_free(saver);
        return NULL;
    }
    saver->run_id = (int32_t)run_id;
    return saver;
}

int pdb_saver_add(struct pdb_saver *saver, const struct pdb_profile *profile,
                  const struct pdb_block *block, struct pdb_error *err)
{
    if (block->width == 0)
        return 0;
    if (block->first == saver->bounds[saver->bound_count - 1])
        *PDB_APPEND(saver->bounds, saver->bound_count) = block->first + block->width;
    pdb_copy_block(&saver->copy, saver->run_id, profile, block);
    return pdb_copy_check(&saver->copy, err);
}

int pdb_saver_add_flows(struct pdb_saver *saver, const struct pdb_flows *flows,
                        struct pdb_error *err)
{
    pdb_copy_flows(&saver->copy, saver->run_id, flows);
    return pdb_copy_check(&saver->copy, err);
}

static int publish(const struct pdb_saver *saver, const struct pdb_profile *profile,
                   double wall_time, const char *digest, double *run_id, struct pdb_error *err)
{
    const struct pdb_run *run = &profile->run;
    struct pdb_statement statement = {0};

    pdb_bind_labels(&statement, run);
    pdb_bind_number(&statement, saver->run_id);
    pdb_bind_number(&statement, run->locations > 0 ? (double)run->locations : NAN);
    pdb_bind_number(&statement, wall_time);
    pdb_bind(&statement, pdb_tree_names[run->tree]);
    pdb_bind_number(&statement, run->per_rank);
    pdb_bind_number(&statement, !profile->without_calls);
    pdb_bind(&statement, run->source);
    pdb_bind(&statement, run->format);
    pdb_bind(&statement, digest);
    return pdb_query_number(
        saver->copy.db, &statement,
        "INSERT INTO perfdb_store.runs (" PDB_SQL_LABEL_COLUMNS ", run_id, locations, wall_time, "
        "tree, per_rank, counts_calls, source, format, digest, first_app) "
        "VALUES (" PDB_SQL_LABEL_VALUES ", $13, $14, $15, $16, $17, $18, $19, $20, $21, $2) "
        "ON CONFLICT (digest, app) DO NOTHING RETURNING run_id",
        run_id, err);
}

int pdb_saver_commit(struct pdb_saver *saver, const struct pdb_profile *profile,
                     const struct pdb_summary *summary, const char *digest, int32_t *run_id,
                     struct pdb_error *err)
{
    double published;

    for (uint32_t end = saver->bounds[saver->bound_count - 1]; end < profile->location_count;) {
        end = PDB_MIN(end + LOCATIONS_PER_BLOCK, profile->location_count);
        *PDB_APPEND(saver->bounds, saver->bound_count) = end;
    }
    pdb_copy_locations(&saver->copy, saver->run_id, profile, saver->bounds, saver->bound_count);
    pdb_copy_definitions(&saver->copy, saver->run_id, profile, summary);
    if (pdb_copy_end(&saver->copy, err) < 0 ||
        publish(saver, profile, pdb_summary_wall_time(summary, profile), digest, &published, err) <
            0)
        return -1;
    *run_id = isnan(published) ? 0 : saver->run_id;
    if (*run_id == 0)
        return 0;
    saver->open = false;
    return pdb_end_transaction(saver->copy.db, 0, err);
}

int pdb_store_exclude_earlier(struct pdb_db *db, int32_t run_id, int32_t *earlier_id,
                              struct pdb_error *err)
{
    struct pdb_statement statement = {0};
    double found = NAN;

    pdb_bind_number(&statement, run_id);
    const int rc = pdb_query_number(
        db, &statement,
        "UPDATE perfdb_store.runs old SET status = 'excluded' FROM perfdb_store.runs new "
        "WHERE new.run_id = $1 AND old.status = 'ok' AND old.locations < new.locations AND "
        "(old.app, old.name, old.source, old.started_at) = "
        "(new.app, new.name, new.source, new.started_at) RETURNING old.run_id",
        &found, err);
    *earlier_id = isnan(found) ? 0 : (int32_t)found;
    return rc;
}

void pdb_saver_free(struct pdb_saver *saver)
{
    if (!saver)
        return;
    pdb_copy_free(&saver->copy);
    if (saver->open)
        pdb_end_transaction(saver->copy.db, -1, NULL);
    free(saver->bounds);
    free(saver);
}
