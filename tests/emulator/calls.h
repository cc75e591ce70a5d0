/* For the files that stand in for a vendor's calls. Each defines `emulated_result`, of which 0 is
 * success. */
#pragma once

#include "tests/emulator/orders.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define DOES(outcome, name, ...)           \
    emulated_result name(__VA_ARGS__) {    \
        return (emulated_result)(outcome); \
    }
#define SUCCEEDS(name, ...) DOES(0, name, __VA_ARGS__)
#define GIVES(value, name, ...) DOES((*out = (value), 0), name, __VA_ARGS__)
