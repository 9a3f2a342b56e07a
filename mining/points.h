/* Points for clustering. Single precision halves the memory and doubles the speed. */
#ifndef PDB_MINING_POINTS_H
#define PDB_MINING_POINTS_H

#include "core/random.h"

#include <stddef.h>

/* Point by point. Zero is an empty set. */
struct pdb_points {
    float *values;
    size_t count, dimensions;
};

static inline float *pdb_point(const struct pdb_points *points, size_t i)
{
    return points->values + i * points->dimensions;
}

/* Zeroed. Release the values with free(). */
struct pdb_points pdb_points_new(size_t count, size_t dimensions);
/* At most `most` of the listed points, or of all if `listed` is NULL, drawn without replacement. */
struct pdb_points pdb_points_sample(const struct pdb_points *points, const uint32_t listed[],
                                    size_t count, size_t most, struct pdb_random *random);

/* Of each dimension, over the listed points or all. The deviation is the population's. */
void pdb_points_moments(const struct pdb_points *points, const uint32_t listed[], size_t count,
                        double means[], double deviations[]);
/* Takes away the means and divides by the scales; a scale of 0 gives 0. */
void pdb_points_rescale(struct pdb_points *points, const double means[], const double scales[]);

double pdb_squared_distance(const float a[], const float b[], size_t dimensions);

/* products[i * axes.count + k] is point first + i times axis k. */
void pdb_points_project(const struct pdb_points *points, size_t first, size_t count,
                        const struct pdb_points *axes, float products[]);

/* The leading principal axes of points whose mean is 0, and each one's share of the variance. */
struct pdb_points pdb_principal_axes(const struct pdb_points *points, size_t count,
                                     double shares[]);

#endif
