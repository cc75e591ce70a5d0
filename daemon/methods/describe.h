/* An array's description, as one user may see it. */
#pragma once

#include "daemon/store/store.h"
#include "proto/wire.h"

void pack_entry(msgpack_packer *packer, const struct entry *entry, const struct user *viewer);
