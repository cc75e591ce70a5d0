/* Holds a user's bytes against their quota. */
#include "kernels/runtime/account.h"

bool account_charge(struct account *account, size_t bytes, struct error *error) {
    size_t limit = account->byte_limit;
    if (limit && bytes && (bytes > limit || account->bytes > limit - bytes))
        return FAIL(error, ERROR_LIMIT,
                    "%zu more bytes would pass the user's limit of %zu, of which %zu are in use",
                    bytes, limit, account->bytes);
    account->bytes += bytes;
    return true;
}

void account_refund(struct account *account, size_t bytes) {
    account->bytes -= bytes;
}
