/* Sums and products of sparse matrices. Every family gives the count in one call and the entries in another.
 */
#include "helper.h"

#include <string.h>

/* The matrices of alpha a b + beta d. A storage with no format is absent. */
typedef struct posed_terms {
    plait_storage matrices[3];
    plait_sp_Operation_t operations[3];
} posed_terms;

static bool are_equal(const plait_storage *x, const plait_storage *y)
{
    return memcmp(x, y, sizeof *x) == 0;
}

static void close_operands(plait_sparse_view views[3])
{
    if (views[1].matrix != views[0].matrix)
        plait_sparse_destroy(views[1].matrix);
    plait_sparse_destroy(views[0].matrix);
    plait_sparse_destroy(views[2].matrix);
    memset(views, 0, 3 * sizeof *views);
}

/* A square's factors share a handle. The caller closes them, even on failure. */
static sp_status open_operands(context *handle, const posed_terms *t, bool validates,
                               plait_sparse_view views[3])
{
    for (int i = 0; i < 3; i++) {
        const plait_storage *s = &t->matrices[i];
        if (!s->format)
            continue;
        SP_TRY(flags_of_operation(t->operations[i], &views[i].flags));
        if (i == 1 && are_equal(s, &t->matrices[0]))
            views[1].matrix = views[0].matrix;
        else if (validates || s->entries == 0)
            SP_TRY(open_validated(handle, *s, &views[i].matrix));
        else
            SP_TRY(translate(plait_sparse_create(handle->q, &views[i].matrix, *s)));
    }
    return SP_OK;
}

/* ---- csrgemm, csrgemm2 and csrgeam2 ---- */

static sp_status pose_legacy(const legacy_terms *t, posed_terms *posed)
{
    const csr_arguments *const operands[] = {&t->a, &t->b, &t->d};
    *posed = (posed_terms){.operations = {t->op_a, t->op_b}};
    for (int i = 0; i < 3; i++) {
        if (!operands[i]->type)
            continue;
        SP_TRY(storage_of(*operands[i], &posed->matrices[i]));
        if (operands[i]->descr->type != PLAIT_SP_MATRIX_TYPE_GENERAL)
            return refuse(MATRIX_TYPE_NOT_SUPPORTED, "the descriptors must be general");
    }
    return SP_OK;
}

/* Without `t` it counts. */
static plait_status run_stage(context *handle, const legacy_terms *t, const plait_sparse_view views[3],
                              plait_storage *c)
{
    const plait_terms terms = plait_product_terms(
        t && t->alpha ? moded_scalar(handle, t->alpha, c->value_type) : plait_real(1), views[0], views[1],
        t && t->beta ? moded_scalar(handle, t->beta, c->value_type) : plait_real(1), views[2]);
    return t ? plait_terms_fill(handle->q, terms, *c) : plait_terms_count(handle->q, terms, c);
}

/* A sum checks all its counts as it goes, so it first tries those that need no reading: the caller's, and for
 * c the handle's latest. */
static bool adds_at_once(context *handle, const legacy_terms *t, const posed_terms *posed, bool fills,
                         plait_storage *c)
{
    if (t->b.type || (fills && handle->counted.offsets != c->offsets))
        return false;
    plait_sparse_view views[3] = {{0}};
    c->entries = fills ? handle->counted.entries : 0;
    const bool done = open_operands(handle, posed, false, views) == SP_OK &&
                      run_stage(handle, fills ? t : NULL, views, c) == PLAIT_OK;
    close_operands(views);
    return done;
}

static sp_status legacy_stage(context *handle, const legacy_terms *t, bool fills, plait_storage *c)
{
    posed_terms posed;
    SP_TRY(pose_legacy(t, &posed));
    if (adds_at_once(handle, t, &posed, fills, c))
        return SP_OK;
    if (fills)
        SP_TRY(count_entries(handle, c));
    plait_sparse_view views[3] = {{0}};
    sp_status status = open_operands(handle, &posed, true, views);
    if (status == SP_OK)
        status = translate(run_stage(handle, fills ? t : NULL, views, c));
    close_operands(views);
    return status;
}

static sp_status legacy_count(context *handle, legacy_terms t, const descr *c_descr, int *c_offsets,
                              int *c_entries)
{
    REQUIRE_HANDLE(handle);
    plait_storage c;
    SP_TRY(storage_of((csr_arguments){.descr = c_descr, .type = PLAIT_FLOAT, .offsets = c_offsets}, &c));
    SP_TRY(legacy_stage(handle, &t, false, &c));
    handle->counted = c;
    return c_entries ? give_int(handle, c_entries, (int)c.entries) : SP_OK;
}

sp_status legacy_fill(context *handle, legacy_terms t, csr_arguments c)
{
    REQUIRE_HANDLE(handle);
    plait_storage result;
    SP_TRY(storage_of(c, &result));
    SP_TRY(legacy_stage(handle, &t, true, &result));
    handle->counted = result;
    return SP_OK;
}

sp_status plait_sp_XcsrgemmNnz(context *handle, plait_sp_Operation_t op_a, plait_sp_Operation_t op_b, int m,
                               int n, int k, PLAIT_SP_PATTERN(a), PLAIT_SP_PATTERN(b), descr *c_descr,
                               int *c_offsets, int *c_entries)
{
    const legacy_terms t = {.op_a = op_a,
                            .op_b = op_b,
                            .a = PATTERN(a, ROWS_BEFORE(op_a, m, k), COLS_BEFORE(op_a, m, k)),
                            .b = PATTERN(b, ROWS_BEFORE(op_b, k, n), COLS_BEFORE(op_b, k, n))};
    return legacy_count(handle, t, c_descr, c_offsets, c_entries);
}

sp_status plait_sp_Xcsrgemm2Nnz(context *handle, int m, int n, int k, PLAIT_SP_PATTERN(a),
                                PLAIT_SP_PATTERN(b), PLAIT_SP_PATTERN(d), descr *c_descr, int *c_offsets,
                                int *c_entries, analysis_info *info, void *buffer)
{
    REQUIRE(info && (info->has_product || info->has_addend));
    legacy_terms t = {0};
    if (info->has_product) {
        t.a = PATTERN(a, m, k);
        t.b = PATTERN(b, k, n);
    }
    if (info->has_addend)
        t.d = PATTERN(d, m, n);
    return legacy_count(handle, t, c_descr, c_offsets, c_entries);
}

sp_status plait_sp_Xcsrgeam2Nnz(context *handle, int m, int n, PLAIT_SP_PATTERN(a), PLAIT_SP_PATTERN(b),
                                descr *c_descr, int *c_offsets, int *c_entries, void *buffer)
{
    return legacy_count(handle, (legacy_terms){.a = PATTERN(a, m, n), .d = PATTERN(b, m, n)}, c_descr,
                        c_offsets, c_entries);
}

/* ---- SpGEMM. The result may have no arrays until the last step, so the info holds a b. ---- */

static sp_status pose_product(PLAIT_SP_SPGEMM_ARGUMENTS, posed_terms *t)
{
    REQUIRE_HANDLE(handle);
    REQUIRE(a && b && result && info);
    if (a->type != compute || b->type != compute || result->type != compute ||
        result->storage.format != PLAIT_FORMAT_CSR)
        return refuse(NOT_SUPPORTED, "SpGEMM takes one type, and gives CSR");
    REQUIRE(result->storage.rows == ROWS_BEFORE(op_a, a->storage.rows, a->storage.cols) &&
            result->storage.cols == COLS_BEFORE(op_b, b->storage.rows, b->storage.cols));
    *t = (posed_terms){{a->storage, b->storage}, {op_a, op_b}};
    return SP_OK;
}

#define PASSED_ON handle, op_a, op_b, alpha, a, b, beta, result, compute, algorithm, info

void forget_factors(analysis_info *info)
{
    close_operands(info->factors);
}

static sp_status open_factors(context *handle, const posed_terms *t, analysis_info *info)
{
    forget_factors(info);
    settle_info(handle, info);
    for (int i = 0; i < 2; i++) {
        info->described[i] = t->matrices[i];
        info->operations[i] = t->operations[i];
    }
    const sp_status status = open_operands(handle, t, true, info->factors);
    if (status != SP_OK)
        forget_factors(info);
    return status;
}

/* As in cuSPARSE, the structure may not change between the estimate and the products that follow it. */
static bool has_factors(const analysis_info *info, const posed_terms *t)
{
    for (int i = 0; i < 2; i++)
        if (!info->factors[i].matrix || !are_equal(&info->described[i], &t->matrices[i]) ||
            info->operations[i] != t->operations[i])
            return false;
    return true;
}

sp_status plait_sp_SpGEMM_workEstimation(PLAIT_SP_SPGEMM_ARGUMENTS, size_t *bytes, void *buffer)
{
    posed_terms t;
    SP_TRY(pose_product(PASSED_ON, &t));
    return buffer ? open_factors(handle, &t, info) : give_size(handle, bytes);
}

sp_status plait_sp_SpGEMM_estimateMemory(PLAIT_SP_SPGEMM_ARGUMENTS, float fraction, size_t *bytes,
                                         void *buffer, size_t *compute_bytes)
{
    if (compute_bytes)
        *compute_bytes = TOKEN_BYTES;
    return buffer ? SP_OK : give_size(handle, bytes);
}

sp_status plait_sp_SpGEMM_compute(PLAIT_SP_SPGEMM_ARGUMENTS, size_t *bytes, void *buffer)
{
    posed_terms t;
    SP_TRY(pose_product(PASSED_ON, &t));
    if (!buffer)
        return give_size(handle, bytes);
    if (!has_factors(info, &t))
        SP_TRY(open_factors(handle, &t, info));
    plait_sparse_destroy(info->matrix);
    info->matrix = NULL;
    const plait_storage *c = &result->storage;
    const plait_target target = {.offset_type = c->offset_type, .index_type = c->index_type, .base = c->base};
    SP_TRY(translate(plait_spgemm(handle->q, &info->matrix, plait_real(1), info->factors[0], info->factors[1],
                                  plait_real(0), PLAIT_ABSENT, target)));
    result->storage.entries = plait_sparse_storage(info->matrix).entries;
    return SP_OK;
}

static sp_status copy_indices(context *handle, void *to, const void *from, int64_t count, plait_type type)
{
    return translate(plait_memcpy(handle->q, to, from, (size_t)count * plait_type_size(type)));
}

/* An old result has the product's pattern, so the two add up value by value. */
sp_status plait_sp_SpGEMM_copy(PLAIT_SP_SPGEMM_ARGUMENTS)
{
    posed_terms t;
    SP_TRY(pose_product(PASSED_ON, &t));
    REQUIRE(info->matrix);
    const plait_storage ab = plait_sparse_storage(info->matrix), c = result->storage;
    REQUIRE(c.rows == ab.rows && c.entries == ab.entries && c.base == ab.base &&
            c.offset_type == ab.offset_type && c.index_type == ab.index_type);
    REQUIRE(c.offsets && (c.entries == 0 || c.col_indices));
    SP_TRY(translate(plait_axpby(handle->q, moded_scalar(handle, alpha, c.value_type),
                                 plait_vector(ab.values, ab.value_type, ab.entries, 1),
                                 moded_scalar(handle, beta, c.value_type),
                                 plait_vector(c.values, c.value_type, c.entries, 1))));
    SP_TRY(copy_indices(handle, c.offsets, ab.offsets, c.rows + 1, c.offset_type));
    return copy_indices(handle, c.col_indices, ab.col_indices, c.entries, c.index_type);
}

/* The number of products is 1' |A| |B| 1, where |A| has a one for each entry. */
static sp_status count_products(analysis_info *info, device_array *room, double *products)
{
    plait_queue *q = info->q;
    int64_t longest = 1;
    for (int i = 0; i < 2; i++) {
        const plait_storage s = plait_sparse_storage(info->factors[i].matrix);
        const int64_t length = s.entries * s.block * s.block + s.rows + s.cols;
        longest = length > longest ? length : longest;
    }
    SP_TRY(reserve(q, room, 3 * (size_t)longest * sizeof(double)));
    double *ones = room->memory;
    SP_TRY(translate(plait_fill(q, plait_real(1), PLAIT_VEC(ones, longest))));
    plait_view sums = {0};
    for (int i = 1; i >= 0; i--) {
        plait_storage s = plait_sparse_storage(info->factors[i].matrix);
        s.flags |= PLAIT_TRUSTED;
        s.values = ones;
        s.value_type = PLAIT_DOUBLE;
        const plait_sp_Operation_t op = info->operations[i];
        const plait_view x = i == 1 ? PLAIT_VEC(ones, COLS_BEFORE(op, s.rows, s.cols)) : sums;
        sums = PLAIT_VEC(ones + (i + 1) * longest, ROWS_BEFORE(op, s.rows, s.cols));
        SP_TRY(multiply(&(context){.q = q},
                        (product){s, op ? PLAIT_TRANSPOSED : 0, &(double){1}, &(double){0}, x, sums, false}));
    }
    return translate(plait_asum(q, sums, PLAIT_HOST(products)));
}

sp_status plait_sp_SpGEMM_getNumProducts(analysis_info *info, int64_t *products)
{
    REQUIRE(info && info->factors[0].matrix && products);
    SP_TRY(open_info_queue(info));
    device_array room = {0};
    double count = 0;
    const sp_status status = count_products(info, &room, &count);
    plait_free(info->q, room.memory);
    *products = (int64_t)count;
    return status;
}
