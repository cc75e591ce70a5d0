/* What runs each kind of step, and the workspace that it needs with a team of `team_size`. */
#pragma once

#include "kernels/backends/cpu/team.h"

/* Zero, upload and download. */
void run_copy(const struct team *team);
void run_peer_copy(const struct team *team);
void run_map(const struct team *team);
void run_check(const struct team *team);
void run_signal(const struct team *team);
void run_batch(const struct team *team);

/* For a step with a `map`: writes the values to the block's places in the target. */
void store_block(struct worker *worker, const struct block *block, const void *values);

/* For a reduction or a scan: whether a block had better lie along a row than across rows. */
bool blocks_run_along_rows(const struct step *step);
size_t reduce_workspace(const struct step *step, int team_size);
void run_reduce(const struct team *team);
size_t locate_workspace(const struct step *step, int team_size);
void run_locate(const struct team *team);
void run_scan(const struct team *team);
void run_search(const struct team *team);
size_t compact_workspace(const struct step *step, int team_size);
void run_compact(const struct team *team);

size_t transform_workspace(const struct step *step, int team_size);
/* The most that its library allocates. */
size_t transform_library_bytes(const struct step *step, int team_size);
void run_transform(const struct team *team);

size_t product_workspace(const struct step *step, int team_size);
size_t product_library_bytes(const struct step *step, int team_size);
void run_product(const struct team *team);

void run_owned(const struct team *team);

/* Whatever the route. */
void run_claim(const struct team *team);
void run_pull(const struct team *team);

size_t table_workspace(const struct step *step, int team_size);
void run_table(const struct team *team);

size_t sort_workspace(const struct step *step, int team_size);
void run_sort(const struct team *team);

size_t fold_workspace(const struct step *step, int team_size);
void run_fold(const struct team *team);

size_t gridding_workspace(const struct step *step, int team_size);
void run_spread(const struct team *team);
void run_interpolate(const struct team *team);
