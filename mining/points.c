#include "mining/points.h"

#include "core/memory.h"

#include <gsl/gsl_cblas.h>
#include <gsl/gsl_eigen.h>
#include <string.h>

/* Our own threads share the work, so that the answer does not depend on their number. */
extern void openblas_set_num_threads(int count) __attribute__((weak));

__attribute__((constructor)) static void keep_blas_on_one_thread(void)
{
    if (openblas_set_num_threads)
        openblas_set_num_threads(1);
}

struct pdb_points pdb_points_new(size_t count, size_t dimensions)
{
    return (struct pdb_points){pdb_alloc(count * dimensions, sizeof(float)), count, dimensions};
}

struct pdb_points pdb_points_sample(const struct pdb_points *points, const uint32_t listed[],
                                    size_t count, size_t most, struct pdb_random *random)
{
    const struct pdb_points sample = pdb_points_new(PDB_MIN(count, most), points->dimensions);

    for (size_t i = 0, taken = 0; taken < sample.count; i++)
        if (pdb_random_below(random, (uint32_t)(count - i)) < sample.count - taken)
            memcpy(pdb_point(&sample, taken++), pdb_point(points, listed ? listed[i] : i),
                   points->dimensions * sizeof(float));
    return sample;
}

void pdb_points_moments(const struct pdb_points *points, const uint32_t listed[], size_t count,
                        double means[], double deviations[])
{
    const float *origin = count > 0 ? pdb_point(points, listed ? listed[0] : 0) : NULL;

    memset(means, 0, points->dimensions * sizeof *means);
    memset(deviations, 0, points->dimensions * sizeof *deviations);
    for (size_t i = 0; i < count; i++) {
        const float *point = pdb_point(points, listed ? listed[i] : i);
        for (size_t d = 0; d < points->dimensions; d++) {
            const double offset = (double)point[d] - origin[d];
            means[d] += offset;
            deviations[d] += offset * offset;
        }
    }
    for (size_t d = 0; d < points->dimensions && origin; d++) {
        means[d] /= (double)count;
        deviations[d] = sqrt(fmax(deviations[d] / (double)count - means[d] * means[d], 0));
        means[d] += origin[d];
    }
}

void pdb_points_rescale(struct pdb_points *points, const double means[], const double scales[])
{
    double *factors = pdb_alloc(points->dimensions, sizeof *factors);

    for (size_t d = 0; d < points->dimensions; d++)
        factors[d] = scales[d] > 0 ? 1 / scales[d] : 0;
    for (size_t i = 0; i < points->count; i++) {
        float *point = pdb_point(points, i);
        for (size_t d = 0; d < points->dimensions; d++)
            point[d] = (float)((point[d] - means[d]) * factors[d]);
    }
    free(factors);
}

void pdb_points_project(const struct pdb_points *points, size_t first, size_t count,
                        const struct pdb_points *axes, float products[])
{
    const int dimensions = (int)points->dimensions;

    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)count, (int)axes->count, dimensions,
                1, pdb_point(points, first), dimensions, axes->values, dimensions, 0, products,
                (int)axes->count);
}

double pdb_squared_distance(const float a[], const float b[], size_t dimensions)
{
    double sum = 0;

    for (size_t d = 0; d < dimensions; d++)
        sum += ((double)a[d] - b[d]) * ((double)a[d] - b[d]);
    return sum;
}

static double dot(const float a[], const float b[], size_t count)
{
    double sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += (double)a[i] * b[i];
    return sum;
}

static void orthonormalise(const struct pdb_points *axes)
{
    for (size_t i = 0; i < axes->count; i++) {
        float *axis = pdb_point(axes, i);
        const double before = sqrt(dot(axis, axis, axes->dimensions));
        for (size_t k = 0; k < i; k++)
            cblas_saxpy((int)axes->dimensions,
                        (float)-dot(axis, pdb_point(axes, k), axes->dimensions), pdb_point(axes, k),
                        1, axis, 1);
        const double length = sqrt(dot(axis, axis, axes->dimensions));
        cblas_sscal((int)axes->dimensions, length > 1e-5 * before ? (float)(1 / length) : 0, axis,
                    1);
    }
}

/* Turns a basis of the leading subspace into its principal axes. */
static struct pdb_points rotate(const struct pdb_points *basis, const struct pdb_points *images,
                                size_t count, double variances[])
{
    const size_t size = basis->count;
    gsl_matrix *small = gsl_matrix_alloc(size, size), *vectors = gsl_matrix_alloc(size, size);
    gsl_vector *values = gsl_vector_alloc(size);
    gsl_eigen_symmv_workspace *work = gsl_eigen_symmv_alloc(size);
    const struct pdb_points axes = pdb_points_new(count, basis->dimensions);

    for (size_t i = 0; i < size * size; i++)
        small->data[i] =
            dot(pdb_point(basis, i / size), pdb_point(images, i % size), basis->dimensions);
    gsl_eigen_symmv(small, values, vectors, work);
    gsl_eigen_symmv_sort(values, vectors, GSL_EIGEN_SORT_VAL_DESC);
    for (size_t a = 0; a < PDB_MIN(count, size); a++) {
        float *axis = pdb_point(&axes, a);
        variances[a] = fmax(gsl_vector_get(values, a), 0);
        for (size_t k = 0; k < size; k++)
            cblas_saxpy((int)axes.dimensions, (float)gsl_matrix_get(vectors, k, a),
                        pdb_point(basis, k), 1, axis, 1);
        if (axis[cblas_isamax((int)axes.dimensions, axis, 1)] < 0)
            cblas_sscal((int)axes.dimensions, -1, axis, 1);
    }
    gsl_eigen_symmv_free(work);
    gsl_vector_free(values);
    gsl_matrix_free(vectors);
    gsl_matrix_free(small);
    return axes;
}

/* By subspace iteration: all the eigenvectors of hundreds of events would take far longer. */
struct pdb_points pdb_principal_axes(const struct pdb_points *points, size_t count, double shares[])
{
    enum { SPARE = 8, ITERATIONS = 16 };
    const size_t size = points->dimensions;
    struct pdb_points scatter = pdb_points_new(size, size);
    struct pdb_points basis = pdb_points_new(PDB_MIN(count + SPARE, size), size);
    struct pdb_points images = pdb_points_new(basis.count, size);
    struct pdb_random random = {3};
    double total = 0;

    cblas_ssyrk(CblasRowMajor, CblasLower, CblasTrans, (int)size, (int)points->count, 1,
                points->values, (int)size, 0, scatter.values, (int)size);
    for (size_t i = 0; i < size; i++)
        total += scatter.values[i * size + i];
    for (size_t i = 0; i < size; i++)
        for (size_t k = 0; k <= i && total > 0; k++)
            scatter.values[k * size + i] = scatter.values[i * size + k] /= (float)total;
    for (size_t i = 0; i < basis.count * size; i++)
        images.values[i] = (float)pdb_random_normal(&random);
    for (int i = 0; i < ITERATIONS; i++) {
        memcpy(basis.values, images.values, basis.count * size * sizeof(float));
        orthonormalise(&basis);
        pdb_points_project(&basis, 0, basis.count, &scatter, images.values);
    }
    memset(shares, 0, count * sizeof *shares);
    const struct pdb_points axes = rotate(&basis, &images, count, shares);
    free(scatter.values);
    free(basis.values);
    free(images.values);
    return axes;
}
