/* Thread 1 is 0.2 s late at each barrier, and the master then works alone. */
#include "common.h"

#include <perfdb.h>

int omp_get_thread_num(void);
void GOMP_offload_register(const void *host, int type, const void *target);

__attribute__((noinline)) static void uneven(void)
{
#pragma omp parallel num_threads(2)
    nap(omp_get_thread_num() == 1 ? 0.3 : 0.1);
    __asm__ volatile("");
}

int main(int argc, char *argv[])
{
    (void)argv;
    for (int i = 0; i < 2; i++) {
        perfdb_begin("step");
        uneven();
        perfdb_end("step");
        nap(0.25);
    }
#pragma omp parallel num_threads(2)
#pragma omp single
    for (int i = 0; i < 4; i++) {
#pragma omp task
        nap(0.1);
    }
#ifdef NEEDS_LIBGOMP
    if (argc > 9)
        GOMP_offload_register(NULL, 0, NULL);
#endif
    return argc > 9;
}
