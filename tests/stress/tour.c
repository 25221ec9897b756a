#include "tour.h"

#include <stdio.h>

#include "support/files.h"

scene make_scene(plait_type type, int64_t rows, pattern_kind pattern, bool jumbled, storing s)
{
    const triplets t = triplets_dominant(triplets_random(type, rows, rows, 6, pattern));
    const dense g = dense_random(type, SIDE, SIDE, BY_COLUMNS);
    int32_t pivots[SIDE];
    for (int i = 0; i < SIDE; i++) {
        AT(g, i, i) = 2 * SIDE;
        pivots[i] = (int32_t)random_below(SIDE - i);
    }
    dense_upload(g);
    const scene made = {type, sparse_store(jumbled ? triplets_jumbled(t) : t, s),
                        dense_random(type, rows, COLUMNS, BY_COLUMNS), g,
                        plait_vector(device_copy(pivots, SIDE, sizeof *pivots), PLAIT_INT32, SIDE, 1)};
    assert_ok(plait_wait(queue));
    return made;
}

void assert_scene_unchanged(const scene *s)
{
    assert_unchanged(s->x);
    assert_unchanged(s->g);
    const triplets now = triplets_merged(triplets_download(s->a.handle)),
                   before = triplets_merged(s->a.model);
    assert_int_equal(now.count, before.count);
    for (int64_t k = 0; k < now.count; k++)
        assert_true(now.at[k].row == before.at[k].row && now.at[k].col == before.at[k].col &&
                    magnitude(now.at[k].value - before.at[k].value) <= 1e-14 * magnitude(before.at[k].value));
}

static size_t bytes_in(plait_view v)
{
    return (size_t)(v.rows * v.cols) * plait_type_size(v.type);
}

visitor make_visitor(const scene *s, const stop *at)
{
    static int made;
    char name[32];
    snprintf(name, sizeof name, "%d.mtx.gz", made++);
    visitor v = {.scene = s,
                 .stop = at,
                 .x = s->x.view,
                 .g = s->g.view,
                 .y = dense_filled(s->type, s->x.rows, COLUMNS, BY_COLUMNS, 0).view,
                 .w = dense_filled(s->type, SIDE, SIDE, BY_COLUMNS, 0).view,
                 .path = temporary_path(name)};
    v.result = host_array(1, bytes_in(v.y) + bytes_in(v.w));
    assert_ok(plait_wait(queue));
    return v;
}

void visit(visitor *v, plait_sparse *shared)
{
    v->laps = 0;
    STEP(plait_queue_create(&v->q, plait_queue_device(queue)->name));
    STEP(plait_queue_set(v->q, PLAIT_THREADS, 3));
    STEP(plait_prefer_methods(v->q, v->methods));
    v->a = shared;
    if (!shared)
        STEP(plait_sparse_create(v->q, &v->a, v->scene->a.storage));
    do {
        v->spoiled = false;
        v->laps++;
        STEP(plait_memcpy(v->q, v->y.data, v->x.data, bytes_in(v->y)));
        STEP(plait_memcpy(v->q, v->w.data, v->g.data, bytes_in(v->w)));
        STEP(plait_wait(v->q));
        v->stop->visit(v);
    } while (v->spoiled);
    STEP(plait_memcpy(v->q, v->result, v->y.data, bytes_in(v->y)));
    STEP(plait_memcpy(v->q, (char *)v->result + bytes_in(v->y), v->w.data, bytes_in(v->w)));
    for (int i = 0; i < COUNT(v->offered) - 1; i++)
        v->offered[i] = plait_offered_method(v->q, i);
    if (!shared)
        plait_sparse_destroy(v->a);
    plait_queue_destroy(v->q);
}

void note_failure(visitor *v, const char *call, int status)
{
    if (!v->failure[0])
        snprintf(v->failure, sizeof v->failure, "%.200s gave %d (%.900s)", call, status, plait_message());
}

void assert_same_visit(const visitor *v, const visitor *expected)
{
    if (v->failure[0] || expected->failure[0])
        fail_test("%s", v->failure[0] ? v->failure : expected->failure);
    const size_t of_y = bytes_in(v->y) / sizeof(double),
                 ends[] = {0, of_y, of_y + bytes_in(v->w) / sizeof(double)};
    for (int part = 0; part < 2; part++) {
        double largest = 0;
        for (size_t k = ends[part]; k < ends[part + 1]; k++)
            largest = fmax(largest, fabs(expected->result[k]));
        for (size_t k = ends[part]; k < ends[part + 1]; k++)
            if (!(fabs(v->result[k] - expected->result[k]) <= 1e-11 * largest))
                fail_test("number %zu of %c is %.17g, not %.17g", k - ends[part], "yw"[part], v -> result[k],
                          expected -> result[k]);
    }
}

int test_each_stop(CMUnitTestFunction test, int argc, char **argv)
{
    struct CMUnitTest tests[64];
    size_t count = 0;
    for (const stop *s = stops; s->name && count < COUNT(tests); s++)
        tests[count++] = (struct CMUnitTest){s->name, test, start_test, finish_test, (void *)s};
    prepare_tests(argc, argv);
    /* Drivers built on LLVM replace the signal stack of the thread that loads them, which AddressSanitizer
     * cannot bear in a thread that ends. */
    plait_devices(NULL, 0, &(int){0});
    return _cmocka_run_group_tests("stops", tests, count, NULL, NULL) != 0;
}
