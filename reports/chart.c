#include "reports/chart.h"

#include "core/memory.h"
#include "core/text.h"

struct pdb_layer *pdb_chart_layer(struct pdb_chart *chart, const char *name,
                                  enum pdb_mark_kind kind)
{
    for (size_t i = 0; i < chart->layer_count; i++)
        if (chart->layers[i].kind == kind && pdb_same(chart->layers[i].name, name))
            return &chart->layers[i];

    struct pdb_layer *layer = PDB_APPEND(chart->layers, chart->layer_count);
    *layer = (struct pdb_layer){pdb_strdup(name), kind, name && kind != PDB_GUIDE};
    return layer;
}

void pdb_add_mark(struct pdb_layer *layer, struct pdb_mark mark)
{
    *PDB_APPEND(layer->marks, layer->mark_count) = mark;
}

double pdb_axis_place(struct pdb_axis *axis, const char *name)
{
    for (size_t i = 0; i < axis->names.count; i++)
        if (pdb_same(axis->names.items[i], name))
            return (double)i;
    pdb_strings_add(&axis->names, name);
    return (double)axis->names.count - 1;
}

void pdb_chart_free(struct pdb_chart *chart)
{
    for (size_t i = 0; i < chart->layer_count; i++) {
        for (size_t m = 0; m < chart->layers[i].mark_count; m++)
            free(chart->layers[i].marks[m].hover);
        free(chart->layers[i].marks);
        free(chart->layers[i].name);
    }
    free(chart->layers);
    free(chart->title);
    free(chart->x.label);
    free(chart->y.label);
    pdb_strings_free(&chart->x.names);
    pdb_strings_free(&chart->y.names);
    *chart = (struct pdb_chart){0};
}
