#include "analysis/run_table.h"
#include "cli/command.h"
#include "cli/loading.h"
#include "core/memory.h"
#include "core/text.h"
#include "loader/discover.h"
#include "store/edit.h"

static const char *const label_keys[] = {"app",     "experiment", "machine", "name",  "ranks",
                                         "threads", "nodes",      "date",    "status"};
static const char *labels[PDB_LENGTH(label_keys)];
static const char *pattern;
static struct pdb_strings params;
static struct pdb_load_plan plan;

static const struct pdb_option options[] = {
    {"app", "NAME", "the application (default: the executable's name, else the folder's)",
     .text = &labels[0]},
    {"experiment", "NAME", "a study within the app", .text = &labels[1]},
    {"machine", "NAME", "the cluster (default: PDB_MACHINE, else the scheduler's name for it)",
     .text = &labels[2]},
    {"name", "NAME", "the run's name (default: the file's or folder's)", .text = &labels[3]},
    {"ranks", "N", "how many ranks the run had; with fewer in its files, it is partial",
     .text = &labels[4]},
    {"threads", "N", "threads per rank", .text = &labels[5]},
    {"nodes", "N", "how many nodes it used", .text = &labels[6]},
    {"date", "DATE", "when it ran, such as 2024-05-17 or 2024-05-17T14:30:00Z", .text = &labels[7]},
    {"status", "STATUS", "ok, partial, failed or excluded", .text = &labels[8]},
    {"param", "KEY=VALUE", "a parameter of the run; may be repeated", .list = &params},
    {"pattern", "PATTERN", "take labels and parameters from paths, as in 'np{ranks}-{solver}'",
     .text = &pattern},
    {"param-from", "[NAME=]KEY", "make a parameter of a metadata key; may be repeated",
     .list = &plan.promotions},
    {"dry-run", NULL, "read everything and show what would be stored", .flag = &plan.dry_run},
    {0},
};

static void list_formats(struct pdb_buffer *out)
{
    pdb_buffer_puts(out, "\nFormats:\n");
    for (size_t i = 0; i < pdb_format_count; i++)
        pdb_help_entry(out, pdb_formats[i]->name, pdb_formats[i]->description);
}

static const struct pdb_command command = {
    .name = "pdb-load",
    .summary = "store the profiles in files and folders",
    .usage = "[OPTION]... PATH...",
    .options = options,
    .more_help = list_formats,
    .examples = "pdb-load results/\n"
                "pdb-load --app pflotran --machine jaguar --param solver=bcgs job-4711.log\n"
                "pdb-load --pattern 'np{ranks}-{solver}' --dry-run runs/",
};

static int make_plan(struct pdb_error *err)
{
    struct pdb_run trial = {0};
    int rc = pattern ? pdb_pattern_compile(&plan.pattern, pattern, err) : 0;

    for (size_t i = 0; i < params.count && rc == 0; i++)
        rc = pdb_pairs_parse(&plan.settings, params.items[i], err);
    for (size_t i = 0; i < PDB_LENGTH(labels); i++)
        if (labels[i])
            pdb_pairs_set(&plan.settings, label_keys[i], labels[i]);
    for (size_t i = 0; i < plan.settings.count && rc == 0; i++)
        rc = pdb_run_set(&trial, plan.settings.items[i].key, plan.settings.items[i].value, err);
    pdb_run_free(&trial);
    return rc;
}

static void say_what_was_passed_over(struct pdb_call *call, const struct pdb_discovery *found)
{
    const size_t skipped = found->skipped.count;

    for (size_t i = 0; i < found->problem_count; i++)
        pdb_say_error(&found->problems[i]);
    for (size_t i = 0; i < found->barren.count; i++)
        pdb_say("error", "%s: there is no profile in it", found->barren.items[i]);
    if (skipped == 1)
        pdb_say("note", "passed over %s, which is not a profile", found->skipped.items[0]);
    else if (skipped > 1)
        pdb_say("note", "passed over %zu files that are not profiles, such as %s", skipped,
                found->skipped.items[0]);
    if (found->barren.count > 0)
        pdb_say("hint", "pdb-load --help lists the formats.");
    call->partly_failed = found->problem_count + found->barren.count > 0;
}

static void summarise(struct pdb_table *table, size_t fresh, size_t known, size_t failed)
{
    struct pdb_buffer text = {0};

    pdb_buffer_printf(&text, "%s %zu run%s", plan.dry_run ? "Would store" : "Stored", fresh,
                      pdb_plural(fresh));
    if (known > 0)
        pdb_buffer_printf(&text, "; %zu %s already there", known, known == 1 ? "was" : "were");
    if (failed > 0)
        pdb_buffer_printf(&text, "; %zu failed", failed);
    pdb_strings_printf(&table->notes, "%s.", text.data);
    pdb_buffer_free(&text);
}

/* People who load a growing folder again and again want to see only what is new. */
static void load_all(struct pdb_call *call, const struct pdb_discovery *found)
{
    const bool list_known = !call->for_people || found->source_count == 1;
    struct pdb_strings outcomes = {0};
    struct pdb_runs runs = {0};
    size_t fresh = 0, known = 0;

    plan.total = (double)found->source_count;
    for (size_t i = 0; i < found->source_count && pdb_db_is_alive(call->db); i++) {
        struct pdb_loaded loaded;
        struct pdb_error err;
        plan.done = (double)i;
        const bool failed = pdb_load_source(call->db, &plan, &found->sources[i], &loaded, &err) < 0;
        if (failed)
            pdb_say_error(&err);
        call->partly_failed |= failed;
        fresh += !failed && loaded.is_new;
        known += !failed && !loaded.is_new;
        if (failed || (!loaded.is_new && !list_known)) {
            pdb_run_free(&loaded.run);
            continue;
        }
        *PDB_APPEND(runs.items, runs.count) = loaded.run;
        pdb_strings_add(&outcomes, !loaded.is_new ? "already stored"
                                   : plan.dry_run ? "new"
                                                  : "stored");
    }
    if (fresh > 0 && !plan.dry_run)
        pdb_store_refresh_plans(call->db);
    summarise(pdb_tabulate_runs(&call->result, &runs, &outcomes), fresh, known,
              found->problem_count + found->source_count - fresh - known);
    pdb_strings_free(&outcomes);
    pdb_runs_free(&runs);
}

static int load(struct pdb_call *call, struct pdb_error *err)
{
    struct pdb_discovery found = {0};
    int rc = 0;

    if (pdb_expect_arguments(call, 1, SIZE_MAX, "the PATH to load", err) < 0 || make_plan(err) < 0)
        return -1;
    for (size_t i = 0; i < call->arguments.count; i++)
        pdb_discover(&found, call->arguments.items[i]);
    pdb_discovery_finish(&found);
    say_what_was_passed_over(call, &found);
    if (found.source_count > 0)
        rc = pdb_connect(call, PDB_WRITE, err);
    if (rc == 0 && (found.source_count > 0 || !call->for_people))
        load_all(call, &found);
    pdb_discovery_free(&found);
    return rc;
}

int main(int argc, char *argv[])
{
    return pdb_main(&command, 0, load, argc, argv);
}
