#include "analysis/ranking.h"

#include "core/memory.h"

#include <math.h>

#define SURE 0.95
#define NEGLIGIBLE 0.01 /* however exactly it is measured */

static const struct pdb_estimate unknown = {NAN, NAN, NAN};

static bool has_times(const struct pdb_training *training)
{
    for (size_t i = 0; i < training->tuning->trial_count; i++)
        if (isnan(training->tuning->trials[i].level[PDB_DURATION]))
            return false;
    return true;
}

void pdb_advise(struct pdb_advice *advice, uint64_t seed)
{
    const struct pdb_tuning *tuning = advice->tuning;
    const struct pdb_tuning_request *request = tuning->request;
    const double error = advice->validation.error;

    advice->training = pdb_train(tuning, PDB_OBJECTIVE, NULL, seed);
    if (advice->method != PDB_FOREST || request->by_label)
        advice->scores = pdb_score(&advice->training, advice->method, tuning->targets,
                                   tuning->target_count, NULL);
    if (request->by_label)
        return;
    advice->noise = pdb_find_noise(tuning, PDB_OBJECTIVE);
    advice->expected[PDB_OBJECTIVE] = pdb_forecast(&advice->training, advice->noise, error,
                                                   tuning->targets, tuning->target_count);
    if ((pdb_same(request->objective, "time") && !request->maximize) ||
        !has_times(&advice->training))
        return;
    struct pdb_training timing = pdb_train(tuning, PDB_DURATION, NULL, seed);
    advice->expected[PDB_DURATION] = pdb_forecast(&timing, pdb_find_noise(tuning, PDB_DURATION),
                                                  error, tuning->targets, tuning->target_count);
    pdb_training_free(&timing);
}

void pdb_advice_free(struct pdb_advice *advice)
{
    pdb_training_free(&advice->training);
    free(advice->expected[PDB_OBJECTIVE]);
    free(advice->expected[PDB_DURATION]);
    free(advice->scores);
}

const struct pdb_trial *pdb_nearest_trial(const struct pdb_tuning *tuning, uint32_t case_no,
                                          uint32_t config)
{
    const struct pdb_trial *nearest = pdb_find_trial(tuning, case_no, config);
    double least = nearest ? 0 : INFINITY;

    for (uint32_t c = 0; c < tuning->known_cases && least > 0; c++) {
        const struct pdb_trial *trial = pdb_find_trial(tuning, c, config);
        if (trial && pdb_space_distance(&tuning->cases, c, case_no) < least) {
            least = pdb_space_distance(&tuning->cases, c, case_no);
            nearest = trial;
        }
    }
    return nearest;
}

/* As chosen or given, else as in the nearest run. */
static double find_size(const struct pdb_tuning *tuning, uint32_t case_no, uint32_t config,
                        const char *key)
{
    const int chosen = pdb_space_find_knob(&tuning->configs, key);
    const int given = pdb_space_find_knob(&tuning->cases, key);
    const struct pdb_trial *nearest =
        chosen < 0 && given < 0 ? pdb_nearest_trial(tuning, case_no, config) : NULL;
    char buffer[PDB_NUMBER_BYTES];
    const char *text = chosen >= 0  ? pdb_space_value(&tuning->configs, config, (size_t)chosen)
                       : given >= 0 ? pdb_space_value(&tuning->cases, case_no, (size_t)given)
                       : nearest    ? pdb_knob_value(nearest->run, key, buffer)
                                    : "";
    double size;

    return pdb_parse_real(text, &size) ? size : NAN;
}

static void describe_one_case(const struct pdb_advice *advice, size_t target,
                              struct pdb_candidate *candidate)
{
    const struct pdb_tuning *tuning = advice->tuning;
    const uint32_t case_no = tuning->targets[target], config = candidate->config;
    const size_t i = target * tuning->configs.points.count + config;

    candidate->levels[PDB_OBJECTIVE] = advice->expected[PDB_OBJECTIVE][i].level;
    if (advice->expected[PDB_DURATION])
        candidate->levels[PDB_DURATION] = advice->expected[PDB_DURATION][i].level;
    else if (pdb_same(tuning->request->objective, "time"))
        candidate->levels[PDB_DURATION] = candidate->levels[PDB_OBJECTIVE];
    candidate->nodes = find_size(tuning, case_no, config, "nodes");
    candidate->core_hours = exp(candidate->levels[PDB_DURATION].mean) / 3600 *
                            find_size(tuning, case_no, config, "ranks") *
                            fmax(find_size(tuning, case_no, config, "threads"), 1);
}

static struct pdb_candidate describe(const struct pdb_advice *advice, uint32_t config,
                                     const size_t targets[], size_t count)
{
    const struct pdb_tuning *tuning = advice->tuning;
    const struct pdb_expectation *expected = advice->expected[PDB_OBJECTIVE];
    struct pdb_candidate candidate = {config, PDB_WORSE, 0, {0}, {unknown, unknown}, NAN, NAN, NAN};

    for (size_t t = 0; t < count; t++) {
        const size_t i = targets[t] * tuning->configs.points.count + config;
        const uint32_t case_no = tuning->targets[targets[t]];
        const struct pdb_trial *trial = pdb_find_trial(tuning, case_no, config);
        const struct pdb_estimate above = expected ? expected[i].above : unknown;
        /* Measurements go before any classifier; so do labels. */
        const double score = !expected ? advice->scores[i] - (trial ? 1e10 * trial->runs : 0)
                             : advice->scores && case_no >= tuning->known_cases ? advice->scores[i]
                                                                                : above.mean;
        candidate.score += score / (double)count;
        candidate.above = (struct pdb_estimate){
            candidate.above.mean + above.mean / (double)count,
            hypot(candidate.above.error, above.error / (double)count), above.freedom};
        candidate.runs += trial ? trial->runs : 0;
        candidate.failures += trial ? trial->failures : 0;
        candidate.measured_cases += trial != NULL;
    }
    if (count == 1 && expected)
        describe_one_case(advice, targets[0], &candidate);
    if (candidate.measured_cases == count && candidate.failures == candidate.runs)
        candidate.verdict = PDB_ALWAYS_FAILED;
    return candidate;
}

static int apply_limits(const struct pdb_limits *limits, struct pdb_candidate candidates[],
                        size_t count, struct pdb_error *err)
{
    double cheapest = NAN;

    for (size_t i = 0; i < count; i++)
        cheapest = fmin(cheapest, candidates[i].core_hours);
    for (struct pdb_candidate *one = candidates; one < candidates + count; one++) {
        const double time = exp(one->levels[PDB_DURATION].mean);
        one->efficiency = cheapest / one->core_hours;
        if (one->verdict == PDB_ALWAYS_FAILED)
            continue;
        const char *lacking = (limits->deadline > 0 || limits->efficiency > 0) && isnan(time)
                                  ? "time"
                              : limits->efficiency > 0 && isnan(one->efficiency) ? "ranks"
                              : limits->nodes > 0 && isnan(one->nodes)           ? "nodes"
                                                                                 : NULL;
        if (lacking) {
            pdb_error_set(err, false, "cannot check the limits without each candidate's %s",
                          lacking);
            pdb_error_hint(err, "They need one case, named with --given, and runs that state it.");
            return -1;
        }
        if ((limits->deadline > 0 && time > limits->deadline * (1 + 1e-12)) ||
            one->efficiency < limits->efficiency * (1 - 1e-12) ||
            (limits->nodes > 0 && one->nodes > limits->nodes))
            one->verdict = PDB_PAST_LIMIT;
    }
    return 0;
}

static int compare_candidates(const void *first, const void *second)
{
    const struct pdb_candidate *a = first, *b = second;

    return a->verdict != b->verdict ? PDB_COMPARE(a->verdict, b->verdict)
           : a->score != b->score   ? PDB_COMPARE(a->score, b->score)
                                    : PDB_COMPARE(a->config, b->config);
}

/* The best of many is partly the luckiest, so each comparison is held to a stricter level. */
static void judge(struct pdb_candidate candidates[], size_t count)
{
    const struct pdb_estimate best = candidates[0].above;
    const double sureness = 1 - (1 - SURE) / (double)PDB_MIN(PDB_MAX(count, 2) - 1, 10);

    if (candidates[0].verdict != PDB_WORSE)
        return;
    candidates[0].verdict = PDB_BEST;
    for (size_t i = 1; i < count && candidates[i].verdict == PDB_WORSE; i++) {
        const struct pdb_estimate own = candidates[i].above;
        const struct pdb_estimate gap = {own.mean - best.mean, hypot(own.error, best.error),
                                         fmin(own.freedom, best.freedom)};
        if (gap.mean <= fmax(pdb_estimate_margin(gap, sureness), NEGLIGIBLE))
            candidates[i].verdict = PDB_AS_GOOD;
    }
}

struct pdb_candidate *pdb_rank(const struct pdb_advice *advice, const size_t targets[],
                               size_t count, struct pdb_error *err)
{
    const uint32_t configs = advice->tuning->configs.points.count;
    struct pdb_candidate *candidates = pdb_alloc(configs, sizeof *candidates);

    for (uint32_t config = 0; config < configs; config++)
        candidates[config] = describe(advice, config, targets, count);
    if (apply_limits(&advice->limits, candidates, configs, err) < 0) {
        free(candidates);
        return NULL;
    }
    pdb_sort(candidates, configs, sizeof *candidates, compare_candidates);
    judge(candidates, configs);
    return candidates;
}
