/* A host is a name or an address, with or without an IPv6 address's brackets. */
#ifndef SPILLWAY_NET_ADDRESS_H
#define SPILLWAY_NET_ADDRESS_H

#include "core/span.h"

#include <stdint.h>
#include <sys/socket.h>

bool parse_address(spw_span host, uint16_t port, struct sockaddr_storage *address);
bool host_is_loopback(spw_span host);
bool url_is_loopback(const char *url);

#endif
