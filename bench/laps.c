/* The clock: one checked lap, warm-up, then the median of batches of laps. */
#include <stdlib.h>
#include <time.h>

#include "harness.h"

/* A turn's time is cut into about this many batches, of which the first few are warm-up. */
enum { BATCHES = 16, WARM_BATCHES = 3, FEWEST_SAMPLES = 3 };

double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static double budget_of(const harness *h)
{
    return h->options.budget > 0 ? h->options.budget : h->b.on_cpu ? 0.03 : 0.01;
}

bool analysing(bench *b)
{
    harness *h = harness_of(b);
    turn *t = &h->turn;
    ok(b, plait_wait(b->q));
    if (t->analyses++ == 0) {
        t->analysis_mark = h->stack->count;
        t->phase_started = clock_seconds();
    } else {
        const double now = clock_seconds(), seconds = now - t->started;
        const int passes = t->analyses - 1;
        t->result->analysis_seconds = passes == 1 ? seconds : fmin(seconds, t->result->analysis_seconds);
        const bool spent = passes == FEWEST_SAMPLES || now - t->phase_started > budget_of(h);
        if (t->result->outcome == FAILED || (spent && (b->on_cpu || passes > 1))) {
            t->analyses = 0;
            return false;
        }
        release_to(h, h->stack, t->analysis_mark);
        t->result->extra_bytes = 0;
        ok(b, plait_wait(b->q));
    }
    t->started = clock_seconds();
    return true;
}

static bool start_batch(harness *h)
{
    bench *b = &h->b;
    if (b->restore_after > 0 && h->turn.phase != CHECKED_LAP) {
        h->turn.batch = h->turn.batch < b->restore_after ? h->turn.batch : b->restore_after;
        reset_operands(h, false);
    }
    b->laps_left = h->turn.batch;
    if (!b->on_cpu)
        return ok(b, plait_event_record(b->q, h->start));
    h->turn.started = clock_seconds();
    return true;
}

static double stop_batch(harness *h)
{
    bench *b = &h->b;
    double seconds = 0;
    if (b->on_cpu)
        return clock_seconds() - h->turn.started;
    if (ok(b, plait_event_record(b->q, h->stop)))
        ok(b, plait_event_seconds(h->start, h->stop, &seconds));
    return seconds;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void record_median(harness *h)
{
    turn *t = &h->turn;
    int64_t workspace = 0;
    qsort(t->samples, t->sample_count, sizeof *t->samples, ascending);
    t->result->seconds = t->samples[(t->sample_count - 1) / 2];
    t->result->outcome = RIGHT;
    if (t->result->is_peer)
        t->result->extra_bytes += peer_allocated_bytes(h);
    else if (ok(&h->b, plait_queue_get(h->b.q, PLAIT_WORKSPACE_PEAK, &workspace)))
        t->result->extra_bytes += workspace + plan_bytes(h);
}

static lap_phase after_checked_lap(harness *h)
{
    result *r = h->turn.result;
    const plait_call *call = plait_last_call(h->b.q);
    if (h->turn.who == PEER_COUNT && call && call->method) {
        snprintf(r->method, sizeof r->method, "%s", call->method);
        snprintf(r->note, sizeof r->note, "%s", call->why);
    }
    if (!ok(&h->b, plait_wait(h->b.q)))
        return AFTER_LAPS;
    if (!all_expectations_hold(h)) {
        r->outcome = r->outcome == FAILED ? FAILED : WRONG;
        return AFTER_LAPS;
    }
    h->turn.phase_started = clock_seconds();
    return WARMING;
}

static lap_phase after_sample(harness *h, double seconds)
{
    turn *t = &h->turn;
    const double budget = budget_of(h);
    t->samples[t->sample_count++] = seconds / (double)t->batch;
    const int fewest = seconds > 4 * budget && t->batch == 1 ? 1 : FEWEST_SAMPLES;
    if (t->sample_count < fewest ||
        (t->sample_count < MAX_SAMPLES && clock_seconds() - t->phase_started < budget))
        return SAMPLING;
    record_median(h);
    return AFTER_LAPS;
}

static lap_phase after_warm_batch(harness *h, double seconds)
{
    turn *t = &h->turn;
    const double wanted = budget_of(h) / BATCHES;
    /* A repeated call on a GPU makes a plan, and its kernels may have to be compiled. */
    if (!h->b.on_cpu && !t->result->is_peer && ++t->warm_batches < WARM_BATCHES) {
        t->phase_started = clock_seconds();
        return WARMING;
    }
    if (seconds > budget_of(h) && t->batch == 1) /* So slow that the checked lap was warm-up enough. */
        return after_sample(h, seconds);
    if (seconds < wanted / 2 && t->batch != h->b.restore_after) {
        t->batch = (int64_t)((double)t->batch * fmin(16, wanted / seconds));
        return WARMING;
    }
    return clock_seconds() - t->phase_started < WARM_BATCHES * wanted ? WARMING : SAMPLING;
}

bool next_laps(bench *b)
{
    harness *h = harness_of(b);
    turn *t = &h->turn;
    const double seconds = t->phase == BEFORE_LAPS || t->phase == AFTER_LAPS ? 0 : stop_batch(h);
    if (t->result->outcome == FAILED)
        t->phase = AFTER_LAPS;
    switch (t->phase) {
    case BEFORE_LAPS:
        reset_operands(h, true);
        t->batch = 1;
        t->phase = CHECKED_LAP;
        break;
    case CHECKED_LAP:
        t->phase = after_checked_lap(h);
        break;
    case WARMING:
        t->phase = after_warm_batch(h, seconds);
        break;
    case SAMPLING:
        t->phase = after_sample(h, seconds);
        break;
    case AFTER_LAPS:
        break;
    }
    return t->phase != AFTER_LAPS && start_batch(h);
}
