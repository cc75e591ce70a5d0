/* Gives statements NumPy's meaning, and lowers them. */
#pragma once

#include "kernels/compiler/ops/value.h"

bool statement_compile(struct context *context, const struct syntax *statement);
