/* Why a scatter gets its strategy. */
#pragma once

#include "kernels/runtime/strategy.h"

/* A static clause, for the strategy that `strategy_pick` gives. */
const char *strategy_reason(const struct scatter_facts *facts);
