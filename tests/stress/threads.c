/* Threads make queues of their own and race to be the first to use, analyse and optimize one matrix. Each
 * stop meets itself, and then its neighbours in the tour. CI runs this under ThreadSanitizer too. */
#include <pthread.h>

#include "tour.h"

enum { THREADS = 4 };

static pthread_barrier_t start;
static plait_sparse *shared;

bool must_repeat(visitor *v, const char *call, int status, int no_memory)
{
    (void)no_memory;
    if (status != 0)
        note_failure(v, call, status);
    return false;
}

static void *race(void *v)
{
    pthread_barrier_wait(&start);
    visit(v, shared);
    return NULL;
}

/* `s`, or the stop that many places after it which takes the scene. */
static const stop *stop_after(const stop *s, int places, bool is_plain)
{
    while (places > 0) {
        s = s[1].name ? s + 1 : stops;
        places -= is_plain || s->takes_any_storage;
    }
    return s;
}

/* The expected results come second, so that the threads also race to load the kernels. */
static void check_race(const stop *s, const scene *here, int spread, bool is_plain)
{
    const int mark = fixture_mark();
    visitor visitors[THREADS], expected = make_visitor(here, s);
    pthread_t threads[THREADS];
    assert_ok(plait_sparse_create(queue, &shared, here->a.storage));
    for (int t = 0; t < THREADS; t++)
        visitors[t] = make_visitor(here, stop_after(s, t * spread, is_plain));
    for (int t = 0; t < THREADS; t++)
        assert_int_equal(pthread_create(&threads[t], NULL, race, &visitors[t]), 0);
    for (int t = 0; t < THREADS; t++)
        pthread_join(threads[t], NULL);
    for (int t = 0; t < THREADS; t++) {
        describe_case("%s beside %s", visitors[t].stop->name, s->name);
        expected.stop = visitors[t].stop;
        if (t == 0 || spread) /* The plans outlive the queues that made them. */
            visit(&expected, t % 2 ? shared : NULL);
        assert_same_visit(&visitors[t], &expected);
    }
    plait_sparse_destroy(shared);
    free_fixtures(mark);
}

static void threads_agree(void **state)
{
    const stop *s = *state;
    const scene plain =
        make_scene(PLAIT_DOUBLE, is_emulated_gpu() ? 120 : 3600, BANDED, false, all_storings[0]);
    check_race(s, &plain, 0, true);
    check_race(s, &plain, 1, true);
    assert_scene_unchanged(&plain);
    if (!s->takes_any_storage || is_emulated_gpu())
        return;
    const scene jumbled = make_scene(PLAIT_DOUBLE, 3600, SCATTERED, true, all_storings[7]);
    check_race(s, &jumbled, 0, false);
    check_race(s, &jumbled, 1, false);
    assert_scene_unchanged(&jumbled);
}

int main(int argc, char **argv)
{
    pthread_barrier_init(&start, NULL, THREADS);
    return test_each_stop(threads_agree, argc, argv);
}
