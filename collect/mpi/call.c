#include "collect/mpi/call.h"

#include "core/memory.h"

#include <dlfcn.h>

bool pdb_mpi_is_on;
PDB_PER_THREAD const void *pdb_fortran_caller;

struct pdb_tally *pdb_tally_for(struct pdb_node *node, uint32_t classes)
{
    struct pdb_tally *tally = node->tallies;

    while (tally && tally->classes != classes)
        tally = tally->next;
    if (!tally && (tally = malloc(sizeof *tally))) {
        *tally = (struct pdb_tally){classes, .shortest = UINT64_MAX, .next = node->tallies};
        __atomic_store_n(&node->tallies, tally, __ATOMIC_RELEASE);
    }
    return node->last_tally = tally;
}

static void *symbol_in(const char *library, int mode, const char *name)
{
    void *handle = dlopen(library, RTLD_LAZY | mode);
    void *symbol = handle ? dlsym(handle, name) : NULL;

    return symbol == dlsym(RTLD_DEFAULT, name) ? NULL : symbol;
}

/* The Fortran library is out of sight if a Python module has loaded it for itself, and absent if
 * the linker found all that the program needs from it in ours. */
void *pdb_next_mpi_symbol(const char *name, const void *caller)
{
    static const char *const bindings[] = {
#ifdef OPEN_MPI
        "libmpi_mpifh.so.40", "libmpi_usempif08.so.40"
#else
        "libmpifort.so.12", "libmpichfort.so.12"
#endif
    };
    void *symbol = pdb_next_symbol(name);
    Dl_info module;

    if (!symbol && dladdr(caller, &module))
        symbol = symbol_in(module.dli_fname, RTLD_NOLOAD, name);
    for (size_t i = 0; i < PDB_LENGTH(bindings) && !symbol; i++)
        symbol = symbol_in(bindings[i], RTLD_GLOBAL, name);
    if (symbol)
        return symbol;
    pdb_complain("the program calls %s, which no library defines", name);
    abort(); /* as the dynamic linker would have */
}
