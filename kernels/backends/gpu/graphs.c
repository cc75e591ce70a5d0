/* Counts how often each list is seen, and captures it once that will repay the making. */
#include "kernels/backends/gpu/graphs.h"

#include "kernels/backends/gpu/send.h"

enum {
    MIN_LAUNCHES = 3, /* fewer cost the host less than a graph does, unlike one call of the BLAS */
    SIGHTINGS_FOR_A_GRAPH = 8
};

static XXH128_hash_t key_of(const struct gpu_stream *stream) {
    const struct kernel_cache *kernels = &stream_gpu(stream)->kernels;
    XXH128_hash_t key = {kernels->seed, kernels->unloads};
    size_t unseen = offsetof(struct command, function);
    FOR_COMMANDS (command, &stream->commands) {
        XXH128_hash_t next = XXH3_128bits_withSeed((char *)command + unseen,
                                                   command->bytes - unseen, key.low64 ^ key.high64);
        key = (XXH128_hash_t){next.low64, next.high64 + key.low64};
    }
    return key;
}

static void forget(struct kept_graph *kept) {
    if (kept->graph)
        gpu_graph_destroy(kept->graph);
    *kept = (struct kept_graph){0};
}

/* Nothing runs meanwhile, so after a failure the commands can still be sent. */
static gpu_graph capture(struct gpu_stream *stream, int place) {
    gpu_capture captured = NULL;
    gpu_graph graph = NULL;
    struct error ignored;
    if (gpu_capture_begin(stream->handle) != GPU_SUCCESS)
        return NULL;
    bool is_whole = commands_send(stream, place, &ignored);
    stream->ring[place].run->has_written = false;
    if (gpu_capture_end(stream->handle, &captured) != GPU_SUCCESS)
        return NULL;
    is_whole = is_whole && gpu_graph_create(&graph, captured) == GPU_SUCCESS;
    gpu_capture_destroy(captured);
    return is_whole ? graph : NULL;
}

/* A run that finds the stream idle starts sooner as launches. */
gpu_graph graphs_find(struct gpu_stream *stream, int place) {
    const struct commands *commands = &stream->commands;
    if (place == stream->oldest || (commands->launches < MIN_LAUNCHES && !commands->has_product) ||
        commands->may_refuse || commands->has_steps)
        return NULL;
    XXH128_hash_t key = key_of(stream);
    struct kept_graph *kept = stream->graphs, *oldest = kept;
    for (; kept < stream->graphs + KEPT_GRAPHS && !XXH128_isEqual(kept->key, key); kept++)
        oldest = kept->last_use < oldest->last_use ? kept : oldest;
    if (kept == stream->graphs + KEPT_GRAPHS) {
        forget(kept = oldest);
        kept->key = key;
    }
    kept->last_use = ++stream->graph_clock;
    if (kept->sightings < SIGHTINGS_FOR_A_GRAPH && ++kept->sightings == SIGHTINGS_FOR_A_GRAPH)
        kept->graph = capture(stream, place);
    return kept->graph;
}

void graphs_clear(struct gpu_stream *stream) {
    for (int i = 0; i < KEPT_GRAPHS; i++)
        forget(&stream->graphs[i]);
}
