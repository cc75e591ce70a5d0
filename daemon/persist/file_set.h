/* Replaces several arrays' files at once. Their finished spares are gathered in a subfolder, whose
 * renaming commits them all, and then moved out. These block. */
#pragma once

#include "daemon/persist/array_file.h"

bool file_set_commit(int folder, const struct file_name *names, size_t count, struct error *error);
/* After a crash: moves out the sets that were committed, and removes all that was unfinished. */
bool file_sets_recover(int folder, struct error *error);
