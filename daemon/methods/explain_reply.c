/* Packs an explanation. */
#include <utlist.h>

#include "daemon/methods/explain.h"

enum { TRAFFIC_FIELDS = 4 };

static void pack_traffic(msgpack_packer *packer, const struct traffic *traffic) {
    pack_integer_field(packer, "read_bytes", traffic->read_bytes);
    pack_integer_field(packer, "written_bytes", traffic->written_bytes);
    pack_integer_field(packer, "uploaded_bytes", traffic->uploaded_bytes);
    pack_integer_field(packer, "downloaded_bytes", traffic->downloaded_bytes);
}

static void pack_step(msgpack_packer *packer, const struct explained_step *step) {
    msgpack_pack_map(packer, 3 + TRAFFIC_FIELDS + (step->reason ? 3 : 0));
    pack_string_field(packer, "step", step->name);
    pack_integer_field(packer, "elements", step->traffic.elements);
    pack_traffic(packer, &step->traffic);
    if (step->reason) {
        pack_string_field(packer, "strategy", strategy_names[step->strategy]);
        pack_string_field(packer, "reason", step->reason);
        pack_bool_field(packer, "planned", step->is_planned);
    }
    const struct explained_launch *launch;
    int count;
    LL_COUNT(step->launches, launch, count);
    pack_array_field(packer, "launches", count);
    LL_FOREACH (step->launches, launch) {
        msgpack_pack_map(packer, 2);
        pack_integer_field(packer, "kernel", launch->kernel);
        pack_integer_field(packer, "blocks", launch->blocks);
    }
}

static void pack_kernel(msgpack_packer *packer, const struct explained_kernel *kernel,
                        bool with_source) {
    msgpack_pack_map(packer, 7 + with_source + (kernel->assembly != NULL));
    pack_string_field(packer, "name", kernel->name);
    pack_integer_field(packer, "threads", kernel->threads);
    pack_integer_field(packer, "registers", kernel->usage.registers);
    pack_integer_field(packer, "spill_bytes", kernel->usage.spill_bytes);
    pack_integer_field(packer, "stack_bytes", kernel->usage.stack_bytes);
    pack_integer_field(packer, "shared_bytes", kernel->usage.shared_bytes);
    pack_integer_field(packer, "occupancy_percent", kernel->usage.occupancy_percent);
    if (with_source)
        pack_string_field(packer, "source", kernel->source);
    if (kernel->assembly)
        pack_string_field(packer, "assembly", kernel->assembly);
}

static void pack_time(msgpack_packer *packer, const struct explanation *explanation) {
    const struct measurement *best = &explanation->best;
    pack_string(packer, "time");
    msgpack_pack_map(packer, 5);
    pack_integer_field(packer, "nanoseconds", best->nanoseconds);
    pack_integer_field(packer, "bytes_per_second", explanation_bytes_per_second(explanation));
    pack_integer_field(packer, "copy_bytes_per_second", explanation->copy_bytes_per_second);
    pack_integer_field(packer, "percent_of_copy", explanation_percent_of_copy(explanation));
    pack_array_field(packer, "spans", best->count);
    for (int i = 0; i < best->count; i++) {
        msgpack_pack_map(packer, 2);
        pack_string_field(packer, "name", best->spans[i].name);
        pack_integer_field(packer, "nanoseconds", best->spans[i].nanoseconds);
    }
}

void answer_explanation(const struct request *request, msgpack_packer *packer) {
    const struct explaining *explaining = explaining_of(request);
    const struct explanation *explanation = &explaining->explanation;
    msgpack_pack_map(packer, 5 + TRAFFIC_FIELDS + (explaining->device != NULL) +
                                 (*explaining->architecture != '\0') + explanation->is_timed);
    pack_string_field(packer, "method", explaining->method->name);
    if (explaining->device)
        pack_string_field(packer, "device", explaining->device);
    if (*explaining->architecture)
        pack_string_field(packer, "arch", explaining->architecture);
    pack_traffic(packer, &explanation->total);
    pack_array_field(packer, "steps", explanation->step_count);
    for (int i = 0; i < explanation->step_count; i++)
        pack_step(packer, &explanation->steps[i]);
    pack_integer_field(packer, "omitted_steps", explanation->omitted_steps);

    const struct explained_kernel *kernel;
    int count;
    LL_COUNT(explanation->kernels, kernel, count);
    pack_array_field(packer, "kernels", count);
    LL_FOREACH (explanation->kernels, kernel)
        pack_kernel(packer, kernel, field_flag(request->fields, FIELD_SOURCE, false));

    if (explanation->is_timed)
        pack_time(packer, explanation);
    pack_array_field(packer, "notes", explanation->note_count);
    for (int i = 0; i < explanation->note_count; i++) {
        msgpack_pack_map(packer, 2);
        pack_string_field(packer, "topic", explanation->notes[i].topic);
        pack_string_field(packer, "text", explanation->notes[i].text);
    }
}
