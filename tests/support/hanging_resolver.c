/* Preloaded, so that no name is ever asked of a real resolver: one that starts with "slow" takes
 * 300 ms to become loopback, and any other is never answered. */
#include <dlfcn.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
__attribute__((visibility("default"))) int getaddrinfo(const char *name, const char *service,
                                                       const struct addrinfo *hints,
                                                       struct addrinfo **out) {
    int (*real)(const char *, const char *, const struct addrinfo *, struct addrinfo **) =
        dlsym(RTLD_NEXT, "getaddrinfo");
    while (strncmp(name, "slow", 4) != 0) pause();
    usleep(300000);
    return real("127.0.0.1", service, hints, out);
}
