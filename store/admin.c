#include "store/admin.h"

#include "core/embedded.h"
#include "core/memory.h"
#include "core/text.h"
#include "store/programs.h"
#include "store/query.h"
#include "store/schema.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int count_runs(struct pdb_db *db, int32_t *version, double *runs, struct pdb_error *err)
{
    *runs = 0;
    if (pdb_schema_version(db, version, err) < 0 || pdb_schema_check_known(*version, err) < 0)
        return -1;
    return *version == 0 ? 0
                         : pdb_query_number(db, &(struct pdb_statement){0},
                                            "SELECT count(*) FROM perfdb_store.runs", runs, err);
}

int pdb_store_describe(struct pdb_db *db, struct pdb_pairs *facts, struct pdb_error *err)
{
    int32_t version;
    double runs, bytes;

    if (count_runs(db, &version, &runs, err) < 0 ||
        pdb_query_number(db, &(struct pdb_statement){0},
                         "SELECT coalesce(sum(pg_total_relation_size(c.oid)), 0)::bigint "
                         "FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace "
                         "WHERE n.nspname = 'perfdb_store' AND c.relkind = 'r'",
                         &bytes, err) < 0)
        return -1;
    pdb_pairs_set(facts, "postgresql", PQparameterStatus(db->connection, "server_version"));
    pdb_pairs_printf(facts, "schema", "%d", version);
    pdb_pairs_printf(facts, "runs", "%.0f", runs);
    pdb_pairs_printf(facts, "bytes", "%.0f", bytes);
    return 0;
}

/* Runs a client of the server's own version if there is one: a newer one writes SQL that an older
 * server rejects. */
static int run_client(struct pdb_db *db, const char *name, const char *const arguments[],
                      struct pdb_error *err)
{
    const int32_t version = PQserverVersion(db->connection) / 10000;
    char *program = pdb_find_program(name, version, version, err);
    struct pdb_strings words = {0};

    if (!program)
        program = pdb_find_program(name, version, INT32_MAX, err);
    if (!program)
        return -1;
    char *url = pdb_db_share(db);
    pdb_strings_add(&words, program);
    pdb_strings_printf(&words, "--dbname=%s", url);
    for (; *arguments; arguments++)
        pdb_strings_add(&words, *arguments);
    *PDB_APPEND(words.items, words.count) = NULL;
    const int rc = pdb_child_run(&(struct pdb_child){.argv = (const char **)words.items}, err);
    pdb_strings_free(&words);
    free(program);
    free(url);
    return rc;
}

int pdb_store_backup(struct pdb_db *db, const char *path, struct pdb_error *err)
{
    if (access(path, F_OK) == 0)
        return pdb_fail(err, "%s exists already, and a backup replaces nothing", path);

    char *draft = pdb_format("%s.unfinished-%ld", path, (long)getpid());
    /* The server that it is restored on may not have lz4. */
    const char *const portable =
        PQserverVersion(db->connection) >= 140000 ? "--no-toast-compression" : NULL;
    const char *const arguments[] = {
        "--format=custom", "--compress=1", "--schema=perfdb", "--schema=perfdb_store",
        "--file",          draft,          portable,          NULL};
    int rc = run_client(db, "pg_dump", arguments, err);
    if (rc == 0 && rename(draft, path) < 0)
        rc = pdb_fail(err, "%s", strerror(errno));
    unlink(draft);
    free(draft);
    return rc < 0 ? pdb_fail_within(err, "could not back up to %s", path) : 0;
}

static int check_backup(const char *path, struct pdb_error *err)
{
    char magic[6] = "";
    FILE *file = fopen(path, "re");

    if (!file)
        return pdb_fail(err, "%s: %s", path, strerror(errno));
    const bool is_dump = fgets(magic, sizeof magic, file) && pdb_same(magic, "PGDMP");
    fclose(file);
    return is_dump ? 0 : pdb_fail(err, "%s is not a backup made by pdb-db backup", path);
}

/* Dropping the schemas would take these along. */
static int refuse_users_objects(struct pdb_db *db, struct pdb_error *err)
{
    struct pdb_statement statement = {0};
    struct pdb_rows rows;
    int rc = 0;

    pdb_bind(&statement, pdb_embedded_text("sql/views.sql"));
    if (pdb_run_statement(
            db, &statement,
            "SELECT name FROM (SELECT relnamespace::regnamespace || '.' || relname AS name "
            "FROM pg_class WHERE relnamespace = 'perfdb'::regnamespace OR oid IN (SELECT ev_class "
            "FROM pg_rewrite r JOIN pg_depend d ON d.objid = r.oid JOIN pg_class c ON c.oid = "
            "d.refobjid WHERE c.relnamespace::regnamespace::text IN ('perfdb', 'perfdb_store')) "
            "UNION SELECT 'perfdb.' || proname FROM pg_proc WHERE pronamespace = "
            "'perfdb'::regnamespace) found WHERE strpos($1, name || ' ') + strpos($1, name || '(') "
            "= 0",
            &rows, err) < 0)
        return -1;
    if (pdb_rows_next(&rows)) {
        rc = pdb_fail(err, "restoring would drop your %s", pdb_get_text(&rows));
        pdb_error_hint(err,
                       "Restore into a new database: set PDB_HOME to a new folder, or use --db.");
    }
    pdb_rows_free(&rows);
    return rc;
}

/* The lock keeps a run from arriving between the count and the drop. */
static int drop_if_empty(struct pdb_db *db, struct pdb_error *err)
{
    int32_t version;
    double runs;

    if (pdb_schema_version(db, &version, err) < 0 ||
        (version > 0 && pdb_execute(db, "LOCK TABLE perfdb_store.runs", err) < 0) ||
        count_runs(db, &version, &runs, err) < 0)
        return -1;
    if (version == 0)
        return 0;
    if (runs == 0)
        return refuse_users_objects(db, err) < 0
                   ? -1
                   : pdb_execute(db, "DROP SCHEMA perfdb, perfdb_store CASCADE", err);
    pdb_error_set(err, false, "the database holds %.0f run%s, and restoring replaces nothing", runs,
                  pdb_plural((size_t)runs));
    pdb_error_hint(err, "Restore into a new one: set PDB_HOME to a new folder, or use --db.");
    return -1;
}

int pdb_store_restore(struct pdb_db *db, const char *path, struct pdb_error *err)
{
    const char *const arguments[] = {
        "--single-transaction", "--no-owner", "--no-privileges", "--", path, NULL};

    if (check_backup(path, err) < 0 || pdb_execute(db, "BEGIN", err) < 0 ||
        pdb_end_transaction(db, drop_if_empty(db, err), err) < 0)
        return -1;
    if (run_client(db, "pg_restore", arguments, err) < 0)
        return pdb_fail_within(err, "could not restore %s", path);
    return pdb_schema_migrate(db, err) < 0 ? -1 : pdb_schema_choose_storage(db, err);
}
