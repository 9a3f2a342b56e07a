#include "domain.h"

#include <math.h>
#include <stdlib.h>

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);

    if (!memory) {
        MPI_Abort(MPI_COMM_WORLD, 1);
        abort();
    }
    return memory;
}

static bool is_active(const struct domain *domain, int32_t row, int32_t column)
{
    return row < domain->size * (0.8 + 0.05 * sin(2 * M_PI * column / domain->size));
}

static void list_cells(struct domain *domain, int32_t colour)
{
    for (int32_t i = 0; i < domain->count[0]; i++) {
        for (int32_t j = 0; j < domain->count[1]; j++) {
            const int32_t row = domain->first[0] + i, column = domain->first[1] + j;
            if ((row + column) % 2 == colour && is_active(domain, row, column))
                domain->cells[domain->cell_count++] = (i + 1) * domain->stride + j + 1;
        }
    }
}

void domain_create(struct domain *domain, int32_t size)
{
    int ranks, shape[2] = {0}, periodic[2] = {0}, place[2];

    *domain = (struct domain){.size = size};
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Dims_create(ranks, 2, shape);
    MPI_Cart_create(MPI_COMM_WORLD, 2, shape, periodic, false, &domain->grid);
    MPI_Cart_get(domain->grid, 2, shape, periodic, place);
    for (int axis = 0; axis < 2; axis++) {
        domain->first[axis] = size * place[axis] / shape[axis];
        domain->count[axis] = size * (place[axis] + 1) / shape[axis] - domain->first[axis];
        MPI_Cart_shift(domain->grid, axis, 1, &domain->sides[axis][0], &domain->sides[axis][1]);
    }
    domain->stride = domain->count[1] + 2;
    MPI_Type_contiguous(domain->count[1], MPI_DOUBLE, &domain->faces[0]);
    MPI_Type_vector(domain->count[0], 1, domain->stride, MPI_DOUBLE, &domain->faces[1]);
    MPI_Type_commit(&domain->faces[0]);
    MPI_Type_commit(&domain->faces[1]);
    domain->cells = allocate((size_t)domain->count[0] * (size_t)domain->count[1], sizeof(int32_t));
    list_cells(domain, 0);
    domain->red_count = domain->cell_count;
    list_cells(domain, 1);
}

void domain_free(struct domain *domain)
{
    MPI_Type_free(&domain->faces[0]);
    MPI_Type_free(&domain->faces[1]);
    MPI_Comm_free(&domain->grid);
    free(domain->cells);
}

double *domain_field(const struct domain *domain)
{
    return allocate((size_t)(domain->count[0] + 2) * (size_t)domain->stride, sizeof(double));
}

void domain_exchange(const struct domain *domain, double field[])
{
    MPI_Request requests[8], *request = requests;

    for (int axis = 0; axis < 2; axis++) {
        const ptrdiff_t step = axis == 0 ? domain->stride : 1;
        for (int side = 0; side < 2; side++) {
            double *edge = field + domain->stride + 1 + step * side * (domain->count[axis] - 1);
            const int neighbour = domain->sides[axis][side];
            MPI_Irecv(side ? edge + step : edge - step, 1, domain->faces[axis], neighbour, 0,
                      domain->grid, request++);
            MPI_Isend(edge, 1, domain->faces[axis], neighbour, 0, domain->grid, request++);
        }
    }
    MPI_Status statuses[8];
    MPI_Waitall(8, requests, statuses);
}

double domain_dot(const struct domain *domain, const double a[], const double b[])
{
    double sum = 0;

    for (int32_t k = 0; k < domain->cell_count; k++)
        sum += a[domain->cells[k]] * b[domain->cells[k]];
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, domain->grid);
    return sum;
}
