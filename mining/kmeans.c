#include "mining/kmeans.h"

#include "core/memory.h"
#include "core/parallel.h"

#include <string.h>

#define SETTLED 1e-5 /* a smaller relative gain ends the iterations */

enum { SLICE = 128, SHARES = 16, MOST_ITERATIONS = 300, LARGEST_TRIAL = 16384 };

/* Each share of the points has sums of its own, added up in a fixed order. */
struct sweep {
    const struct pdb_points *points;
    struct pdb_kmeans *state;
    bool keeps_labels;
    float *half_squares; /* of the centres */
    double *sums, *sizes, inertia[SHARES];
};

static float squared_distance(const float a[], const float b[], size_t dimensions)
{
    enum { LANES = 8 };
    float lanes[LANES] = {0}, sum = 0;
    size_t d = 0;

    for (; d + LANES <= dimensions; d += LANES)
        for (size_t k = 0; k < LANES; k++)
            lanes[k] += (a[d + k] - b[d + k]) * (a[d + k] - b[d + k]);
    for (; d < dimensions; d++)
        sum += (a[d] - b[d]) * (a[d] - b[d]);
    for (size_t k = 0; k < LANES; k++)
        sum += lanes[k];
    return sum;
}

static void add_point(double *restrict sums, const float *restrict point, size_t dimensions)
{
    size_t d = 0;

    for (; d + 4 <= dimensions; d += 4)
        for (size_t k = 0; k < 4; k++)
            sums[d + k] += point[d + k];
    for (; d < dimensions; d++)
        sums[d] += point[d];
}

static uint32_t nearest(const float products[], const float half_squares[], size_t k)
{
    uint32_t best = 0;

    for (uint32_t c = 1; c < k; c++)
        best = products[c] - half_squares[c] > products[best] - half_squares[best] ? c : best;
    return best;
}

static void sweep_share(void *context, size_t share)
{
    struct sweep *sweep = context;
    const struct pdb_points *points = sweep->points, *centres = &sweep->state->centres;
    const size_t k = centres->count, dimensions = points->dimensions,
                 end = points->count * (share + 1) / SHARES;
    float *products = pdb_alloc(SLICE * k, sizeof *products);
    double inertia = 0;

    for (size_t first = points->count * share / SHARES; first < end; first += SLICE) {
        const size_t count = PDB_MIN(end - first, SLICE);
        if (!sweep->keeps_labels)
            pdb_points_project(points, first, count, centres, products);
        for (size_t i = 0; i < count; i++) {
            uint32_t *label = &sweep->state->labels[first + i];
            const float *point = pdb_point(points, first + i);
            *label =
                sweep->keeps_labels ? *label : nearest(products + i * k, sweep->half_squares, k);
            inertia += squared_distance(point, pdb_point(centres, *label), dimensions);
            add_point(sweep->sums + (share * k + *label) * dimensions, point, dimensions);
            sweep->sizes[share * k + *label]++;
        }
    }
    sweep->inertia[share] = inertia;
    free(products);
}

/* Labels the points and moves the centres. Returns by how much moving them lowered the inertia. */
static double iterate(struct pdb_kmeans *state, const struct pdb_points *points, bool keeps_labels)
{
    const size_t k = state->centres.count, dimensions = points->dimensions;
    struct sweep sweep = {points,
                          state,
                          keeps_labels,
                          pdb_alloc(k, sizeof(float)),
                          pdb_alloc(SHARES * k * dimensions, sizeof(double)),
                          pdb_alloc(SHARES * k, sizeof(double))};
    double gain = 0;

    for (size_t i = 0; i < k * dimensions; i++)
        sweep.half_squares[i / dimensions] +=
            state->centres.values[i] * state->centres.values[i] / 2;
    pdb_in_parallel(SHARES, sweep_share, &sweep);
    for (size_t share = 1; share < SHARES; share++) {
        sweep.inertia[0] += sweep.inertia[share];
        for (size_t c = 0; c < k; c++)
            sweep.sizes[c] += sweep.sizes[share * k + c];
        for (size_t i = 0; i < k * dimensions; i++)
            sweep.sums[i] += sweep.sums[share * k * dimensions + i];
    }
    for (size_t i = 0; i < k * dimensions; i++) {
        const double size = sweep.sizes[i / dimensions], was = state->centres.values[i];
        state->centres.values[i] = (float)(size > 0 ? sweep.sums[i] / size : was);
        gain += size * (state->centres.values[i] - was) * (state->centres.values[i] - was);
    }
    state->inertia = fmax(sweep.inertia[0] - gain, 0);
    free(sweep.half_squares);
    free(sweep.sums);
    free(sweep.sizes);
    return gain;
}

static void converge(struct pdb_kmeans *state, const struct pdb_points *points)
{
    for (int i = 0; i < MOST_ITERATIONS; i++)
        if (iterate(state, points, false) <= SETTLED * state->inertia)
            return;
}

static size_t draw_far_point(const float distances[], size_t count, double total,
                             struct pdb_random *random)
{
    double left = total * pdb_random_uniform(random);
    size_t i = 0;

    while (i + 1 < count && (left -= distances[i]) >= 0)
        i++;
    return i;
}

/* Of a few points drawn by their squared distance, each new centre is the one that helps most. */
static void seed(const struct pdb_points *centres, const struct pdb_points *points,
                 struct pdb_random *random)
{
    const size_t count = points->count, dimensions = points->dimensions;
    const size_t tries = 2 + (size_t)log((double)centres->count);
    float *distances = pdb_alloc(count, sizeof(float)),
          *trial = pdb_alloc(count * tries, sizeof(float));
    double total = (double)count;
    size_t candidates[32] = {0};

    for (size_t i = 0; i < count; i++)
        distances[i] = 1;
    for (size_t c = 0; c < centres->count; c++) {
        const size_t tried = c == 0 ? 1 : tries;
        double totals[PDB_LENGTH(candidates)] = {0};
        size_t best = 0;
        for (size_t t = 0; t < tried; t++)
            candidates[t] = draw_far_point(distances, count, total, random);
        for (size_t i = 0; i < count; i++) {
            for (size_t t = 0; t < tried; t++) {
                const float distance = squared_distance(
                    pdb_point(points, i), pdb_point(points, candidates[t]), dimensions);
                totals[t] += trial[t * count + i] =
                    c == 0 ? distance : PDB_MIN(distance, distances[i]);
            }
        }
        for (size_t t = 1; t < tried; t++)
            best = totals[t] < totals[best] ? t : best;
        total = totals[best];
        memcpy(distances, trial + best * count, count * sizeof(float));
        memcpy(pdb_point(centres, c), pdb_point(points, candidates[best]),
               dimensions * sizeof(float));
    }
    free(distances);
    free(trial);
}

static struct pdb_kmeans empty_result(const struct pdb_points *points, size_t k)
{
    return (struct pdb_kmeans){pdb_points_new(k, points->dimensions),
                               pdb_alloc(points->count, sizeof(uint32_t))};
}

struct contest {
    const struct pdb_points *points;
    struct pdb_kmeans *entries;
    size_t k;
};

static void run_entry(void *context, size_t number)
{
    const struct contest *contest = context;
    struct pdb_kmeans *entry = &contest->entries[number];
    struct pdb_random random = {100 + number};

    *entry = empty_result(contest->points, contest->k);
    seed(&entry->centres, contest->points, &random);
    converge(entry, contest->points);
}

/* A uniform sample would miss a few far points, which can hold most of the inertia. */
static bool has_far_points(const struct pdb_points *points, const struct pdb_kmeans *trial,
                           size_t tried, const struct pdb_kmeans *whole)
{
    return whole->inertia / (double)points->count > 1.02 * trial->inertia / (double)tried;
}

static struct pdb_kmeans best_of(const struct pdb_points *points, size_t k, size_t restarts)
{
    struct contest contest = {points, pdb_alloc(restarts, sizeof(struct pdb_kmeans)), k};
    size_t best = 0;

    pdb_in_parallel(restarts, run_entry, &contest);
    for (size_t i = 1; i < restarts; i++)
        best = contest.entries[i].inertia < contest.entries[best].inertia ? i : best;
    const struct pdb_kmeans winner = contest.entries[best];
    for (size_t i = 0; i < restarts; i++)
        if (i != best)
            pdb_kmeans_free(&contest.entries[i]);
    free(contest.entries);
    return winner;
}

void pdb_kmeans(struct pdb_kmeans *result, const struct pdb_points *points, size_t k,
                size_t restarts)
{
    if (points->count > 2 * (size_t)LARGEST_TRIAL) {
        struct pdb_points sample =
            pdb_points_sample(points, NULL, points->count, LARGEST_TRIAL, &(struct pdb_random){4});
        struct pdb_kmeans trial = best_of(&sample, k, restarts);
        *result = empty_result(points, k);
        memcpy(result->centres.values, trial.centres.values,
               k * points->dimensions * sizeof(float));
        converge(result, points);
        const bool was_misled = has_far_points(points, &trial, sample.count, result);
        pdb_kmeans_free(&trial);
        free(sample.values);
        if (!was_misled)
            return;
        pdb_kmeans_free(result);
    }
    *result = best_of(points, k, restarts);
}

void pdb_kmeans_from(struct pdb_kmeans *result, const struct pdb_points *points, size_t k,
                     const uint32_t labels[])
{
    *result = empty_result(points, k);
    memcpy(result->labels, labels, points->count * sizeof *labels);
    iterate(result, points, true);
    converge(result, points);
}

void pdb_kmeans_free(struct pdb_kmeans *result)
{
    free(result->centres.values);
    free(result->labels);
    *result = (struct pdb_kmeans){0};
}
