/* Every allocation of every operation is made to fail in turn. The call must return PLAIT_NO_MEMORY or do
 * without, leak nothing, and leave the queue and the matrix fit to give the right answer. */
#include "core/queue.h"

#undef fail
#include "support/files.h"
#include "support/sparse.h"

enum { N = 240, COLUMNS = 5 };

static _Atomic int64_t budget = -1, live;
static _Atomic bool refused;
static const runtime *real_runtime;

static bool is_refused(void)
{
    if (budget < 0 || budget-- > 0)
        return false;
    set_message("the test refused an allocation");
    refused = true;
    return true;
}

/* The build links the library's calls of host_alloc here. */
plait_status __real_host_alloc(void *pointer, size_t bytes);
plait_status __wrap_host_alloc(void *pointer, size_t bytes);

plait_status __wrap_host_alloc(void *pointer, size_t bytes)
{
    if (!is_refused())
        return __real_host_alloc(pointer, bytes);
    *(void **)pointer = NULL;
    return PLAIT_NO_MEMORY;
}

static plait_status allocate(plait_queue *q, memory_kind kind, size_t bytes, void **memory)
{
    const plait_status status =
        is_refused() ? PLAIT_NO_MEMORY : real_runtime->allocate(q, kind, bytes, memory);
    live += status == PLAIT_OK && kind == POOLED_MEMORY;
    return status;
}

static void release(device *d, plait_queue *q, void *memory)
{
    live--;
    real_runtime->release(d, q, memory);
}

typedef struct operands {
    plait_queue *q;
    plait_sparse *a;
    plait_view x, y, square;
    const char *path;
} operands;

static plait_view first_column(plait_view v)
{
    return plait_column(v, 0);
}

/* Applies a new matrix to x, so that y shows whether it is right, and destroys it. */
static plait_status show(const operands *o, plait_status status, plait_sparse *const *c)
{
    if (status != PLAIT_OK)
        return status;
    status = plait_spmm(o->q, plait_real(1), plait_whole(*c), o->x, plait_real(0), o->y);
    plait_sparse_destroy(*c);
    return status;
}

/* Destroys c on failure. */
static plait_status recompute(plait_queue *q, plait_terms terms, plait_sparse *c)
{
    plait_status status = plait_terms_analyse(q, terms, c);
    if (status == PLAIT_OK)
        status = plait_terms_values(q, terms, c);
    if (status != PLAIT_OK)
        plait_sparse_destroy(c);
    return status;
}

enum { OPERATIONS = 18 };

static plait_status operate(const operands *o, int operation)
{
    const plait_scalar one = plait_real(1), zero = plait_real(0);
    const plait_sparse_view a = plait_whole(o->a), mirrored = plait_hermitian(plait_lower(a)),
                            solved = plait_adjoint(plait_lower(a));
    const plait_view x = first_column(o->x), y = first_column(o->y);
    plait_queue *q = o->q;
    plait_sparse *c = NULL;
    switch (operation) {
    case 0:
        return plait_spmv(q, one, plait_trans(a), x, zero, y);
    case 1:
        TRY(plait_optimize(q, mirrored, PLAIT_FOR_SPMV, 10000));
        TRY(plait_values_changed(q, o->a));
        return plait_spmv(q, one, mirrored, x, zero, y);
    case 2:
        TRY(plait_optimize(q, a, PLAIT_FOR_SPMM(COLUMNS), 10000));
        return plait_spmm(q, one, a, o->x, zero, o->y);
    case 3:
        return plait_spsm(q, one, solved, o->x, o->y);
    case 4:
        TRY(plait_optimize(q, solved, PLAIT_FOR_SPSV, 10000));
        return plait_spsv(q, one, solved, x, y);
    case 5:
        return show(o, plait_ilu0(q, &c, a, NULL), &c);
    case 6:
        return show(o, plait_ic0(q, &c, a, NULL), &c);
    case 7:
        TRY(plait_spgemm(q, &c, one, a, plait_trans(a), zero, a, PLAIT_AS_CSR));
        return show(o, recompute(q, plait_product_terms(one, a, plait_trans(a), one, a), c), &c);
    case 8:
        return show(o, plait_spadd(q, &c, one, a, one, plait_trans(a), PLAIT_AS_CSC), &c);
    case 9:
        return show(o, plait_convert(q, &c, plait_trans(a), PLAIT_AS_BSR(2)), &c);
    case 10:
        return show(o, plait_convert(q, &c, mirrored, PLAIT_AS_COO), &c);
    case 11:
        return show(o, plait_sparse_copy(q, &c, q, o->a), &c);
    case 12:
        TRY(plait_spgemm_dense(q, one, a, a, zero, o->square));
        return show(o, plait_from_dense(q, &c, o->square, PLAIT_AS_CSR), &c);
    case 13:
        TRY(plait_write(q, a, o->path));
        return show(o, plait_read(q, &c, o->path, x.type, NULL), &c);
    case 14:
        TRY(plait_convert(q, &c, a, PLAIT_AS_SOURCE));
        const plait_status status = plait_sddmm(q, one, o->x, plait_trans(o->x), one, plait_whole(c));
        if (status != PLAIT_OK)
            plait_sparse_destroy(c);
        return show(o, status, &c);
    case 15:
        TRY(plait_to_dense(q, a, o->square));
        return plait_hemm(q, one, plait_hermitian(plait_lower(o->square)), o->x, zero, o->y);
    case 16:
        TRY(plait_to_dense(q, a, o->square));
        TRY(plait_copy(q, o->x, o->y));
        return plait_trsm(q, one, plait_upper(o->square), o->y);
    default:
        TRY(plait_copy(q, o->x, o->y));
        return plait_transpose(q, one, o->y, plait_matrix(o->y.data, y.type, COLUMNS, N, 1, COLUMNS));
    }
}

/* Runs the operation on a new queue and handle with the given budget, and again with none if that failed. */
static void attempt(operands o, plait_storage storage, int operation, int64_t allowed)
{
    const int64_t live_before = live;
    assert_ok(plait_wait(queue));
    assert_ok(plait_queue_create(&o.q, plait_queue_device(queue)->name));
    assert_ok(plait_sparse_create(o.q, &o.a, storage));
    refused = false;
    budget = allowed;
    const plait_status status = operate(&o, operation);
    budget = -1;
    if (status != PLAIT_OK) {
        assert_refused(status, PLAIT_NO_MEMORY, "the test refused");
        assert_ok(operate(&o, operation));
    }
    plait_sparse_destroy(o.a);
    plait_queue_destroy(o.q);
    assert_int_equal(live, live_before);
}

static int check_operation(sparse a, int operation)
{
    const plait_type type = a.model.type;
    const dense x = dense_random(type, N, COLUMNS, BY_COLUMNS),
                y = dense_filled(type, N, COLUMNS, BY_COLUMNS, 0);
    const operands o = {.x = x.view,
                        .y = y.view,
                        .square = dense_filled(type, N, N, BY_ROWS, 0).view,
                        .path = temporary_path("a.mtx")};
    attempt(o, a.storage, operation, -1);
    const expectation e = expect_exactly(dense_download(y));
    for (int64_t k = 0; k < N * COLUMNS; k++)
        e.bounds[k] = 1e-10 * (1 + magnitude(e.values[k]));
    int allowed = 0;
    do {
        describe_case("format %d, operation %d, %d allocations allowed", a.storage.format, operation,
                      allowed);
        dense_upload(y);
        attempt(o, a.storage, operation, allowed++);
        assert_dense(y, e);
    } while (refused);
    assert_unchanged(x);
    return allowed - 1;
}

DEFINE_TEST(each_allocation_may_fail)
{
    static runtime counting;
    real_runtime = queue->device->runtime;
    counting = *real_runtime;
    counting.allocate = allocate;
    counting.release = release;
    queue->device->runtime = &counting;
    int failures = 0;
    for (int jumbled = 0; jumbled < 2; jumbled++) {
        const triplets t =
            triplets_dominant(triplets_random(PLAIT_DOUBLE, N, N, 6, jumbled ? SKEWED : BANDED));
        const sparse a = sparse_store(jumbled ? triplets_jumbled(t) : t, all_storings[jumbled ? 3 : 0]);
        for (int operation = 0; operation < OPERATIONS; operation++) {
            const int mark = fixture_mark();
            failures += check_operation(a, operation);
            free_fixtures(mark);
        }
    }
    assert_true(failures > 200);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {TEST(each_allocation_may_fail)};
    return RUN_TESTS(tests, argc, argv);
}
