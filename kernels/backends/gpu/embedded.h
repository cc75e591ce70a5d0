/* The headers that kernels include, built into the module by embed.cmake. */
#pragma once

extern const int embedded_count;
extern const char *const embedded_names[];
extern const char *const embedded_texts[];
