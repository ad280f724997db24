#include <spillway/version.h>

const char *spw_version(void) { return SPW_VERSION; }
