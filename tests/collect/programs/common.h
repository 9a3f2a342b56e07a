#ifndef TESTS_COMMON_H
#define TESTS_COMMON_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define UNTRACED __attribute__((no_instrument_function, unused))

UNTRACED static void nap(double seconds)
{
    const struct timespec span = {(time_t)seconds, (long)(1e9 * (seconds - (double)(long)seconds))};
    if (nanosleep(&span, NULL) != 0)
        puts("a sleep was cut short");
}

UNTRACED static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Inlined, so that samples fall in the caller. */
UNTRACED static inline __attribute__((always_inline)) void burn(double seconds)
{
    for (const double end = cpu_seconds() + seconds; cpu_seconds() < end;)
        for (volatile int i = 0; i < 200000; i++)
            continue;
}

#define IS(name) (argc > 1 && strcmp(argv[1], name) == 0)

#endif
