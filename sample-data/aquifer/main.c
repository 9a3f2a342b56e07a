/* Rain falls on an aquifer and carries decaying solutes to a river: a small MPI program to measure.
 * Usage: aquifer [cg|sor|jacobi [SIZE [STEPS]]] */
#include "flow.h"

#include <math.h>
#include <perfdb.h>
#include <stdio.h>
#include <stdlib.h>

enum { SPECIES = 6, SUBSTEPS = 4, LARGEST = 20000 };

static void step_flow(const struct domain *domain, flow_solver *solve, double head[], double rain)
{
    double *source = domain_field(domain);

    for (int32_t k = 0; k < domain->cell_count; k++)
        source[domain->cells[k]] = flow_storage * head[domain->cells[k]] + rain;
    perfdb_counter("iterations", solve(domain, source, head));
    domain_exchange(domain, head);
    free(source);
}

/* Upwind: water brings the concentration of the cell that it comes from. */
static void carry(const struct domain *domain, const double head[], double solute[], double next[])
{
    const int32_t ways[] = {-1, 1, -domain->stride, domain->stride};

    domain_exchange(domain, solute);
    for (int32_t k = 0; k < domain->cell_count; k++) {
        const int32_t at = domain->cells[k];
        next[at] = solute[at];
        for (int way = 0; way < 4; way++) {
            const double inflow = 0.2 * tanh(head[at + ways[way]] - head[at]);
            next[at] += inflow * solute[inflow > 0 ? at + ways[way] : at];
        }
    }
    for (int32_t k = 0; k < domain->cell_count; k++)
        solute[domain->cells[k]] = next[domain->cells[k]];
}

static void step_transport(const struct domain *domain, const double head[], double *solutes[])
{
    double *next = domain_field(domain);

    perfdb_phase("advect");
    for (int i = 0; i < SPECIES; i++)
        carry(domain, head, solutes[i], next);
    perfdb_phase("react");
    for (int32_t k = 0; k < domain->cell_count; k++) {
        for (int i = 0; i < SUBSTEPS * (SPECIES - 1); i++) {
            double *parent = &solutes[i % (SPECIES - 1)][domain->cells[k]];
            const double decayed = 0.01 * *parent / (1 + *parent);
            *parent -= decayed;
            solutes[i % (SPECIES - 1) + 1][domain->cells[k]] += decayed;
        }
    }
    perfdb_phase(NULL);
    free(next);
}

static double simulate(const struct domain *domain, flow_solver *solve, int32_t steps)
{
    double *head = domain_field(domain), *solutes[SPECIES];

    for (int i = 0; i < SPECIES; i++)
        solutes[i] = domain_field(domain);
    for (int32_t k = 0; k < domain->cell_count; k++)
        solutes[0][domain->cells[k]] = 1;
    for (int32_t step = 0; step < steps; step++) {
        perfdb_begin("step");
        perfdb_begin("flow");
        step_flow(domain, solve, head, 0.01 * (1.5 + sin(step)));
        perfdb_end("flow");
        perfdb_begin("tran");
        step_transport(domain, head, solutes);
        perfdb_end("tran");
        perfdb_work("cells", domain->cell_count);
        perfdb_end("step");
    }
    const double norm = sqrt(domain_dot(domain, solutes[1], solutes[1]));
    for (int i = 0; i < SPECIES; i++)
        free(solutes[i]);
    free(head);
    return norm;
}

int main(int argc, char *argv[])
{
    const char *solver = argc > 1 ? argv[1] : "cg";
    const int64_t size = argc > 2 ? strtol(argv[2], NULL, 10) : 400;
    const int64_t steps = argc > 3 ? strtol(argv[3], NULL, 10) : 20;
    flow_solver *solve = flow_find_solver(solver);
    struct domain domain;
    int rank;

    if (!solve || size < 16 || size > LARGEST || steps < 1 || steps > INT32_MAX) {
        fprintf(stderr, "usage: aquifer [cg|sor|jacobi [SIZE (16 to %d) [STEPS]]]\n", LARGEST);
        return 2;
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    perfdb_parameter("solver", solver);
    perfdb_parameter_number("size", (double)size);
    perfdb_parameter_number("steps", (double)steps);
    domain_create(&domain, (int32_t)size);
    const double norm = simulate(&domain, solve, (int32_t)steps);
    if (rank == 0)
        printf("norm of the second species: %.6g\n", norm);
    domain_free(&domain);
    MPI_Finalize();
    return 0;
}
