/* Gives an executable its slots. Temporaries whose lifetimes do not meet share one. */
#pragma once

#include "kernels/compiler/ir/context.h"

bool assign_slots(struct context *context);
