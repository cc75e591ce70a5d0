/* Ends the store, when the daemon stops. */
#pragma once

#include "daemon/store/store.h"

/* Leaves the catalog and the state folder as they are. */
void store_release(struct store *store);
