#include "cli/cli.h"
#include "core/millis.h"
#include "gateway/gateway.h"

#include <stdlib.h>

#define LAST_MOMENT_MS 500

struct service {
    uv_loop_t loop;
    struct journal journal;
    struct gateway *gateway;
    struct config_source source;
    char listen[80];
    uv_signal_t signals[3];
    uv_timer_t deadline;
    bool is_stopping, draining;
};

#define SAY(service, kind, ...)                                                                    \
    journal_add(&(service)->journal, EVENT_##kind, (struct subject){0}, __VA_ARGS__)

static void stop(void *context) {
    struct service *service = context;
    if (!service->gateway) return;
    gateway_close(service->gateway);
    service->gateway = NULL;
    for (size_t i = 0; i < COUNT_OF(service->signals); i++)
        uv_close((uv_handle_t *)&service->signals[i], NULL);
    uv_close((uv_handle_t *)&service->deadline, NULL);
    journal_close(&service->journal);
}

static void on_last_moment(uv_timer_t *timer) { stop(timer->data); }

/* Their errors get a moment to leave. */
static void cut_requests(struct service *service) {
    uv_timer_start(&service->deadline, on_last_moment, LAST_MOMENT_MS, 0);
    gateway_cut(service->gateway);
}

static void on_deadline(uv_timer_t *timer) {
    SAY((struct service *)timer->data, WARNING,
        "timeouts.shutdown has passed; cutting the requests that remain");
    cut_requests(timer->data);
}

static void drain(uv_timer_t *timer) {
    struct service *service = timer->data;
    int64_t grace_ms = gateway_config(service->gateway)->timeouts.shutdown_ms;
    service->draining = true;
    SAY(service, NOTICE,
        "stopping: requests in flight have %s to finish; a second signal ends them now",
        spw_duration_format(grace_ms).text);
    uv_timer_start(&service->deadline, on_deadline, (uint64_t)grace_ms, 0);
    gateway_drain(service->gateway, stop, service);
}

static void on_stop_signal(uv_signal_t *signal, int number) {
    (void)number;
    struct service *service = signal->data;
    int64_t unready_ms = gateway_config(service->gateway)->timeouts.unready_ms;
    bool is_second = service->is_stopping;
    service->is_stopping = true;
    gateway_turn_unready(service->gateway);
    if (!is_second && unready_ms) {
        SAY(service, NOTICE, "about to stop: /readyz says so for %s, and requests are still served",
            spw_duration_format(unready_ms).text);
        uv_timer_start(&service->deadline, drain, (uint64_t)unready_ms, 0);
        return;
    }
    if (!service->draining) drain(&service->deadline);
    if (is_second && service->gateway) cut_requests(service);
}

static struct config *reread(struct service *service, char problem[PROBLEM_SIZE]) {
    struct config *config = config_load(&service->source, problem);
    const struct config *old = gateway_config(service->gateway);
    if (!config || (config->port == old->port && strcmp(config->host, old->host) == 0))
        return config;
    /* The socket stays, so the new config must be safe on the old address. */
    config_free(config);
    struct config_source pinned = service->source;
    pinned.listen = service->listen;
    SAY(service, WARNING, "a change of `listen` needs a restart; still on %s", service->listen);
    return config_load(&pinned, problem);
}

static void log_warnings(struct service *service, const struct config *config) {
    for (spw_span rest = span_of(config->warnings); rest.len;) {
        spw_span line = span_cut(&rest, '\n');
        SAY(service, WARNING, "%.*s", SPAN_ARG(line));
    }
}

static void on_reload_signal(uv_signal_t *signal, int number) {
    (void)number;
    struct service *service = signal->data;
    char problem[PROBLEM_SIZE];
    struct config *config = reread(service, problem);
    if (!config || !gateway_reload(service->gateway, config)) {
        SAY(service, ERROR, "not reloaded, and nothing has changed: %s",
            config ? "out of memory" : problem);
        return;
    }
    log_warnings(service, config);
    SAY(service, NOTICE, "reloaded the config");
}

static void watch_signals(struct service *service) {
    static const int numbers[] = {SIGHUP, SIGINT, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        uv_signal_init(&service->loop, &service->signals[i]);
        service->signals[i].data = service;
        uv_signal_start(&service->signals[i],
                        numbers[i] == SIGHUP ? on_reload_signal : on_stop_signal, numbers[i]);
    }
    uv_timer_init(&service->loop, &service->deadline);
    service->deadline.data = service;
}

static void announce(const struct gateway *gateway) {
    const struct config *config = gateway_config(gateway);
    const char *host = config->host;
    if (strcmp(host, "0.0.0.0") == 0) host = "127.0.0.1";
    if (strcmp(host, "[::]") == 0) host = "[::1]";
    printf("spillway " SPW_VERSION " is listening on %s:%d\n", config->host, gateway_port(gateway));
    printf("Base URL for your agent: %shttp://%s:%d/v1%s (Anthropic and Gemini clients: leave out "
           "/v1)\n",
           BOLD, host, gateway_port(gateway), PLAIN);
    cli_print_routes(config);
    fflush(stdout);
}

static int serve(struct service *service, struct journal_options log) {
    char problem[PROBLEM_SIZE];
    struct config *config = config_load(&service->source, problem);
    if (!config) return cli_fail("%s", problem);
    snprintf(service->listen, sizeof service->listen, "%s:%d", config->host, config->port);
    int error = uv_loop_init(&service->loop);
    if (error) {
        config_free(config);
        return cli_fail("cannot start: %s", uv_strerror(error));
    }
    journal_open(&service->journal, &service->loop, log);
    log_warnings(service, config);
    service->gateway = gateway_open(&service->loop, config, &service->journal, &error);
    if (service->gateway) {
        watch_signals(service);
        announce(service->gateway);
    } else {
        journal_close(&service->journal);
    }
    uv_run(&service->loop, UV_RUN_DEFAULT);
    uv_loop_close(&service->loop);
    if (error == UV_EADDRINUSE)
        return cli_fail("cannot listen on %s: the port is already in use; stop what holds it, or "
                        "choose another with --listen",
                        service->listen);
    return error ? cli_fail("cannot listen on %s: %s", service->listen, uv_strerror(error))
                 : EXIT_SUCCESS;
}

static int run(int argc, char **argv) {
    static const char *const formats[] = {[false] = "text", [true] = "json"};
    static struct service service;
    const char *path = NULL, *listen = NULL, *wait_out = NULL, *level = "info", *format = "text";
    int first = cli_parse(&serve_command, argc, argv,
                          (struct cli_option[]){{"config", 'c', .value = &path},
                                                {"listen", 'l', .value = &listen},
                                                {"wait-out", .value = &wait_out},
                                                {"log-level", .value = &level},
                                                {"log-format", .value = &format},
                                                {0}});
    struct journal_options log = {
        .has_log = true,
        .level = (enum level)cli_choice(&serve_command, "--log-level", level, level_names()),
        .json = cli_choice(&serve_command, "--log-format", format, NAMES_OF(formats))};
    service.source = cli_config_source(&serve_command, path, argc - first, argv + first);
    service.source.listen = listen;
    service.source.wait_out = wait_out;
    return serve(&service, log);
}

const struct command serve_command = {
    "serve", "Run the gateway",
    "Usage: spillway serve [OPTION]... PROVIDER/MODEL...\n"
    "       spillway serve [OPTION]... -c FILE\n\n"
    "Run the gateway. With no file, the targets form one chain for every model name, and\n"
    "keys come from each provider's usual variable, such as OPENROUTER_API_KEY.\n\n"
    "  -c, --config FILE      a YAML or JSON config\n"
    "  -l, --listen ADDRESS   HOST:PORT or PORT (default " DEFAULT_LISTEN ")\n"
    "      --wait-out TIME    hold requests through an outage for this long, as in 10m\n"
    "      --log-level LEVEL  debug, info (default), warn or error\n"
    "      --log-format NAME  text (default) or json; the log goes to standard error\n\n"
    "SIGHUP reloads the config. SIGTERM and SIGINT let requests in flight finish.\n\n"
    "Example: spillway serve openrouter/anthropic/claude-sonnet-4.5 ollama/qwen3:8b\n",
    run};
