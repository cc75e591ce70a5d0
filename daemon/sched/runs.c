/* Times and counts runs, and takes jobs from phase to phase. */
#include "daemon/sched/runs.h"

#include <utlist.h>

#include "kernels/runtime/phases.h"

const struct error job_cancelled = {ERROR_ABORTED, "the request was cancelled"};

bool queue_is_timed(const struct queue *queue, const struct job *job) {
    return queue->observer.note || (job && job->observer.note);
}

bool queue_start_run(struct queue *queue, struct slot *slot, struct job *job, bool must_be_quick) {
    struct run *run = job ? &job->run : &queue->batch_run;
    if (job)
        run->steps = job->task.steps;
    run->timeline = queue_is_timed(queue, job) ? &slot->timeline : NULL;
    bool is_quick = !run->pause && slot->device->backend->is_quick(slot->stream, run);
    if (must_be_quick && !is_quick)
        return false;
    if (job) {
        job->slot = slot;
        slot->work_in_runs += job->task.work;
        job->is_writing |= !run->pause && job->task.writes_in_place;
    }
    slot->timeline.count = 0;
    slot_start(slot, run, is_quick);
    if (slot->run_count == 1 && queue->busy_slots++ == 0)
        queue->busy_since = slot->started;
    return true;
}

static void report_spans(const struct queue *queue, const struct slot *slot,
                         const struct job *job) {
    for (int i = 0; i < slot->timeline.count; i++) {
        const struct timing *timing = &slot->timeline.timings[i];
        struct span span = {slot->device,
                            slot->name,
                            timing->name,
                            job,
                            job ? 0 : queue->batch_step.batch->requests,
                            timing->start,
                            timing->end};
        if (queue->observer.note)
            queue->observer.note(queue->observer.context, &span);
        if (job && job->observer.note)
            job->observer.note(job->observer.context, &span);
    }
}

struct run *queue_end_run(struct queue *queue, struct slot *slot) {
    uint64_t now = uv_hrtime();
    struct run *run = slot_take_run(slot);
    struct job *job = run == &queue->batch_run ? NULL : JOB_OF(run);
    slot->work_in_runs = slot->runs ? slot->work_in_runs - JOB_OF(run)->task.work : 0;
    if (slot->run_count == 0 && --queue->busy_slots == 0)
        queue->counters.busy_nanoseconds += now - queue->busy_since;
    if (slot->is_lost && queue->loss.kind == ERROR_NONE)
        queue->loss = slot->error;
    if (!slot->is_lost && run->timeline)
        report_spans(queue, slot, job);
    if (job && !run->pause)
        job->task.account->device_nanoseconds += now - slot->started;
    if (job && run->failed)
        job->is_writing = run->has_written;
    slot->started = now;
    return run;
}

void relieve_starved(struct queue *queue) {
    FOR_BULK_SLOTS (slot, queue)
        slot->starved = false;
}

void job_wait_in(struct job **list, struct job *job) {
    job->slot = NULL;
    job->list = list;
    DL_APPEND(*list, job);
}

void job_end(struct queue *queue, struct job *job, const struct error *error) {
    queue->length--;
    queue->counters.jobs++;
    if (!error) {
        queue->counters.uploaded_bytes += job->task.uploaded_bytes;
        queue->counters.downloaded_bytes += job->task.downloaded_bytes;
    }
    relieve_starved(queue);
    struct error copy; /* the job, and an error in it, may be gone before `done` returns */
    if (error)
        copy = *error;
    job->done(job, error ? &copy : NULL);
}

static bool plan_phase(struct queue *queue, struct job *job, const struct run *last) {
    job->has_begun = true;
    bool planned = task_next_phase(&job->task, last, &job->run.error);
    if (planned && (!last || job->task.steps))
        return true;
    job_end(queue, job, planned ? NULL : &job->run.error);
    return false;
}

bool job_begin(struct queue *queue, struct job *job) {
    if (queue->loss.kind == ERROR_NONE)
        return job->has_begun || plan_phase(queue, job, NULL);
    job_end(queue, job, &queue->loss);
    return false;
}

bool job_continue(struct queue *queue, struct job *job) {
    bool is_cut_short =
        job->is_cancelled && (job->run.pause || job->task.later || job->run.wanted_workspace);
    if (!job->slot->is_lost && !job->run.failed && !is_cut_short)
        return plan_phase(queue, job, &job->run);
    job_end(queue, job,
            job->slot->is_lost ? &queue->loss
            : job->run.failed  ? &job->run.error
                               : &job_cancelled);
    return false;
}
