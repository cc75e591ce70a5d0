/* Exports the header's field constructors, for languages that cannot read a C header. */
#define CX_INLINE CX_API
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#include "client/include/cxclient.h"
