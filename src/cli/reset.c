#include "base/json_write.h"
#include "cli/remote.h"
#include "core/json/json.h"

#include <stdlib.h>

static int run(int argc, char **argv) {
    const char *url = NULL;
    int first =
        cli_parse(&reset_command, argc, argv, (struct cli_option[]){{"url", .value = &url}, {0}});
    if (argc - first > 1)
        cli_misuse(&reset_command, "name one target or provider, or none for all");
    struct buffer body = {0}, reply = {0};
    buffer_putc(&body, '{');
    if (first < argc) json_put_text(&body, "target", argv[first]);
    buffer_putc(&body, '}');
    bool ok = !body.failed && remote_ask(url, "/reset", buffer_span(&body), &reply);
    spw_json_cursor targets = spw_json_open(spw_json_get(buffer_span(&reply), "reset"));
    for (spw_span target; spw_json_element(&targets, &target);)
        printf("%s is ready\n", line_of(target).text);
    buffer_free(&body);
    buffer_free(&reply);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command reset_command = {
    "reset", "Lift benches and trips, as after a top-up",
    "Usage: spillway reset [TARGET] [--url URL]\n\n"
    "Lift the benches of a running gateway: those of one PROVIDER/MODEL, of one provider,\n"
    "or of every target, and the trips on their routes.\n"
    "Where the gateway has `clients`, only an admin may.\n\n" REMOTE_HELP,
    run};
