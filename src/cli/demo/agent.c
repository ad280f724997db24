#include "base/json_write.h"
#include "cli/demo/demo.h"

#define CONVERSATION_BYTES ((size_t)80000 * 4) /* a token is about four bytes */
#define MESSAGE_BYTES ((size_t)2000)

static void write_history(struct buffer *history) {
    for (int line = 1; history->len < CONVERSATION_BYTES && !history->failed; line++)
        buffer_printf(
            history,
            "%d: the build fails at step %d, so read the log and then try the next \"fix\".\n",
            line, line % 7);
}

/* A real agent serialises its whole history for every attempt, so this one does too. */
static void serialise(struct agent *agent) {
    struct buffer *out = &agent->request;
    out->len = 0;
    buffer_puts(out, "{\"model\":\"main\",\"messages\":[");
    bool from_user = true;
    for (spw_span rest = buffer_span(&agent->history); rest.len;
         rest = span_after(rest, MESSAGE_BYTES)) {
        json_put(out, NULL, "{");
        json_put_text(out, "role", from_user ? "user" : "assistant");
        json_put_span(out, "content", span_first(rest, MESSAGE_BYTES));
        buffer_putc(out, '}');
        from_user = !from_user;
    }
    buffer_puts(out, "]}");
}

static bool on_data(void *context, spw_span bytes) {
    buffer_add(&((struct agent *)context)->reply, bytes);
    return true;
}

static void finish(struct agent *agent) {
    buffer_free(&agent->history);
    buffer_free(&agent->request);
    buffer_free(&agent->reply);
    upstream_close(agent->upstream);
}

static void send_turn(struct agent *agent);

static void on_progress(void *context) {
    struct agent *agent = context;
    if (call_state(agent->call) == CALL_RUNNING) return;
    int status = call_status(agent->call);
    call_end(agent->call);
    if (agent->on_reply(agent, status, buffer_span(&agent->reply)))
        send_turn(agent);
    else
        finish(agent);
}

static void send_turn(struct agent *agent) {
    serialise(agent);
    agent->reply.len = 0;
    agent->piece = buffer_span(&agent->request);
    agent->call = call_start(
        agent->upstream, &(struct call_spec){.url = agent->urls[agent->sent++ % agent->url_count],
                                             .direct = true,
                                             .connect_ms = 5000,
                                             .headers = SPAN("content-type: application/json\0"),
                                             .pieces = &agent->piece,
                                             .piece_count = 1,
                                             .on_data = on_data,
                                             .on_progress = on_progress,
                                             .context = agent});
    if (agent->call) return;
    agent->on_reply(agent, 0, NO_SPAN);
    finish(agent);
}

void agent_start(struct agent *agent) {
    write_history(&agent->history);
    send_turn(agent);
}
