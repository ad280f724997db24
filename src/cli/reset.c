#include "base/json_write.h"
#include "cli/remote.h"
#include "core/json/json.h"

#include <stdlib.h>

/* `done` is the reply's list. Either of `target` and `duration` may be NULL. */
static int order(const char *url, const char *path, const char *done, const char *target,
                 const char *duration, const char *state) {
    struct buffer body = {0}, reply = {0};
    buffer_putc(&body, '{');
    if (target) json_put_text(&body, "target", target);
    if (duration) json_put_text(&body, "for", duration);
    buffer_putc(&body, '}');
    bool ok = !body.failed && remote_ask(url, path, buffer_span(&body), done, &reply);
    spw_json_cursor targets = spw_json_open(spw_json_get(buffer_span(&reply), done));
    for (spw_span each; spw_json_element(&targets, &each);)
        printf("%s is %s\n", line_of(each).text, state);
    buffer_free(&body);
    buffer_free(&reply);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run(int argc, char **argv) {
    const char *url = NULL;
    int first =
        cli_parse(&reset_command, argc, argv, (struct cli_option[]){{"url", .value = &url}, {0}});
    if (argc - first > 1)
        cli_misuse(&reset_command, "name one target or provider, or none for all");
    return order(url, "/reset", "reset", first < argc ? argv[first] : NULL, NULL, "ready");
}

static int run_pause(int argc, char **argv) {
    const char *url = NULL, *duration = NULL;
    int first =
        cli_parse(&pause_command, argc, argv,
                  (struct cli_option[]){{"url", .value = &url}, {"for", .value = &duration}, {0}});
    if (argc - first != 1) cli_misuse(&pause_command, "name one target or provider");
    return order(url, "/pause", "paused", argv[first], duration, "paused");
}

const struct command pause_command = {
    "pause", "Take a target out, as to try its fallback",
    "Usage: spillway pause TARGET [--for TIME] [--url URL]\n\n"
    "Keep requests from one PROVIDER/MODEL, or one provider, until `spillway reset`.\n"
    "Where the gateway has `clients`, only an admin may.\n\n"
    "  --for TIME  end the pause after this long, as in 10m\n" REMOTE_HELP,
    run_pause};

const struct command reset_command = {
    "reset", "Lift benches, pauses and trips, as after a top-up",
    "Usage: spillway reset [TARGET] [--url URL]\n\n"
    "Lift the benches of a running gateway: those of one PROVIDER/MODEL, of one provider,\n"
    "or of every target, and the trips on their routes.\n"
    "Where the gateway has `clients`, only an admin may.\n\n" REMOTE_HELP,
    run};
