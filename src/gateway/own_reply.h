/* Replies that the gateway makes up itself. */
#ifndef SPILLWAY_GATEWAY_OWN_REPLY_H
#define SPILLWAY_GATEWAY_OWN_REPLY_H

#include "gateway/instance.h"

#define JSON_TYPE "application/json"

void reply_begin(struct conn *conn, int status, const char *content_type);
/* For a body that people need most when memory is short. A few such may pass the ceiling. */
struct buffer reply_buffer(struct gateway *gateway);
/* A whole 200, or 503 if `body` has failed. Takes its contents. */
void reply_ok(struct gateway *gateway, struct conn *conn, const char *content_type,
              struct buffer *body);

/* Refuse a request that has reached no route, in the dialect that its path implies. */
void refuse(struct gateway *gateway, struct conn *conn, int status, const char *code,
            const char *format, ...) PRINTF_LIKE(5, 6);
/* The same, after a reply_begin and any headers. */
void refuse_begun(struct gateway *gateway, struct conn *conn, int status, const char *code,
                  const char *message);

#endif
