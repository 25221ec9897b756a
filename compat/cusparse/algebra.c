/* Sums and products of sparse matrices. Every family gives the count in one call and the entries in another.
 */
#include "helper.h"

/* alpha a b + beta d. A storage with no format is absent. */
typedef struct posed_terms {
    plait_scalar alpha, beta;
    plait_storage matrices[3];
    plait_sp_Operation_t operations[3];
} posed_terms;

typedef enum stage { COUNT, FILL, WHOLE } stage;

static plait_target target_like(const plait_storage *c)
{
    return (plait_target){
        .format = c->format, .offset_type = c->offset_type, .index_type = c->index_type, .base = c->base};
}

/* COUNT and FILL write to c. WHOLE makes a new matrix of c's kind. */
static sp_status run_stage(context *handle, const posed_terms *t, stage step, plait_storage *c,
                           plait_sparse **whole)
{
    plait_sparse_view views[3] = {{0}};
    sp_status status = SP_OK;
    for (int i = 0; i < 3 && status == SP_OK; i++) {
        if (t->matrices[i].format)
            status = flags_of_operation(t->operations[i], &views[i].flags);
        if (t->matrices[i].format && status == SP_OK)
            status = translate(plait_sparse_create(handle->q, &views[i].matrix, t->matrices[i]));
    }
    const plait_terms terms = plait_product_terms(t->alpha, views[0], views[1], t->beta, views[2]);
    if (status == SP_OK && step == WHOLE)
        status = translate(plait_spgemm(handle->q, whole, terms.alpha, terms.a, terms.b, terms.beta, terms.d,
                                        target_like(c)));
    else if (status == SP_OK)
        status = translate(step == FILL ? plait_terms_fill(handle->q, terms, *c)
                                        : plait_terms_count(handle->q, terms, c));
    for (int i = 0; i < 3; i++)
        plait_sparse_destroy(views[i].matrix);
    return status;
}

/* ---- csrgemm, csrgemm2 and csrgeam2 ---- */

static sp_status legacy_stage(context *handle, legacy_terms t, bool fills, csr_arguments *c)
{
    const csr_arguments *const operands[] = {&t.a, &t.b, &t.d};
    posed_terms posed = {t.alpha ? moded_scalar(handle, t.alpha, c->type) : plait_real(1),
                         t.beta ? moded_scalar(handle, t.beta, c->type) : plait_real(1),
                         .operations = {t.op_a, t.op_b}};
    for (int i = 0; i < 3; i++) {
        if (operands[i]->type && operands[i]->descr &&
            operands[i]->descr->type != PLAIT_SP_MATRIX_TYPE_GENERAL)
            return refuse(MATRIX_TYPE_NOT_SUPPORTED, "the descriptors must be general");
        if (operands[i]->type)
            SP_TRY(storage_of(*operands[i], &posed.matrices[i]));
    }
    plait_storage result;
    SP_TRY(storage_of(*c, &result));
    if (fills)
        SP_TRY(count_entries(handle, &result));
    SP_TRY(run_stage(handle, &posed, fills ? FILL : COUNT, &result, NULL));
    c->entries = (int)result.entries;
    return SP_OK;
}

static sp_status legacy_count(context *handle, legacy_terms t, const descr *c_descr, int *c_offsets,
                              int *c_entries)
{
    REQUIRE_HANDLE(handle);
    csr_arguments c = {.descr = c_descr, .type = PLAIT_FLOAT, .offsets = c_offsets};
    SP_TRY(legacy_stage(handle, t, false, &c));
    return c_entries ? give_int(handle, c_entries, c.entries) : SP_OK;
}

sp_status legacy_fill(context *handle, legacy_terms t, csr_arguments c)
{
    REQUIRE_HANDLE(handle);
    return legacy_stage(handle, t, true, &c);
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
    *t = (posed_terms){plait_real(1), plait_real(0), {a->storage, b->storage}, {op_a, op_b}};
    return SP_OK;
}

#define PASSED_ON handle, op_a, op_b, alpha, a, b, beta, result, compute, algorithm, info

static sp_status note_factors(context *handle, posed_terms *t, analysis_info *info)
{
    for (int i = 0; i < 2; i++) {
        SP_TRY(count_entries(handle, &t->matrices[i]));
        info->factors[i] = t->matrices[i];
        info->operations[i] = t->operations[i];
    }
    return SP_OK;
}

sp_status plait_sp_SpGEMM_workEstimation(PLAIT_SP_SPGEMM_ARGUMENTS, size_t *bytes, void *buffer)
{
    posed_terms t;
    SP_TRY(pose_product(PASSED_ON, &t));
    SP_TRY(reserve_in_info(handle, info, 0));
    return buffer ? note_factors(handle, &t, info) : give_size(handle, bytes);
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
    SP_TRY(reserve_in_info(handle, info, 0));
    SP_TRY(note_factors(handle, &t, info));
    plait_sparse_destroy(info->matrix);
    info->matrix = NULL;
    SP_TRY(run_stage(handle, &t, WHOLE, &result->storage, &info->matrix));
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
        const plait_storage *s = &info->factors[i];
        const int64_t length = s->entries * s->block * s->block + s->rows + s->cols;
        longest = length > longest ? length : longest;
    }
    SP_TRY(reserve(q, room, 3 * (size_t)longest * sizeof(double)));
    double *ones = room->memory;
    SP_TRY(translate(plait_fill(q, plait_real(1), PLAIT_VEC(ones, longest))));
    plait_view sums = {0};
    for (int i = 1; i >= 0; i--) {
        plait_storage s = info->factors[i];
        s.values = ones;
        s.value_type = PLAIT_DOUBLE;
        const plait_sp_Operation_t op = info->operations[i];
        const plait_view x = i == 1 ? PLAIT_VEC(ones, COLS_BEFORE(op, s.rows, s.cols)) : sums;
        sums = PLAIT_VEC(ones + (i + 1) * longest, ROWS_BEFORE(op, s.rows, s.cols));
        SP_TRY(multiply(&(context){.q = q},
                        (product){s, op ? PLAIT_TRANSPOSED : 0, &(double){1}, &(double){0}, x, sums}));
    }
    return translate(plait_asum(q, sums, PLAIT_HOST(products)));
}

sp_status plait_sp_SpGEMM_getNumProducts(analysis_info *info, int64_t *products)
{
    REQUIRE(info && info->factors[0].format && products);
    device_array room = {0};
    double count = 0;
    const sp_status status = count_products(info, &room, &count);
    plait_free(info->q, room.memory);
    *products = (int64_t)count;
    return status;
}
