/* What a failed reply says, gathered from wherever its provider put it. */
#ifndef SPILLWAY_CORE_JUDGE_EVIDENCE_H
#define SPILLWAY_CORE_JUDGE_EVIDENCE_H

#include "core/span.h"

#include <spillway/classify.h>

typedef struct {
    /* Messages and codes as lower-case words, each followed by a space, one sentence a line.
     * "rateLimit_exceeded" reads "rate limit exceeded ", and a URL "link " and its last part. */
    char words[4096];
    size_t words_len;
    char message[SPW_MESSAGE_SIZE];
    int message_rank;
    int inner_status; /* an HTTP status quoted in the body, or 0 */
    bool html;
    int64_t unix_ms;
    int64_t field_wait_ms, prose_wait_ms, bucket_wait_ms;
} spw_evidence;

/* `evidence` starts as all zeros but for `unix_ms`. */
void spw_evidence_gather(spw_evidence *evidence, spw_span body);
void spw_evidence_add_words(spw_evidence *evidence, spw_span text);

/* The reason that the table of rules gives for `status` and the evidence. */
spw_reason spw_rules_apply(int status, const spw_evidence *evidence);

#endif
