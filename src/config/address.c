/* Where the gateway listens, and where providers and the cluster's store are. */
#include "config/loader.h"

#include <curl/curl.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>

void read_listen(struct document *d, const struct node *node, struct config *config) {
    const char *text = read_text(d, node, DEFAULT_LISTEN), *colon = strrchr(text, ':');
    const char *port = colon ? colon + 1 : text;
    spw_span host = span_trim(span_between(text, colon ? colon : text));
    if (!host.len || span_is_nocase(host, "localhost")) host = SPAN("127.0.0.1");
    char *end;
    long number = strtol(port, &end, 10);
    bool bare_v6 = span_find(host, SPAN(":")) && !span_starts(host, "[");
    if (end == port || *end || number < 0 || number > 65535 || bare_v6 ||
        !parse_address(host, (uint16_t)number, &config->address))
        document_fail(
            d, node,
            "cannot listen on \"%s\"; write an address and a port, such as " DEFAULT_LISTEN
            " or \"[::1]:4141\"",
            text);
    else if (!host_is_loopback(host) && !config->client_count)
        document_fail(d, node,
                      "%s is not loopback, so anyone who reaches it could spend your keys; "
                      "add `clients` to a config file, or listen on 127.0.0.1",
                      text);
    config->host = arena_text(d->arena, host);
    config->port = (int)number;
}

/* "" if the URL has no such part. */
static const char *url_part(struct document *d, CURLU *url, CURLUPart part) {
    char *text = NULL;
    curl_url_get(url, part, &text, 0);
    const char *copy = arena_text(d->arena, span_of(text));
    curl_free(text);
    return copy;
}

/* Takes an endpoint's path off the end of `*path`, and returns its dialect; else NULL. */
static const struct dialect *cut_endpoint(spw_span *path) {
    for (size_t i = 0; i < DIALECT_COUNT; i++) {
        for (enum purpose purpose = 0; purpose <= PURPOSE_EMBED; purpose++) {
            const char *ending = dialects[i]->endpoints[purpose].path;
            if (!ending || !span_ends_nocase(*path, ending)) continue;
            *path = span_without_slashes(span_first(*path, path->len - strlen(ending)));
            return dialects[i];
        }
    }
    return NULL;
}

const struct dialect *read_base_url(struct document *d, const struct node *at, const char *url,
                                    struct provider *provider) {
    CURLU *parts = curl_url();
    if (!span_starts_nocase(span_of(url), "http://") &&
        !span_starts_nocase(span_of(url), "https://"))
        document_fail(d, at, "base_url must start with https:// or http://");
    else if (curl_url_set(parts, CURLUPART_URL, url, 0) != CURLUE_OK)
        document_fail(d, at,
                      "base_url is not a valid URL; write one such as https://llm.example.com/v1");
    else if (url_part(d, parts, CURLUPART_USER)[0] || url_part(d, parts, CURLUPART_PASSWORD)[0])
        document_fail(d, at, "base_url holds a user or password; put them in api_key or headers");

    const char *host = url_part(d, parts, CURLUPART_HOST),
               *port = url_part(d, parts, CURLUPART_PORT);
    spw_span path = span_without_slashes(span_of(url_part(d, parts, CURLUPART_PATH)));
    /* As in "${HOST}/v1", where the variable ends in a slash. */
    while (span_starts(path, "//")) path = span_after(path, 1);
    const struct dialect *dialect = cut_endpoint(&path);
    provider->base_url =
        arena_printf(d->arena, "%s://%s%s%s%.*s", url_part(d, parts, CURLUPART_SCHEME), host,
                     port[0] ? ":" : "", port, SPAN_ARG(path));
    provider->query = url_part(d, parts, CURLUPART_QUERY);
    provider->on_loopback = host_is_loopback(span_of(host));
    curl_url_cleanup(parts);
    return dialect;
}

/* NULL if it is empty. */
static const char *unescaped_part(struct document *d, CURLU *url, CURLUPart part) {
    char *text = curl_easy_unescape(NULL, url_part(d, url, part), 0, NULL);
    const char *copy = text && text[0] ? arena_text(d->arena, span_of(text)) : NULL;
    curl_free(text);
    return copy;
}

/* Returns what is wrong with it, in words that never quote it, or NULL. */
static const char *read_store_url(struct document *d, const char *url,
                                  struct channel_address *address) {
    spw_span rest = span_of(url), scheme = span_cut(&rest, ':');
    if (span_in(scheme, "rediss|valkeys"))
        return "TLS to the store is not supported; use redis:// through a tunnel such as stunnel";
    CURLU *parts = curl_url();
    /* A password with a slash in it would be taken for a host and a path. */
    bool is_valid =
        span_in(scheme, "redis|valkey") && span_starts(rest, "//") &&
        curl_url_set(parts, CURLUPART_URL, url, CURLU_NON_SUPPORT_SCHEME) == CURLUE_OK &&
        (!strchr(url, '@') || url_part(d, parts, CURLUPART_USER)[0] ||
         url_part(d, parts, CURLUPART_PASSWORD)[0]);
    spw_span host = span_of(url_part(d, parts, CURLUPART_HOST));
    if (span_starts(host, "[")) host = span_after(span_first(host, host.len - 1), 1);
    *address = (struct channel_address){
        arena_text(d->arena, host), unescaped_part(d, parts, CURLUPART_PORT),
        unescaped_part(d, parts, CURLUPART_USER), unescaped_part(d, parts, CURLUPART_PASSWORD)};
    curl_url_cleanup(parts);
    if (!address->port) address->port = "6379";
    /* As redis-cli does, one name alone is taken for the password. */
    if (!address->password)
        *address = (struct channel_address){address->host, address->port, NULL, address->user};
    return is_valid && host.len
               ? NULL
               : "cluster.url is not valid; write redis://HOST:PORT or "
                 "redis://USER:PASSWORD@HOST:PORT, with %2F for a slash and %40 for an @";
}

/* A store is never needed, so a wrong URL stops nothing. */
void read_cluster(struct document *d, const struct node *node, struct config *config) {
    struct cluster_config *cluster = &config->cluster;
    if (!expect_fields(d, node, "url|name")) return;
    const struct node *url = node_field(node, "url");
    if (!url) document_fail(d, node, "a cluster needs a url, as in {url: \"redis://HOST:6379\"}");
    cluster->name = read_text(d, node_field(node, "name"), "default");
    cluster->problem = read_store_url(d, read_text(d, url, ""), &cluster->address);
    if (cluster->problem) document_warn(d, url, "%s; this instance serves alone", cluster->problem);
    add_secret(config, span_of(cluster->address.password));
}
