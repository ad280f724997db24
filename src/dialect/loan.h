/* A translation does not copy the long texts of the client's body. It holds one byte in the place
 * of each, which is swapped for the text as the request is sent. */
#ifndef SPILLWAY_DIALECT_LOAN_H
#define SPILLWAY_DIALECT_LOAN_H

#include "base/vector.h"

#define LOAN_MARK '0' /* valid inside a string, and as a value */
#define SHORTEST_LOAN 192

struct loan {
    size_t at; /* of its mark */
    spw_span text;
};
typedef VECTOR(struct loan) loan_vector;

#endif
