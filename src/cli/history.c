/* `spillway requests` and `spillway usage`. */
#include "cli/cli.h"
#include "cli/remote.h"
#include "cli/table.h"
#include "core/json/json.h"
#include "core/millis.h"

#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>

#define FORMAT_HELP                                                                                \
    "  --json     print the gateway's JSON\n  --csv      print a table for a spreadsheet\n"

struct view {
    const char *url;
    bool json, csv;
};

/* A spreadsheet would run a text that starts as a formula does. */
static void print_cell(spw_span value) {
    struct line line = line_of(json_is_null(value) ? NO_SPAN : value);
    if (!json_is_string(value)) {
        fputs(line.text, stdout);
        return;
    }
    fputs(line.text[0] && strchr("=+-@", line.text[0]) ? "\"'" : "\"", stdout);
    for (const char *c = line.text; *c; c++) printf(*c == '"' ? "\"%c" : "%c", *c);
    putchar('"');
}

static void print_csv(spw_span list, const char *columns) {
    spw_json_cursor rows = spw_json_open(list);
    puts(columns);
    for (spw_span row; spw_json_element(&rows, &row);) {
        for (spw_span rest = span_of(columns); rest.len;) {
            print_cell(spw_json_get(row, line_of(span_cut(&rest, ',')).text));
            putchar(rest.len ? ',' : '\n');
        }
    }
}

static int show(struct view view, struct buffer *path, const char *member, const char *columns,
                void (*print)(spw_span reply)) {
    struct buffer reply = {0};
    bool ok = remote_ask(view.url, buffer_text(path), NO_SPAN, member, &reply);
    if (ok && view.json)
        fputs(buffer_text(&reply), stdout);
    else if (ok && view.csv)
        print_csv(spw_json_get(buffer_span(&reply), member), columns);
    else if (ok)
        print(buffer_span(&reply));
    buffer_free(&reply);
    buffer_free(path);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void add_escaped(struct buffer *path, const char *before, const char *text) {
    char *escaped = curl_easy_escape(NULL, text, 0);
    buffer_printf(path, "%s%s", before, escaped ? escaped : "");
    curl_free(escaped);
}

static struct line field(spw_span row, const char *name) {
    return line_of(span_or(spw_json_get(row, name), SPAN("-")));
}
static double amount(spw_span row, const char *name) { return strtod(field(row, name).text, NULL); }
static spw_duration_text duration(spw_span row, const char *name) {
    return spw_duration_format(spw_json_integer(spw_json_get(row, name), 0));
}

static void add_fields(struct table *table, spw_span row, const char *names) {
    for (spw_span rest = span_of(names); rest.len;)
        table_cell(table, "", "%s", field(row, line_of(span_cut(&rest, '|')).text).text);
}

static void add_cost(struct table *table, spw_span cost) {
    if (cost.ptr)
        table_cell(table, "", "%.4f", strtod(line_of(cost).text, NULL));
    else
        table_cell(table, "", "-");
}

static void add_request(struct table *table, spw_span row) {
    add_fields(table, row, "id");
    table_cell(table, "", "%s", local_time(spw_json_get(row, "time"), "%m-%d %H:%M:%S").text);
    add_fields(table, row, "client|route");
    table_cell(table, spw_json_is(spw_json_get(row, "outcome"), "ok") ? GREEN : YELLOW, "%s",
               field(row, "outcome").text);
    table_cell(table, "", "%s%s", field(row, "target").text,
               json_is_true(spw_json_get(row, "fallback")) ? " (fallback)" : "");
    table_cell(table, "", "%s", duration(row, "duration_ms").text);
    add_fields(table, row, "input|output");
    add_cost(table, spw_json_get(row, "cost"));
    table_end_row(table);
}

#define REQUEST_TITLES "ID|TIME|CLIENT|ROUTE|OUTCOME|TARGET|TOOK|IN|OUT|COST"

static void print_requests(spw_span reply) {
    struct table table = {0};
    spw_json_cursor rows = spw_json_open(spw_json_get(reply, "requests"));
    table_titles(&table, REQUEST_TITLES);
    for (spw_span row; spw_json_element(&rows, &row);) add_request(&table, row);
    table_print(&table);
}

static void print_request(spw_span reply) {
    struct table table = {0}, timeline = {0};
    table_titles(&table, REQUEST_TITLES);
    add_request(&table, reply);
    table_print(&table);
    if (spw_json_get(reply, "error").ptr) printf("\n  %s\n", field(reply, "error").text);
    putchar('\n');
    table_titles(&timeline, "AT|TOOK|TARGET|WHAT|STATUS|MESSAGE");
    spw_json_cursor steps = spw_json_open(spw_json_get(reply, "steps"));
    for (spw_span step, wait, skipped, reason; JSON_PICK_NEXT(
             &steps, &step, {"wait", &wait}, {"skipped", &skipped}, {"reason", &reason});) {
        table_cell(&timeline, "", "%s", duration(step, "at_ms").text);
        table_cell(&timeline, "", "%s", duration(step, "took_ms").text);
        add_fields(&timeline, step, "target");
        const char *verb = wait.ptr ? "waited: " : "";
        table_cell(
            &timeline, "", "%s%s", skipped.ptr ? "skipped: " : verb,
            line_of(span_or(span_or(wait, skipped), span_or(reason, SPAN("in flight")))).text);
        add_fields(&timeline, step, "status|message");
        table_end_row(&timeline);
    }
    table_print(&timeline);
}

static int run_requests(int argc, char **argv) {
    struct view view = {0};
    const char *limit = "20";
    bool failed = false;
    int first = cli_parse(&requests_command, argc, argv,
                          (struct cli_option[]){{"url", .value = &view.url},
                                                {"json", .given = &view.json},
                                                {"csv", .given = &view.csv},
                                                {"failed", .given = &failed},
                                                {"limit", .value = &limit},
                                                {0}});
    if (argc - first > 1)
        cli_misuse(&requests_command, "name one request's id, or none for the latest");
    struct buffer path = {0};
    if (first < argc) {
        add_escaped(&path, "/requests/", argv[first]);
        return show(view, &path, "steps", "at_ms,took_ms,target,reason,skipped,wait,status,message",
                    print_request);
    }
    add_escaped(&path, failed ? "/requests?failed&limit=" : "/requests?limit=", limit);
    return show(view, &path, "requests",
                "id,time,client,route,model,outcome,target,fallback,status,duration_ms,input,"
                "cached,cache_write,output,cost,error",
                print_requests);
}

static void print_usage(spw_span reply) {
    struct table table = {0};
    double requests = 0, cost = 0, by_fallbacks = 0, fallback_cost = 0, unpriced = 0;
    spw_json_cursor rows = spw_json_open(spw_json_get(reply, "usage"));
    table_titles(&table, "|REQUESTS|FAILED|INPUT|CACHED|OUTPUT|COST");
    for (spw_span row, key, group; spw_json_element(&rows, &row);) {
        spw_json_cursor members = spw_json_open(row);
        if (!spw_json_member(&members, &key, &group)) continue;
        table_cell(&table, "", "%s", json_inner(group).len ? line_of(group).text : "(none)");
        add_fields(&table, row, "requests|failed|input|cached|output");
        add_cost(&table, amount(row, "unpriced") > 0 && amount(row, "cost") == 0
                             ? NO_SPAN
                             : spw_json_get(row, "cost"));
        table_end_row(&table);
        requests += amount(row, "requests");
        cost += amount(row, "cost");
        by_fallbacks += amount(row, "fallback_requests");
        fallback_cost += amount(row, "fallback_cost");
        unpriced += amount(row, "unpriced");
    }
    table_print(&table);
    printf("\n%.0f request%s cost %.4f. Fallbacks served %.0f of them, for %.4f.\n", requests,
           requests == 1 ? "" : "s", cost, by_fallbacks, fallback_cost);
    if (unpriced > 0)
        printf("The cost of %.0f is unknown, for lack of a price or of reported usage.\n",
               unpriced);
}

static int run_usage(int argc, char **argv) {
    static const char *const groupings[] = {"target", "client", "route", "day"};
    struct view view = {0};
    const char *since = "1d", *by = "target";
    if (cli_parse(&usage_command, argc, argv,
                  (struct cli_option[]){{"url", .value = &view.url},
                                        {"json", .given = &view.json},
                                        {"csv", .given = &view.csv},
                                        {"since", .value = &since},
                                        {"by", .value = &by},
                                        {0}}) < argc)
        cli_misuse(&usage_command, "usage takes no arguments; see --since and --by");
    by = groupings[cli_choice(&usage_command, "--by", by, NAMES_OF(groupings))];
    struct buffer path = {0};
    char columns[160];
    buffer_printf(&path, "/usage?by=%s", by);
    add_escaped(&path, "&since=", since);
    snprintf(columns, sizeof columns,
             "%s,requests,failed,input,cached,cache_write,output,cost,fallback_requests,fallback_"
             "cost,unreported,unpriced",
             by);
    return show(view, &path, "usage", columns, print_usage);
}

const struct command requests_command = {
    "requests", "List the latest requests, or show what became of one",
    "Usage: spillway requests [ID] [--failed] [--limit N] [--json | --csv] [--url URL]\n\n"
    "List the latest requests. With an ID, as in the x-spillway-request-id of a reply,\n"
    "show its attempts and waits.\n\n"
    "  --failed   only those that were not served\n"
    "  --limit N  how many, up to 1000 (default 20)\n" FORMAT_HELP REMOTE_HELP,
    run_requests};

const struct command usage_command = {
    "usage", "Sum up tokens and cost",
    "Usage: spillway usage [--since TIME] [--by WHAT] [--json | --csv] [--url URL]\n\n"
    "Sum up requests, tokens and cost, and say what the fallbacks served.\n\n"
    "  --since T  how far back, as in 12h or 7d (default 1d)\n"
    "  --by WHAT  target (default), client, route or day\n" FORMAT_HELP REMOTE_HELP,
    run_usage};
