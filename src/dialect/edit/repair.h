/* A change to a request that a target's refusal has called for. */
#ifndef SPILLWAY_DIALECT_EDIT_REPAIR_H
#define SPILLWAY_DIALECT_EDIT_REPAIR_H

#include "base/vector.h"
#include "dialect/dialect.h"

enum repair_kind {
    REPAIR_FIELD,       /* leave out the field `name`, which may be "a.b" */
    REPAIR_INNER_FIELD, /* leave `name` out of each message, block, call and tool */
    REPAIR_LIMIT,       /* lower the output limit to `amount` */
    REPAIR_QUIRK,       /* apply the quirk whose bit is `amount` */
    REPAIR_BETA,        /* leave out the beta flag `name`, or with a `value` all of that header */
    REPAIR_SEAL,        /* leave out the reasoning up to the block `value` */
    REPAIR_DIALECT /* use the dialect at index `amount`; with a `value`, if the body has `name` */
};

/* Whose requests it suits, once it has led to an answer. */
enum reach { REACH_ALL, REACH_CONVERSATION, REACH_REQUEST };

struct repair {
    enum repair_kind kind;
    enum reach reach;
    const struct dialect *dialect; /* that of the refused request */
    char name[64];                 /* as x-spillway-dropped says it */
    uint64_t value;                /* the hash of a refused value; 0 where any is */
    int64_t amount;
};

struct repairs {
    VECTOR(struct repair) list;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared. */
#define EACH_REPAIR(name, repairs)                                                                 \
    for (const struct repair *name = (repairs)->list.items; name != vector_end(&(repairs)->list);  \
         name++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Never 0. */
uint64_t repair_hash_value(spw_span value);
/* Equal for repairs that do the same. */
uint64_t repair_hash(const struct repair *repair);
/* "leaves out seed" */
void repair_describe(struct buffer *out, const struct repair *repair);

#endif
