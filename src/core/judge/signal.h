/* What the body of a 200, or one event of its stream, signals. Only structure counts here: the
 * text that a model wrote is never read. */
#ifndef SPILLWAY_CORE_JUDGE_SIGNAL_H
#define SPILLWAY_CORE_JUDGE_SIGNAL_H

#include "core/span.h"

#include <stdint.h>

typedef enum {
    SPW_SHAPE_NONE, /* valid JSON that is no answer of a known kind */
    SPW_SHAPE_CHAT,
    SPW_SHAPE_MESSAGES,
    SPW_SHAPE_RESPONSES,
    SPW_SHAPE_EMBEDDINGS,
    SPW_SHAPE_TOKEN_COUNT,
    SPW_SHAPE_GEMINI
} spw_shape;

typedef struct {
    spw_shape shape;
    bool unreadable; /* not JSON */
    bool error;
    bool hollow;  /* an answer's envelope with no answer in it */
    bool content; /* text, reasoning or a tool call */
    bool last;    /* nothing follows this event */
    /* A bit for each choice that this event continues or finishes. */
    uint32_t continued, finished;
    spw_span usage;
} spw_signal;

/* The sum of a stream's signals so far. */
typedef struct {
    uint32_t continued, finished;
} spw_progress;

spw_signal spw_signal_of_answer(spw_span body);
spw_signal spw_signal_of_event(spw_span name, spw_span data);

static inline void spw_progress_add(spw_progress *progress, const spw_signal *signal) {
    progress->continued |= signal->continued;
    progress->finished |= signal->finished;
}

static inline bool spw_progress_finished(const spw_progress *progress) {
    return progress->finished && !(progress->continued & ~progress->finished);
}

#endif
