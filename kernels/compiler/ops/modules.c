/* Resolves what follows a module's name. */
#include "kernels/compiler/ops/modules.h"

#include <math.h>
#include <stdio.h>

#include "kernels/compiler/ops/table.h"

static bool is_module_word(struct text word) {
    return text_is(word, "np") || text_is(word, "numpy") || text_is(word, "fft") ||
           text_is(word, "linalg") || text_is(word, "random");
}

const struct value *module_instead(struct context *context, const struct syntax *member) {
    const struct syntax *object = member->children;
    bool is_member = member->kind == SYNTAX_METHOD || member->kind == SYNTAX_ATTRIBUTE;
    return is_member && object->kind == SYNTAX_NAME && !object->mention->written &&
                   context->error->kind == ERROR_NOT_FOUND && is_module_word(object->text)
               ? value_of_word(context, object->text)
               : NULL;
}

bool is_module(const struct value *value) {
    return value->kind == VALUE_WORD && is_module_word(value->word);
}

const struct value *module_attribute(struct context *context, struct text name) {
    static const struct {
        const char *name;
        double value;
    } constants[] = {{"pi", M_PI}, {"e", M_E}, {"inf", INFINITY}, {"nan", NAN}};
    for (size_t i = 0; i < sizeof constants / sizeof *constants; i++) {
        if (text_is(name, constants[i].name))
            return value_of_real(context, constants[i].value);
    }
    if (text_is(name, "newaxis"))
        return value_new(context, (struct value){.kind = VALUE_NONE});
    if (text_is(name, "random"))
        return REFUSE(context,
                      "cxd lacks NumPy's random streams: write random.normal(shape, seed=1)");
    name = text_is(name, "bool_") ? text_of("bool") : name;
    return is_module_word(name) || is_dtype_word(name)
               ? value_of_word(context, name)
               : REFUSE(context, "unknown constant or dtype %s", quote(name).string);
}

struct text module_function(struct context *context, struct text module, struct text name) {
    /* In linalg, these take other axes than their namesakes do. */
    bool differs = text_is(name, "trace") || text_is(name, "diagonal") || text_is(name, "outer");
    if (!text_is(module, "random") && !text_is(module, "linalg"))
        return name;
    struct text whole = {.length = module.length + 1 + name.length};
    char *letters = context_take(context, whole.length + 1, 1);
    if (!letters)
        return whole;
    snprintf(letters, whole.length + 1, "%.*s.%.*s", (int)module.length, module.start,
             (int)name.length, name.start);
    whole.start = letters;
    return text_is(module, "linalg") && !differs && !op_find(whole, false, false) &&
                   op_find(name, false, false)
               ? name
               : whole;
}
