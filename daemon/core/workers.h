/* libuv's pool of workers. */
#pragma once

#include <uv.h>

#include "proto/error.h"

/* Starts enough for the devices and the work queues, before any other use of the pool. */
bool workers_start(uv_loop_t *loop, int device_count, struct error *error);
