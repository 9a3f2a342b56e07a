#include "collect/rescue.h"

#include "collect/session.h"
#include "collect/thread.h"
#include "core/memory.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { PATIENCE_MS = 5000, LINGER_MS = 600 };

/* Not SIGINT: Python installs its own handler only if it finds none. */
static struct watch {
    int signal;
    const char *reason;
    struct sigaction before[2]; /* at the start, and after MPI_Init */
    atomic_bool has_come;
} watches[] = {
    {SIGTERM, "was sent SIGTERM"},
    {SIGXCPU, "reached its CPU time limit"},
    {SIGABRT, "aborted"},
    {SIGSEGV, "crashed with SIGSEGV"},
    {SIGBUS, "crashed with SIGBUS"},
    {SIGFPE, "crashed with SIGFPE"},
    {SIGILL, "crashed with SIGILL"},
};

static sem_t wake;
static atomic_uint asked, served;
static _Atomic(const char *) request; /* NULL: the process exits */
static atomic_int exit_status;
static atomic_bool is_on_duty;
static PDB_PER_THREAD bool is_rescuer;

static void *serve(void *unused)
{
    (void)unused;
    pdb_busy = is_rescuer = true;
    while (is_on_duty) {
        if (sem_wait(&wake) < 0 || !is_on_duty)
            continue;
        const unsigned ticket = asked;
        const char *reason = request;
        if (reason)
            pdb_session_save(reason);
        else
            pdb_session_end(exit_status);
        served = ticket;
    }
    return NULL;
}

static void pause_briefly(void)
{
    nanosleep(&(struct timespec){0, 2000000}, NULL);
}

static uint64_t milliseconds(void)
{
    return pdb_nanoseconds() / 1000000;
}

static bool can_ask(void)
{
    return is_on_duty && !is_rescuer && pdb_session.state == PDB_MEASURING &&
           getpid() == pdb_session.pid;
}

static void ask(const char *reason)
{
    const uint64_t deadline = milliseconds() + PATIENCE_MS;

    request = reason;
    const unsigned ticket = ++asked;
    sem_post(&wake);
    while (served < ticket && milliseconds() < deadline)
        pause_briefly();
}

void pdb_rescue(const char *reason)
{
    if (can_ask())
        ask(reason);
}

static void handle(int layer, int signal, siginfo_t *info, void *context)
{
    const int programs_errno = errno;
    const uint64_t came = milliseconds();
    struct watch *watch = watches;

    while (watch->signal != signal)
        watch++;
    const struct sigaction *before = &watch->before[layer];
    /* Once only: a language runtime may handle the same signal again and again. */
    if (can_ask() && !atomic_exchange(&watch->has_come, true)) {
        if (signal == SIGTERM || signal == SIGXCPU)
            pdb_session.interrupted = watch->reason;
        ask(watch->reason);
        /* Open MPI cuts its second of grace short when the first rank is gone. */
        while (signal == SIGTERM && before->sa_handler == SIG_DFL && pdb_session.ranks > 1 &&
               milliseconds() < came + LINGER_MS)
            pause_briefly();
    }
    errno = programs_errno;
    if (before->sa_handler == SIG_DFL) {
        sigaction(signal, before, NULL);
        raise(signal);
    } else if (before->sa_flags & SA_SIGINFO) {
        before->sa_sigaction(signal, info, context);
    } else {
        before->sa_handler(signal);
    }
}

/* Two, because a handler of the program's may lie between them and call the lower one. */
static void on_signal_below(int signal, siginfo_t *info, void *context)
{
    handle(0, signal, info, context);
}

static void on_signal_above(int signal, siginfo_t *info, void *context)
{
    handle(1, signal, info, context);
}

static void arm(int layer)
{
    for (struct watch *watch = watches; watch < watches + PDB_LENGTH(watches); watch++) {
        struct sigaction present;
        sigaction(watch->signal, NULL, &present);
        if (present.sa_handler == SIG_IGN)
            continue;
        watch->before[layer] = present;
        present.sa_sigaction = layer == 0 ? on_signal_below : on_signal_above;
        present.sa_flags |= SA_SIGINFO;
        sigaction(watch->signal, &present, NULL);
    }
}

void pdb_rescue_disarm(void)
{
    for (const struct watch *watch = watches; watch < watches + PDB_LENGTH(watches); watch++) {
        struct sigaction present;
        sigaction(watch->signal, NULL, &present);
        if (present.sa_sigaction == on_signal_below)
            sigaction(watch->signal, &watch->before[0], NULL);
    }
}

void pdb_rescue_rearm(void)
{
    arm(1);
}

void pdb_rescue_start(void)
{
    sigset_t all, before;
    pthread_t rescuer;

    sem_init(&wake, 0, 0);
    is_on_duty = true;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&rescuer, NULL, serve, NULL) == 0)
        pthread_detach(rescuer);
    else
        is_on_duty = false;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    arm(0);
}

void pdb_rescue_stop(void)
{
    is_on_duty = false;
    sem_post(&wake);
}

/* MPI's fatal errors, and some shells, leave this way. */
static _Noreturn void leave_at_once(int status)
{
    if (can_ask()) {
        exit_status = status;
        ask(NULL);
    }
    for (;;)
        syscall(SYS_exit_group, status);
}

PDB_EXPORT void _exit(int status)
{
    leave_at_once(status);
}

PDB_EXPORT void _Exit(int status)
{
    leave_at_once(status);
}
