/* Asking a running gateway, and waiting for its reply. */
#ifndef SPILLWAY_CLI_REMOTE_H
#define SPILLWAY_CLI_REMOTE_H

#include "cli/cli.h"
#include "net/client/upstream.h"

#define REMOTE_HELP                                                                                \
    "      --url URL  the gateway (default $SPILLWAY_URL, or http://" DEFAULT_LISTEN ")\n\n"       \
    "If the gateway has `clients`, put a key in SPILLWAY_KEY.\n"

struct exchange {
    const char *url, *key; /* `key` may be NULL */
    spw_span body;         /* absent for a GET */
    int64_t patience_ms;

    int status; /* 0, with `error`, if no whole reply came */
    bool timed_out;
    char error[256];
    struct buffer reply, trail;
};

/* Runs `loop` until the reply has come. */
void remote_exchange(uv_loop_t *loop, struct exchange *exchange);
void exchange_free(struct exchange *exchange);

/* The JSON of a 200 from the gateway at `url`, which may be NULL, if it has `member`. Else it
 * prints why not, and returns false. */
bool remote_ask(const char *url, const char *path, spw_span body, const char *member,
                struct buffer *reply);

/* A JSON string, or a number, as one line that is safe on a terminal. */
struct line {
    char text[700];
};
struct line line_of(spw_span value);
/* A time in JSON, on the local clock and as strftime has it. */
struct line local_time(spw_span value, const char *format);

#endif
