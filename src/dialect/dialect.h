/* All that varies from one API to the next. Nothing outside this folder knows a dialect but through
 * its descriptor. A new one is a folder that defines NAME_dialect, and a row below. */
#ifndef SPILLWAY_DIALECT_DIALECT_H
#define SPILLWAY_DIALECT_DIALECT_H

#include "core/judge/shapes.h"
#include "core/judge/wait.h"
#include "dialect/error.h"
#include "dialect/framing.h"

#define CLIENT_DIALECTS(X) X(chat) X(messages) X(responses) X(gemini)
/* After those come the forms in which clouds host one of them. Only providers speak these. */
#define DIALECTS(X) CLIENT_DIALECTS(X) X(bedrock) X(vertex)

enum purpose { PURPOSE_ANSWER, PURPOSE_EMBED, PURPOSE_COUNT_TOKENS, PURPOSES };

/* A path follows a base URL, and may hold "{model}" and end in a query. */
struct endpoint {
    const char *path;        /* NULL if the dialect has no such endpoint */
    const char *stream_path; /* NULL unless the path is what asks for a stream */
    spw_shape shape;         /* its row in the judge's table */
};

struct body;
struct fitting;
struct outline;
struct prompt;
struct seal_survey;
struct splice;
struct usage;

/* To and from the neutral form. Dialects that share a codec need no translation. */
struct codec {
    void (*read_request)(struct prompt *prompt, const struct body *body);
    /* The members after `model`. Returns where in `out` the conversation starts: it comes last. */
    size_t (*write_request)(struct buffer *out, struct prompt *prompt);
    const struct answer_reader *answer_reader;
    const struct answer_writer *answer_writer;
    /* Takes over the counts that `object` has, since a stream may report them in parts. */
    void (*read_usage)(struct usage *usage, spw_span object);
    /* Whether a stream is to report usage. NULL if every stream does. */
    bool (*wants_usage)(const struct body *body);
    void (*ask_for_usage)(struct outline *outline);
    bool has_object_arguments; /* in a tool call, and not text that holds an object */
};

/* How a request of this dialect is fitted to a target: see edit/tailor.h. */
struct editing {
    const char *conversation; /* the field that holds it */
    unsigned quirks;          /* those that mean something here */
    /* NULL if reasoning carries no seal. */
    void (*survey_seals)(struct seal_survey *survey, const struct body *body);
    void (*edit_conversation)(struct splice *splice, spw_span list, const struct fitting *fitting);
    /* Edits of the top level, before and after a config's changes and the repairs. May be NULL. */
    void (*choose_forms)(struct outline *outline, const struct fitting *fitting);
    void (*settle)(struct outline *outline, const struct fitting *fitting);
    bool needs_limit;      /* a request must have an output limit */
    bool has_system_field; /* so that a system message is late even as the first */
};

struct late_finish {
    uint32_t choices; /* a bit for each */
    bool has_calls;
    spw_span id, model; /* JSON */
    int64_t created_s;
};

struct dialect {
    const char *name;
    const struct dialect *hosted; /* in a cloud's form, the dialect that it carries; else NULL */
    const char *client_prefix,
        *other_prefix; /* what a client's paths start with; the second may be NULL */
    struct endpoint endpoints[PURPOSES];
    bool model_in_body, stream_in_body; /* else the path says */
    const char *kept_in_path;           /* what a model's name keeps unescaped there; may be NULL */

    const char *key_header;     /* besides Authorization; may be NULL */
    bool refuses_bearer;        /* beside that header */
    const char *version_header; /* may be NULL; a request that has it is of this dialect */
    const char *usual_version;
    const char *beta_header; /* the one of `own_headers` that lists beta flags */
    const char
        *known_betas; /* as "a|b", the starts of the only flags that it takes; NULL for any */
    const char *own_headers; /* those that pass from a client to a provider, as "a|b" */

    const struct framing *framing;
    const char *keep_alive;    /* bytes that its clients skip in a stream */
    bool takes_comments;       /* its clients skip an SSE comment of any text */
    const char *closing_event; /* added to a whole answer that lacks it; may be NULL */
    /* For a stream whose closing mark comes with no finish. NULL where that cannot be. */
    void (*write_finish)(struct buffer *out, const struct late_finish *finish);

    struct error_style errors;
    struct editing editing;
    const struct codec *codec;
};

#define DIALECT_DECLARATION(name) extern const struct dialect name##_dialect;
DIALECTS(DIALECT_DECLARATION)
#define DIALECT_ENUMERATOR(name) DIALECT_##name,
enum { DIALECTS(DIALECT_ENUMERATOR) DIALECT_COUNT };
#define CLIENT_ENUMERATOR(name) CLIENT_DIALECT_##name,
enum { CLIENT_DIALECTS(CLIENT_ENUMERATOR) CLIENT_DIALECT_COUNT };

extern const struct dialect *const dialects[DIALECT_COUNT];
/* The one that is taken where nothing says which. */
#define USUAL_DIALECT (dialects[0])

/* Its place in `dialects`. */
size_t dialect_index(const struct dialect *dialect);

/* What a client's path asks for. */
struct asked_endpoint {
    const struct dialect *dialect;
    enum purpose purpose;
    spw_span model; /* still percent-encoded; absent unless the path names it */
    bool stream;
};

/* Whether `path`, which follows the prefix, is one of this dialect's. */
bool dialect_match(const struct dialect *dialect, spw_span path, struct asked_endpoint *asked);
/* The same for a client's whole path, among all dialects. */
bool dialects_match(spw_span path, struct asked_endpoint *asked);
/* The dialect in which to refuse a request that may match no endpoint. */
const struct dialect *dialect_of_stranger(spw_span path, spw_headers headers);

/* Adds the path of a request for `model` to a base URL. */
void dialect_write_path(struct buffer *url, const struct dialect *dialect, enum purpose purpose,
                        const char *model, bool stream);

#endif
