#include "cli/import/import.h"
#include "cli/cli.h"

#include <stdlib.h>

static int run(int argc, char **argv) {
    static const struct source_format *const formats[] = {&hermes_format, &litellm_format};
    static const char *const names[] = {"hermes", "litellm"};
    int first = cli_parse(&import_command, argc, argv, (struct cli_option[]){{0}});
    if (argc - first != 2)
        cli_misuse(&import_command, "give a format and a file, as in: import litellm config.yaml");
    const struct source_format *format =
        formats[cli_choice(&import_command, "import", argv[first], NAMES_OF(names))];
    struct arena arena = {0};
    struct import import = {.document = {.path = argv[first + 1], .arena = &arena},
                            .format = format};
    if (document_load(&import.document)) format->read(&import);
    if (!import.routes.len)
        document_fail(&import.document, NULL, "it has no model that can be imported");
    bool ok = import_print(&import);

    fflush(stdout);
    if (import.document.warnings.len)
        fprintf(stderr, "Not carried over, or to be checked:\n%s",
                buffer_text(&import.document.warnings));
    if (ok)
        fprintf(stderr, "\n%s", format->advice);
    else
        cli_fail("%s", import.document.problem[0] ? import.document.problem : "out of memory");
    import_free(&import);
    arena_free(&arena);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command import_command = {
    "import", "Convert a hermes-agent or LiteLLM config",
    "Usage: spillway import hermes FILE\n"
    "       spillway import litellm FILE\n\n"
    "Print an equivalent Spillway config on standard output. Standard error lists what has\n"
    "no counterpart, and what to change in the agent.\n\n"
    "Example: spillway import hermes ~/.hermes/config.yaml > spillway.yaml\n",
    run};
