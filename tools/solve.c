/* plait solve */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "precondition.h"

enum {
    DIFFUSION_SIDE = 64,
    EXPECTED_CALLS = 1000, /* What optimizing is weighed against. */
    LEAST_ITERATION_LIMIT = 1000,
    GREATEST_ITERATION_LIMIT = 100000
};

static const char *const precond_names[] = {"none", "jacobi", "ilu0", "ic0", "auto", NULL};
static const char *const method_names[] = {"cg", "cocg", "bicgstab"};

typedef struct request {
    const char *path, *device, *rhs, *out, *json, *single, *precond, *tolerance, *max_iterations;
} request;

typedef struct outcome {
    krylov_result result;
    precond_kind precond;
    const char *spmv_method;
    double setup_seconds, solve_seconds;
    char breakdown[256];
} outcome;

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

static void show_progress(int64_t iterations, double residual)
{
    static double shown;
    if (now() - shown < 0.1)
        return;
    shown = now();
    fprintf(stderr, "\riteration %" PRId64 ", residual %.2e\033[K", iterations, residual);
}

static request parse_request(int argc, char **argv)
{
    request r = {.device = "auto", .precond = "auto"};
    const option_rule rules[] = {
        DEVICE_OPTION(&r.device),
        {"rhs", "FILE", &r.rhs, "b, as a Matrix Market vector; by default A times ones"},
        {"out", "FILE", &r.out, "write x there, if the solve converges"},
        {"precond", "NAME", &r.precond,
         "none, jacobi, ilu0, ic0, or auto (the default): each in turn, the strongest first"},
        {"tolerance", "T", &r.tolerance, "for |b - A x| / |b|; by default 1e-8, or 1e-4 with --single"},
        {"max-iterations", "N", &r.max_iterations, "by default 20 a row, between 1000 and 100000"},
        {"single", NULL, &r.single, "compute in single precision"},
        JSON_OPTION(&r.json),
        {0}};
    r.path = parse_arguments(
        argc, argv,
        "Solves A x = b by CG if A is symmetric or Hermitian, else by BiCGStab. With no FILE, A is a\n"
        "3-D diffusion problem. The exit status is 1 if it does not converge.",
        rules, OPTIONAL_FILE);
    refuse_to_replace(r.out, r.path);
    refuse_to_replace(r.out, r.rhs);
    return r;
}

static plait_view device_vector(plait_queue *q, plait_type type, int64_t length)
{
    void *memory;
    must(plait_alloc(q, &memory, (size_t)length * plait_type_size(type)));
    return plait_vector(memory, type, length, 1);
}

/* Fills b from a file's matrix, or if that is null with A times ones. */
static void set_right_side(plait_queue *q, const krylov_problem *p, const host_matrix *rhs)
{
    if (!rhs) {
        must(plait_fill(q, plait_real(1), p->x));
        must(plait_spmv(q, plait_real(1), p->a, p->x, plait_real(0), p->b));
        return;
    }
    const int64_t n = p->b.rows;
    if (!(rhs->s.rows == n && rhs->s.cols == 1) && !(rhs->s.rows == 1 && rhs->s.cols == n))
        quit(EXIT_FAILURE,
             "the right side is %" PRId64 " x %" PRId64 ", but the matrix needs a vector of %" PRId64,
             rhs->s.rows, rhs->s.cols, n);
    plait_sparse *b = send_matrix(q, rhs, rhs->handle, p->b.type);
    must(plait_to_dense(q, rhs->s.cols == 1 ? plait_whole(b) : plait_trans(b), p->b));
    plait_sparse_destroy(b);
}

static krylov_problem pose_problem(plait_queue *q, const request *r, const host_matrix *m)
{
    const int64_t n = m->s.rows;
    if (m->s.cols != n)
        quit(EXIT_FAILURE, "the matrix is %" PRId64 " x %" PRId64 ", but only a square system can be solved",
             n, m->s.cols);
    host_matrix rhs = r->rhs ? read_host_matrix(r->rhs, PLAIT_NO_TYPE) : (host_matrix){0};
    const bool is_complex =
        m->s.value_type == PLAIT_COMPLEX_DOUBLE || rhs.s.value_type == PLAIT_COMPLEX_DOUBLE;
    const plait_type type = r->single ? (is_complex ? PLAIT_COMPLEX_FLOAT : PLAIT_FLOAT)
                                      : (is_complex ? PLAIT_COMPLEX_DOUBLE : PLAIT_DOUBLE);
    const int64_t limit = 20 * n < LEAST_ITERATION_LIMIT      ? LEAST_ITERATION_LIMIT
                          : 20 * n > GREATEST_ITERATION_LIMIT ? GREATEST_ITERATION_LIMIT
                                                              : 20 * n;
    const krylov_problem p = {
        .method = equals_its_transpose(m, true)    ? KRYLOV_CG
                  : equals_its_transpose(m, false) ? KRYLOV_COCG
                                                   : KRYLOV_BICGSTAB,
        .a = plait_whole(send_matrix(q, m, m->handle, type)),
        .b = device_vector(q, type, n),
        .x = device_vector(q, type, n),
        .tolerance = r->tolerance ? number_option("tolerance", r->tolerance, 0, 1)
                     : r->single  ? 1e-4
                                  : 1e-8,
        .max_iterations =
            r->max_iterations ? (int64_t)number_option("max-iterations", r->max_iterations, 0, 1e15) : limit,
        .progress = isatty(STDERR_FILENO) ? show_progress : NULL,
    };
    set_right_side(q, &p, r->rhs ? &rhs : NULL);
    free_host_matrix(&rhs);
    return p;
}

/* Solves with one preconditioner, and adds the time to the outcome's. */
static void attempt(plait_queue *q, const host_matrix *m, krylov_problem p, precond_kind precond, outcome *o)
{
    const double start = now();
    const plait_status status = make_preconditioner(q, precond, m, p.a.matrix, EXPECTED_CALLS, &p.m);
    const double ready = now();
    o->precond = precond;
    if (status == PLAIT_SINGULAR) {
        snprintf(o->breakdown, sizeof o->breakdown, "%s", plait_message());
        o->result = (krylov_result){.residual = 1, .failure = o->breakdown};
    } else {
        must(status);
        must(krylov_solve(q, &p, &o->result));
    }
    o->setup_seconds += ready - start;
    o->solve_seconds += now() - ready;
    plait_sparse_destroy(p.m.first.matrix);
}

static void solve(plait_queue *q, const host_matrix *m, const krylov_problem *p, precond_kind wanted,
                  outcome *o)
{
    if (wanted == PRECOND_IC0 && p->method != KRYLOV_CG)
        quit(EXIT_FAILURE, "ic0 needs a Hermitian or real symmetric matrix: use ilu0");
    const double start = now();
    must(plait_optimize(q, p->a, PLAIT_FOR_SPMV, EXPECTED_CALLS));
    must(plait_spmv(q, plait_real(1), p->a, p->b, plait_real(0), p->x));
    *o = (outcome){.spmv_method = plait_last_call(q)->method, .setup_seconds = now() - start};
    if (wanted != PRECOND_AUTO)
        attempt(q, m, *p, wanted, o);
    for (int kind = p->method == KRYLOV_CG ? PRECOND_IC0 : PRECOND_ILU0; wanted == PRECOND_AUTO && kind >= 0;
         kind--) {
        attempt(q, m, *p, (precond_kind)kind, o);
        if (!o->result.failure)
            break;
    }
    if (p->progress)
        fputs("\r\033[K", stderr);
}

static void report_outcome(plait_queue *q, const request *r, const host_matrix *m, const krylov_problem *p,
                           const outcome *o)
{
    begin_report(r->json);
    report_text("matrix", r->path ? r->path : "3-D diffusion");
    report_count("rows", m->s.rows);
    report_count("entries", m->s.entries);
    report_text("device", plait_queue_device(q)->name);
    report_text("model", plait_queue_device(q)->model);
    report_text("method", method_names[p->method]);
    report_text("preconditioner", precond_names[o->precond]);
    report_text("spmv_method", o->spmv_method);
    report_flag("converged", !o->result.failure);
    if (o->result.failure)
        report_text("reason", o->result.failure);
    report_count("iterations", o->result.iterations);
    report_number("relative_residual", o->result.residual, 3);
    report_number("setup_seconds", o->setup_seconds, 3);
    report_number("solve_seconds", o->solve_seconds, 3);
    end_report();
}

int solve_command(int argc, char **argv)
{
    const request r = parse_request(argc, argv);
    const precond_kind precond = choice_option("precond", r.precond, precond_names);
    plait_queue *q;
    must(plait_queue_create(&q, r.device));
    host_matrix m = r.path ? read_host_matrix(r.path, PLAIT_NO_TYPE) : diffusion_matrix(DIFFUSION_SIDE);
    const krylov_problem p = pose_problem(q, &r, &m);
    outcome o;
    solve(q, &m, &p, precond, &o);
    report_outcome(q, &r, &m, &p, &o);
    if (o.result.failure)
        quit(EXIT_FAILURE, "the solve did not converge: %s%s", o.result.failure,
             r.out ? "; nothing was written" : "");
    fflush(stdout);
    if (r.out)
        must(plait_write_dense(q, p.x, r.out));
    must(plait_free(q, p.x.data));
    must(plait_free(q, p.b.data));
    plait_sparse_destroy(p.a.matrix);
    free_host_matrix(&m);
    plait_queue_destroy(q);
    return EXIT_SUCCESS;
}
