/* plait solve */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "precondition.h"

enum {
    DIFFUSION_SIDE = 64,
    EXPECTED_CALLS = 1000, /* What optimizing is weighed against. */
    LEAST_ITERATION_LIMIT = 1000,
    GREATEST_ITERATION_LIMIT = 100000,
    PATIENCE = 1000,
    AUTO = 4, /* Its place in both lists of names. */
    MAX_ATTEMPTS = 5
};

static const char *const precond_names[] = {"none", "jacobi", "ilu0", "ic0", "auto", NULL};
static const char *const method_names[] = {"cg", "cocg", "bicgstab", "cgnr", "auto", NULL};

typedef struct request {
    const char *path, *device, *rhs, *out, *json, *single, *tolerance, *max_iterations;
    int method, precond;
} request;

typedef struct attempt {
    krylov_method method;
    precond_kind precond;
    krylov_result result;
    char breakdown[256];
} attempt;

typedef struct outcome {
    attempt attempts[MAX_ATTEMPTS];
    int count;
    const attempt *best;
    const char *spmv_method;
    double setup_seconds, solve_seconds;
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
    request r = {.device = "auto"};
    const char *method = "auto", *precond = "auto";
    const option_rule rules[] = {
        DEVICE_OPTION(&r.device),
        {"rhs", "FILE", &r.rhs, "b, as a Matrix Market vector; by default A times ones"},
        {"out", "FILE", &r.out, "write x there, if the solve converges"},
        {"method", "NAME", &method, "cg, cocg, bicgstab, cgnr, or auto (the default)"},
        {"precond", "NAME", &precond,
         "none, jacobi, ilu0, ic0, or auto (the default): each in turn, the strongest first"},
        {"tolerance", "T", &r.tolerance, "for |b - A x| / |b|; by default 1e-8, or 1e-4 with --single"},
        {"max-iterations", "N", &r.max_iterations,
         "by default 20 a row, from 1000 to 100000, or until it stalls"},
        {"single", NULL, &r.single, "compute in single precision"},
        JSON_OPTION(&r.json),
        {0}};
    r.path = parse_arguments(argc, argv,
                             "Solves A x = b by CG if A is symmetric or Hermitian, else by BiCGStab, and "
                             "failing that by CG on the\n"
                             "normal equations. With no FILE, A is a 3-D diffusion problem. The exit status "
                             "is 1 if it does not converge.",
                             rules, OPTIONAL_FILE);
    r.method = choice_option("method", method, method_names);
    r.precond = choice_option("precond", precond, precond_names);
    check_output(r.out, r.path);
    check_output(r.out, r.rhs);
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
        .a = plait_whole(send_matrix(q, m, m->handle, type)),
        .b = device_vector(q, type, n),
        .x = device_vector(q, type, n),
        .tolerance = r->tolerance ? number_option("tolerance", r->tolerance, 0, 1)
                     : r->single  ? 1e-4
                                  : 1e-8,
        .max_iterations =
            r->max_iterations ? (int64_t)number_option("max-iterations", r->max_iterations, 0, 1e15) : limit,
        .patience = r->max_iterations ? 0 : PATIENCE,
        .progress = isatty(STDERR_FILENO) ? show_progress : NULL,
    };
    set_right_side(q, &p, r->rhs ? &rhs : NULL);
    free_host_matrix(&rhs);
    return p;
}

static void add_attempt(outcome *o, int method, int precond)
{
    o->attempts[o->count++] = (attempt){.method = method, .precond = precond};
}

/* Lists what to try, the strongest first. */
static void plan_attempts(const request *r, const host_matrix *m, outcome *o)
{
    const int method = r->method, precond = r->precond;
    const int natural = equals_its_transpose(m, true)    ? KRYLOV_CG
                        : equals_its_transpose(m, false) ? KRYLOV_COCG
                                                         : KRYLOV_BICGSTAB;
    const int first = method == AUTO ? natural : method;
    if (first != natural && (first == KRYLOV_CG || first == KRYLOV_COCG))
        quit(EXIT_FAILURE, "%s needs a %s matrix: use %s", method_names[method],
             first == KRYLOV_CG ? "Hermitian or real symmetric" : "complex symmetric", method_names[natural]);
    const int strongest = first == KRYLOV_CGNR   ? PRECOND_JACOBI
                          : natural == KRYLOV_CG ? PRECOND_IC0
                                                 : PRECOND_ILU0;
    if (precond != AUTO && precond > strongest)
        quit(EXIT_FAILURE, "%s does not suit this %s: use %s", precond_names[precond],
             first == KRYLOV_CGNR ? "method" : "matrix", precond_names[strongest]);
    if (precond != AUTO) {
        add_attempt(o, first, precond);
        return;
    }
    /* Every preconditioner of the matrix itself divides by its diagonal. */
    for (int kind = first != KRYLOV_CGNR && zeros_on_diagonal(m) > 0 ? PRECOND_NONE : strongest; kind >= 0;
         kind--)
        add_attempt(o, first, kind);
    if (method == AUTO)
        add_attempt(o, KRYLOV_CGNR, PRECOND_JACOBI);
}

/* Fills in the attempt, and adds its time to the outcome's. */
static void make_attempt(plait_queue *q, const host_matrix *m, krylov_problem p, attempt *a, outcome *o)
{
    const double start = now();
    p.method = a->method;
    if (p.method == KRYLOV_CGNR)
        must(plait_optimize(q, plait_adjoint(p.a), PLAIT_FOR_SPMV, EXPECTED_CALLS));
    const plait_status status = make_preconditioner(q, a->precond, m, EXPECTED_CALLS, &p);
    const double ready = now();
    if (status == PLAIT_SINGULAR) {
        snprintf(a->breakdown, sizeof a->breakdown, "%s", plait_message());
        a->result = (krylov_result){.residual = 1, .failure = a->breakdown};
    } else {
        must(status);
        must(krylov_solve(q, &p, &a->result));
    }
    o->setup_seconds += ready - start;
    o->solve_seconds += now() - ready;
    plait_sparse_destroy(p.m.first.matrix);
}

static void solve(plait_queue *q, const host_matrix *m, const krylov_problem *p, outcome *o)
{
    const double start = now();
    must(plait_optimize(q, p->a, PLAIT_FOR_SPMV, EXPECTED_CALLS));
    must(plait_spmv(q, plait_real(1), p->a, p->b, plait_real(0), p->x));
    o->spmv_method = plait_last_call(q)->method;
    o->setup_seconds = now() - start;
    o->best = o->attempts;
    for (attempt *a = o->attempts; a < o->attempts + o->count; a++) {
        make_attempt(q, m, *p, a, o);
        if (!a->result.failure || a->result.residual < o->best->result.residual ||
            isnan(o->best->result.residual))
            o->best = a;
        if (!a->result.failure)
            o->count = (int)(a + 1 - o->attempts);
    }
    if (p->progress)
        fputs("\r\033[K", stderr);
}

static void report_attempt(const attempt *a)
{
    report_text("method", method_names[a->method]);
    report_text("preconditioner", precond_names[a->precond]);
    report_count("iterations", a->result.iterations);
    report_number("relative_residual", a->result.residual, 3);
    if (a->result.failure)
        report_text("reason", a->result.failure);
}

static void report_others(const outcome *o, bool json)
{
    report_list("also_tried");
    for (const attempt *a = o->attempts; a < o->attempts + o->count; a++)
        if (a != o->best && json) {
            report_item();
            report_attempt(a);
        } else if (a != o->best) {
            char text[400];
            snprintf(text, sizeof text, "%s with %s, %" PRId64 " iterations: %s", method_names[a->method],
                     precond_names[a->precond], a->result.iterations, a->result.failure);
            report_text("also_tried", text);
        }
    end_list();
}

static void report_outcome(plait_queue *q, const request *r, const host_matrix *m, const outcome *o)
{
    begin_report(r->json);
    report_text("matrix", r->path ? r->path : "3-D diffusion");
    report_count("rows", m->s.rows);
    report_count("entries", m->s.entries);
    report_text("device", plait_queue_device(q)->name);
    report_text("model", plait_queue_device(q)->model);
    report_text("spmv_method", o->spmv_method);
    report_flag("converged", !o->best->result.failure);
    report_attempt(o->best);
    report_number("setup_seconds", o->setup_seconds, 3);
    report_number("solve_seconds", o->solve_seconds, 3);
    report_others(o, r->json);
    end_report();
}

static void give_up(const request *r, const host_matrix *m, const outcome *o)
{
    char zeros[128] = "";
    if (zeros_on_diagonal(m) > 0)
        snprintf(zeros, sizeof zeros,
                 ". With %" PRId64
                 " zeros on its diagonal, the matrix may be singular or need a direct solver",
                 zeros_on_diagonal(m));
    quit(EXIT_FAILURE, "the solve did not converge: %s%s%s", o->best->result.failure,
         r->out ? "; nothing was written" : "", zeros);
}

int solve_command(int argc, char **argv)
{
    const request r = parse_request(argc, argv);
    plait_queue *q;
    must(plait_queue_create(&q, r.device));
    host_matrix m = r.path ? read_host_matrix(r.path, PLAIT_NO_TYPE) : diffusion_matrix(DIFFUSION_SIDE);
    const krylov_problem p = pose_problem(q, &r, &m);
    outcome o = {0};
    plan_attempts(&r, &m, &o);
    solve(q, &m, &p, &o);
    report_outcome(q, &r, &m, &o);
    if (o.best->result.failure)
        give_up(&r, &m, &o);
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
