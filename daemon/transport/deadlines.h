/* Ends what nobody wants any more, and what has kept others waiting for too long. */
#pragma once

#include "daemon/transport/connection.h"

/* The callback of `connections.tick`, whose data they are. It stops when nothing is in progress. */
void deadlines_tick(uv_timer_t *tick);
