/* The half of the classifier that the gateway shares, which meets a stream an event at a time. */
#ifndef SPILLWAY_CORE_JUDGE_CLASSIFY_H
#define SPILLWAY_CORE_JUDGE_CLASSIFY_H

#include <spillway/classify.h>

/* Judge a reply that is known to be a failure, whatever its status. Never gives SPW_REASON_OK. */
void spw_classify_failure(const spw_reply *reply, spw_judgement *out);

#endif
