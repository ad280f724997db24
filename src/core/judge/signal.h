/* What the body of a 200, or one event of its stream, signals. Only structure counts here: the
 * text that a model wrote is never read. */
#ifndef SPILLWAY_CORE_JUDGE_SIGNAL_H
#define SPILLWAY_CORE_JUDGE_SIGNAL_H

#include "core/judge/shapes.h"

spw_signal spw_signal_of_answer(spw_span body);
spw_signal spw_signal_of_event(spw_span name, spw_span data);

#endif
