#include "flow.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TOLERANCE 1e-8

enum { SWEEPS_PER_CHECK = 10 };

const double flow_storage = 0.1;

static double imbalance(const struct domain *domain, const double head[], int32_t at)
{
    return (4 + flow_storage) * head[at] - head[at - 1] - head[at + 1] - head[at - domain->stride] -
           head[at + domain->stride];
}

/* Returns its squared length. */
static double find_residual(const struct domain *domain, const double source[], double head[],
                            double residual[])
{
    domain_exchange(domain, head);
    for (int32_t k = 0; k < domain->cell_count; k++)
        residual[domain->cells[k]] =
            source[domain->cells[k]] - imbalance(domain, head, domain->cells[k]);
    return domain_dot(domain, residual, residual);
}

static int32_t conjugate_gradients(const struct domain *domain, const double source[],
                                   double head[])
{
    double *residual = domain_field(domain), *way = domain_field(domain),
           *image = domain_field(domain);
    const double goal = TOLERANCE * TOLERANCE * domain_dot(domain, source, source);
    double length = find_residual(domain, source, head, residual), turn = 0;
    const int32_t *end = domain->cells + domain->cell_count;
    int32_t iterations = 0;

    for (; length > goal; iterations++) {
        for (const int32_t *at = domain->cells; at < end; at++)
            way[*at] = residual[*at] + turn * way[*at];
        domain_exchange(domain, way);
        for (const int32_t *at = domain->cells; at < end; at++)
            image[*at] = imbalance(domain, way, *at);
        const double step = length / domain_dot(domain, way, image), before = length;
        for (const int32_t *at = domain->cells; at < end; at++) {
            head[*at] += step * way[*at];
            residual[*at] -= step * image[*at];
        }
        length = domain_dot(domain, residual, residual);
        turn = length / before;
    }
    free(residual);
    free(way);
    free(image);
    return iterations;
}

static int32_t over_relaxation(const struct domain *domain, const double source[], double head[])
{
    const double radius = 4 / (4 + flow_storage);
    const double weight = 2 / (1 + sqrt(1 - radius * radius)) / (4 + flow_storage);
    const double goal = TOLERANCE * TOLERANCE * domain_dot(domain, source, source);
    const int32_t colours[] = {0, domain->red_count, domain->cell_count};
    double *residual = domain_field(domain);
    int32_t iterations = 0;

    for (;
         iterations % SWEEPS_PER_CHECK != 0 || find_residual(domain, source, head, residual) > goal;
         iterations++) {
        for (int colour = 0; colour < 2; colour++) {
            domain_exchange(domain, head);
            for (int32_t k = colours[colour]; k < colours[colour + 1]; k++) {
                const int32_t at = domain->cells[k];
                head[at] += weight * (source[at] - imbalance(domain, head, at));
            }
        }
    }
    free(residual);
    return iterations;
}

static int32_t jacobi(const struct domain *domain, const double source[], double head[])
{
    const double goal = TOLERANCE * TOLERANCE * domain_dot(domain, source, source);
    double *residual = domain_field(domain);
    int32_t iterations = 0;

    for (; find_residual(domain, source, head, residual) > goal; iterations++)
        for (int32_t k = 0; k < domain->cell_count; k++)
            head[domain->cells[k]] += residual[domain->cells[k]] / (4 + flow_storage);
    free(residual);
    return iterations;
}

flow_solver *flow_find_solver(const char *name)
{
    return strcmp(name, "cg") == 0       ? conjugate_gradients
           : strcmp(name, "sor") == 0    ? over_relaxation
           : strcmp(name, "jacobi") == 0 ? jacobi
                                         : NULL;
}
