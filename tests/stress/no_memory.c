/* Every allocation of every call of a tour fails in turn. The call must say so, or do without. It must leak
 * nothing, change no input, and leave the queue and the matrix fit to give the right result. */
#include <pthread.h>

#include "refusal.h"
#include "tour.h"

/* While this is set, each call is allowed no allocation, then one, and so on until it succeeds. That reaches
 * the allocations that only a process's first use of a kernel makes. */
static bool advancing;
static int64_t allowance, refusals_seen;

bool must_repeat(visitor *v, const char *call, int status, int no_memory)
{
    const bool repeats = status == no_memory && refusals() > refusals_seen;
    refusals_seen = refusals();
    if (status != 0 && !repeats)
        note_failure(v, call, status);
    if (advancing && v->laps <= 1)
        refuse_after(allowance = repeats ? allowance + 1 : 0, false);
    else if (repeats || advancing)
        refuse_none();
    if (repeats)
        describe_case("%s, preferring %s, after a refusal in %.150s", v->stop->name,
                      v->methods ? v->methods : "none", call);
    return repeats;
}

static void *visit_alone(void *v)
{
    visit(v, NULL);
    return NULL;
}

/* Returns how many allocations it left. The thread's end frees the queue that a drop-in keeps for it. */
static int64_t attempt(visitor *v, int64_t allowed, bool lasting)
{
    const int64_t live = live_allocations();
    pthread_t thread;
    refuse_after(allowed, lasting);
    assert_int_equal(pthread_create(&thread, NULL, visit_alone, v), 0);
    pthread_join(thread, NULL);
    refuse_none();
    assert_ok(plait_wait(queue));
    return live_allocations() - live;
}

static void refuse_each_in_turn(visitor *v, visitor *expected, bool lasting)
{
    advancing = true;
    attempt(v, allowance = 0, false);
    advancing = false;
    attempt(expected, INT64_MAX, false);
    assert_same_visit(v, expected);
    for (int64_t allowed = 0, before = -1; refusals() > before; allowed++) {
        before = refusals();
        /* Pools and tables of kernels may grow for a while, but a leak comes back every time. */
        for (int tries = 1; attempt(v, allowed, lasting) > 0; tries++)
            if (tries == 40)
                fail_test("memory leaks if allocation %d fails", (int)allowed);
        assert_same_visit(v, expected);
    }
}

static void check_scene(const stop *s, scene scene_here, bool lasting, bool each_method)
{
    visitor v = make_visitor(&scene_here, s), expected = make_visitor(&scene_here, s), survey = expected;
    describe_case("%s", s->name);
    refuse_each_in_turn(&v, &expected, lasting);
    survey.methods = "";
    if (each_method)
        attempt(&survey, INT64_MAX, false);
    for (const char *const *method = survey.offered; *method; method++) {
        v.methods = expected.methods = *method;
        refuse_each_in_turn(&v, &expected, lasting);
    }
    assert_scene_unchanged(&scene_here);
}

static void each_allocation_may_fail(void **state)
{
    enum { SMALL = 120, THREADED = 3600 };
    const stop *s = *state;
    const int64_t before = refusals();
    watch_allocations();
    check_scene(s, make_scene(PLAIT_DOUBLE, SMALL, BANDED, false, all_storings[0]), true, !is_emulated_gpu());
    if (s->takes_any_storage && !is_emulated_gpu())
        check_scene(s, make_scene(PLAIT_COMPLEX_DOUBLE, SMALL, SKEWED, true, all_storings[3]), false, false);
    if (is_cpu())
        check_scene(s, make_scene(PLAIT_DOUBLE, THREADED, SCATTERED, false, all_storings[0]), false, false);
    assert_true(refusals() > before);
    print_message("%d allocations were refused\n", (int)(refusals() - before));
}

int main(int argc, char **argv)
{
    return test_each_stop(each_allocation_may_fail, argc, argv);
}
