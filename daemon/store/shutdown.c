/* Releases every user's arrays and pools. */
#include "daemon/store/shutdown.h"

#include "daemon/store/entry.h"
#include "daemon/store/leases.h"

void store_release(struct store *store) {
    catalog_close(&store->catalog);
    state_folder_close(&store->folder);
    for (struct user *user = store->users; user; user = user->hh.next)
        names_release(&user->names);
    while (store->orphans)
        lease_end(store->orphans);
    struct user *user = store->users;
    HASH_CLEAR(hh, store->users);
    while (user) {
        struct user *next = user->hh.next;
        for (int i = 0; i < store->devices->count; i++)
            pool_close(&user->pools[i]);
        free(user);
        user = next;
    }
}
