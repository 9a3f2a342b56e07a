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

enum { PATIENCE_MS = 5000, PATIENCE_AT_EXIT_MS = 30000, LINGER_MS = 600 };

/* Not SIGINT: Python installs its own handler only if it finds none. */
static struct watch {
    int signal;
    const char *reason;
    bool only_if_fatal;         /* programs use it for their own ends */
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
    {SIGUSR1, "was sent SIGUSR1", true},
    {SIGUSR2, "was sent SIGUSR2", true},
};

static sem_t wake;
static clockid_t rescuer_clock;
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

static uint64_t rescuers_effort(void)
{
    struct timespec used = {0};

    clock_gettime(rescuer_clock, &used);
    return (uint64_t)used.tv_sec * 1000000000 + (uint64_t)used.tv_nsec;
}

/* The rescuer may need a lock that this thread holds. At an exit it gets all the time that it uses.
 */
static void ask(const char *reason)
{
    uint64_t deadline = milliseconds() + PATIENCE_MS, effort = 0;

    request = reason;
    const unsigned ticket = ++asked;
    sem_post(&wake);
    while (served < ticket && milliseconds() < deadline) {
        pause_briefly();
        if (!reason && effort != rescuers_effort()) {
            effort = rescuers_effort();
            deadline = milliseconds() + PATIENCE_AT_EXIT_MS;
        }
    }
}

bool pdb_rescue_at_exit(int status)
{
    if (!can_ask())
        return false;
    exit_status = status;
    ask(NULL);
    return true;
}

void pdb_rescue(const char *reason)
{
    if (can_ask())
        ask(reason);
}

static void on_signal_below(int signal, siginfo_t *info, void *context);
static void on_signal_above(int signal, siginfo_t *info, void *context);

static void handle(int layer, int signal, siginfo_t *info, void *context)
{
    const int programs_errno = errno;
    const uint64_t came = milliseconds();
    struct watch *watch = watches;

    while (watch->signal != signal)
        watch++;
    const struct sigaction *before = &watch->before[layer];
    struct sigaction present;
    sigaction(signal, NULL, &present);
    const bool is_in_charge =
        present.sa_sigaction == (layer == 0 ? on_signal_below : on_signal_above);
    /* Once only: a language runtime may handle the same signal again and again. */
    if ((is_in_charge || !watch->only_if_fatal) && can_ask() &&
        !atomic_exchange(&watch->has_come, true)) {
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
        /* A handler of the program's that passes the signal on would have found none to call. */
        if (is_in_charge) {
            sigaction(signal, before, NULL);
            raise(signal);
        }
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
        if (present.sa_handler == SIG_IGN ||
            (watch->only_if_fatal && present.sa_handler != SIG_DFL))
            continue;
        watch->before[layer] = present;
        present.sa_sigaction = layer == 0 ? on_signal_below : on_signal_above;
        present.sa_flags |= SA_SIGINFO | (watch->signal == SIGSEGV ? SA_ONSTACK : 0);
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
    is_on_duty = pthread_create(&rescuer, NULL, serve, NULL) == 0;
    if (is_on_duty) {
        pthread_getcpuclockid(rescuer, &rescuer_clock);
        pthread_detach(rescuer);
    }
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
    pdb_rescue_at_exit(status);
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
