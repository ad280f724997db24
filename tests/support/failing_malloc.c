/* Linked into a copy of the program, to make its own allocations fail on demand. SIGUSR1 starts the
 * next round: in round N, the Nth allocation fails, and "FAULT N" goes to standard error. */
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap fixes these names. */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size);

static volatile sig_atomic_t round_number, countdown;

static void start_round(int signal_number) {
    (void)signal_number;
    countdown = ++round_number;
    if (write(STDERR_FILENO, "ARMED\n", 6) < 0) _exit(1);
}

__attribute__((constructor)) static void listen_for_rounds(void) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = start_round, .sa_flags = SA_RESTART},
              NULL);
}

static bool must_fail(void) {
    if (countdown == 0 || --countdown > 0) return false;
    fprintf(stderr, "FAULT %d\n", (int)round_number);
    return true;
}

void *__wrap_malloc(size_t size) { return must_fail() ? NULL : __real_malloc(size); }
void *__wrap_calloc(size_t count, size_t size) {
    return must_fail() ? NULL : __real_calloc(count, size);
}
void *__wrap_realloc(void *old, size_t size) {
    return must_fail() ? NULL : __real_realloc(old, size);
}
/* NOLINTEND(bugprone-reserved-identifier) */
