/* Edits inside the messages, blocks, calls and tools of a request, which are alike in all dialects.
 */
#ifndef SPILLWAY_DIALECT_EDIT_WITHIN_H
#define SPILLWAY_DIALECT_EDIT_WITHIN_H

#include "dialect/edit/tailor.h"

#define LISTS_BESIDE_CONVERSATION "tools|system"
/* The members that hold more of these. Others, such as schemas and arguments, are the client's own.
 */
#define NESTING_MEMBERS "content|tool_calls|function|custom|image_url"
#define MAX_NESTING 6

static inline bool is_system_role(spw_span role) {
    return span_in(json_inner(role), "system|developer");
}

/* Keeps or removes one member, as the repairs say, and edits within it. `is_late`: a system role
 * here is not at the start of the conversation. */
void edit_member(struct splice_walk *walk, spw_span key, spw_span value,
                 const struct fitting *fitting, bool is_late);
/* The same for each member of an object, or of the objects in a list. */
void edit_within(struct splice *splice, spw_span value, const struct fitting *fitting,
                 bool is_late);

/* After any other edits of `messages`. A block that has a mark, or can take none, stays as it is.
 */
void mark_last_block(struct splice *splice, spw_span messages, spw_span mark);

#endif
