/* An agent whose three providers all fail. It storms without the guard, and stops with it.
 *
 *   cc agent.c $(pkg-config --cflags --libs spillway) -o agent
 *   ./agent --unguarded; ./agent */
#include <spillway/spillway.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define MOST_ATTEMPTS 10000 /* a real storm has no such end */

static int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool may_fall_back(spw_guard *guard) {
    for (;;) {
        char message[SPW_GUARD_MESSAGE_SIZE];
        spw_verdict verdict = spw_guard_try(guard, now_ms());
        if (spw_guard_message(guard, verdict, message, sizeof message)) puts(message);
        if (verdict.kind != SPW_WAIT) return verdict.kind == SPW_GO;
        nanosleep(&(struct timespec){(time_t)(verdict.wait_ms / 1000),
                                     (long)(verdict.wait_ms % 1000) * 1000000},
                  NULL);
    }
}

/* In place of an HTTP call. */
static spw_reason call_provider(int provider) {
    static const int statuses[] = {402, 429, 400};
    spw_judgement judgement;
    spw_classify(&(spw_reply){.status = statuses[provider]}, &judgement);
    return judgement.reason;
}

int main(int argc, char **argv) {
    bool guarded = argc < 2 || strcmp(argv[1], "--unguarded") != 0;
    spw_guard guard;
    spw_guard_init(&guard, NULL);
    int64_t started_ms = now_ms();
    int attempts = 0;
    while (call_provider(attempts++ % 3) != SPW_REASON_OK && attempts < MOST_ATTEMPTS)
        if (guarded && !may_fall_back(&guard)) break;
    printf("%d attempts in %lld ms\n", attempts, (long long)(now_ms() - started_ms));
    return 0;
}
