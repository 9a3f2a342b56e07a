#include "sample-data/pflotran/grid.h"

#include <math.h>

enum { X, Y, Z };

static const int32_t cells[] = {850, 1000, 160};

void grid_shape(int32_t ranks, int32_t shape[3])
{
    shape[X] = shape[Y] = shape[Z] = 1;
    while (shape[X] * shape[Y] * shape[Z] < ranks) {
        int longest = X;
        for (int axis = Y; axis <= Z; axis++)
            if (cells[axis] * shape[longest] > cells[longest] * shape[axis])
                longest = axis;
        shape[longest] *= 2;
    }
}

/* The river runs along the far x edge, with a winding bank. Cells above its bed are inactive. */
static int32_t river_bed(int32_t x, int32_t y)
{
    const double depth = 82, bank_slope = 3;
    const double shore = cells[X] - 122 - 18 * sin(2 * M_PI * y / cells[Y]);

    return cells[Z] - (int32_t)fmin(fmax(bank_slope * (x - shore), 0), depth);
}

struct subdomain grid_subdomain(const int32_t shape[3], int32_t rank)
{
    struct subdomain part = {
        .coords = {rank % shape[X], rank / shape[X] % shape[Y], rank / shape[X] / shape[Y]}};
    int32_t first[3], length[3];

    /* As in PETSc, the first processes along an axis take the remainder, a cell each. */
    for (int axis = X; axis <= Z; axis++) {
        const int32_t at = part.coords[axis], spare = cells[axis] % shape[axis];
        length[axis] = cells[axis] / shape[axis] + (at < spare);
        first[axis] = at * (cells[axis] / shape[axis]) + (at < spare ? at : spare);
    }
    part.cells = (double)length[X] * length[Y] * length[Z];
    for (int axis = X; axis <= Z; axis++)
        part.face_cells += part.cells / length[axis] *
                           ((part.coords[axis] > 0) + (part.coords[axis] + 1 < shape[axis]));
    for (int32_t x = first[X]; x < first[X] + length[X]; x++)
        for (int32_t y = first[Y]; y < first[Y] + length[Y]; y++)
            part.active_cells += fmin(fmax(river_bed(x, y) - first[Z], 0), length[Z]);
    return part;
}
