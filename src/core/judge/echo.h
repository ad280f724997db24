/* Whether words of a provider's are only the request's own, sent back. */
#ifndef SPILLWAY_CORE_JUDGE_ECHO_H
#define SPILLWAY_CORE_JUDGE_ECHO_H

#include "core/span.h"

/* Whether the JSON text `request` holds `words`, going by letters and digits alone, in any case and
 * under any escapes. One pass, which stops at the first find. */
bool spw_request_holds(spw_span request, spw_span words);

#endif
