#include "mining/describe.h"

#include "core/memory.h"

#include <gsl/gsl_sort.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>

double *pdb_sorted_copy(const double values[], size_t count, size_t *measured)
{
    double *sorted = pdb_alloc(count, sizeof *sorted);

    *measured = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            sorted[(*measured)++] = values[i];
    gsl_sort(sorted, 1, *measured);
    return sorted;
}

double pdb_quantile(const double sorted[], size_t count, double fraction)
{
    return count > 0 ? gsl_stats_quantile_from_sorted_data(sorted, 1, count, fraction) : NAN;
}

double pdb_median(const double values[], size_t count)
{
    double *sorted = pdb_sorted_copy(values, count, &count);
    const double median = pdb_quantile(sorted, count, 0.5);
    free(sorted);
    return median;
}

struct pdb_spread pdb_spread_of(const double values[], const bool master[], size_t count)
{
    struct pdb_spread spread = pdb_unmeasured_spread();
    double sum = 0, master_sum = 0, squares = 0, measured = 0, masters = 0;

    for (size_t i = 0; i < count; i++) {
        if (isnan(values[i]))
            continue;
        measured++;
        sum += values[i];
        spread.min = fmin(spread.min, values[i]);
        spread.max = fmax(spread.max, values[i]);
        if (!master || master[i]) {
            masters++;
            master_sum += values[i];
            spread.master_max = fmax(spread.master_max, values[i]);
        }
    }
    if (measured == 0)
        return spread;
    spread.sum = sum;
    spread.mean = sum / measured;
    spread.master_mean = masters > 0 ? master_sum / masters : NAN;
    for (size_t i = 0; i < count; i++)
        squares += isnan(values[i]) ? 0 : (values[i] - spread.mean) * (values[i] - spread.mean);
    spread.stddev = spread.min == spread.max ? 0 : sqrt(squares / measured);
    return spread;
}

size_t pdb_histogram(const double sorted[], size_t count, struct pdb_bin bins[], size_t most_bins)
{
    if (count == 0)
        return 0;
    const double low = sorted[0], span = sorted[count - 1] - low;
    const size_t used = span > 0 ? most_bins : 1;

    for (size_t i = 0; i < used; i++)
        bins[i] = (struct pdb_bin){low + span * (double)i / (double)used,
                                   low + span * (double)(i + 1) / (double)used, 0};
    for (size_t i = 0, bin = 0; i < count; i++) {
        while (bin + 1 < used && sorted[i] >= bins[bin].to)
            bin++;
        bins[bin].count++;
    }
    return used;
}
