#include "rewrite.h"

#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rules.h"

#define OUR_HEADER "<plait_migrated.h>"

static bool starts_with(token t, const char *prefix)
{
    return t.length >= strlen(prefix) && memcmp(t.text, prefix, strlen(prefix)) == 0;
}

/* Lists end with null. */
static bool is_one_of(token t, const char *const *words)
{
    while (*words && !token_is(t, *words))
        words++;
    return *words;
}

/* Whether a name has the look of one of NVIDIA's. Programs use that look too. */
static bool looks_foreign(token t, token next)
{
    static const char *const families[] = {"cusparse", "cublas", "cuda", "cusolver", "curand",
                                           "cufft",    "cudnn",  "nvtx", "nccl",     NULL};
    static const char *const constants[] = {"CUSPARSE_", "CUBLAS_", "CUSOLVER_", "CUDA_R_", "CUDA_C_", NULL};
    for (const char *const *f = families; *f; f++)
        if (starts_with(t, *f) && t.length > strlen(*f) && t.text[strlen(*f)] >= 'A' &&
            t.text[strlen(*f)] <= 'Z')
            return true;
    for (const char *const *c = constants; *c; c++)
        if (starts_with(t, *c) && !token_is(next, "("))
            return true;
    /* The driver's calls. */
    return t.length > 2 && starts_with(t, "cu") && t.text[2] >= 'A' && t.text[2] <= 'Z' &&
           token_is(next, "(");
}

/* ---- The program's own names ---- */

static void *own_names;

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

static bool is_own(token t, bool learn)
{
    char *name = strndup(t.text, t.length);
    char *const *found = !name   ? NULL
                         : learn ? tsearch(name, &own_names, compare_names)
                                 : tfind(name, &own_names, compare_names);
    if (!found || *found != name)
        free(name);
    return found;
}

/* Whether a name is being declared, defined or assigned here, as far as its neighbours tell. */
static bool is_claimed(token before_last, token last, token next)
{
    static const char *const not_types[] = {"return",   "else",   "do",     "case",   "sizeof", "const",
                                            "volatile", "static", "extern", "inline", "struct", "enum",
                                            "typedef",  "new",    "throw",  "if",     "elif",   "and",
                                            "or",       "not",    NULL};
    static const char *const before[] = {"*", "&", ".", "->", NULL}, *const after[] = {"=", ".", "->", "[",
                                                                                       NULL};
    if (last.kind == TOKEN_NAME)
        return !is_one_of(last, not_types) && !token_is(before_last, "define");
    return is_one_of(last, before) || is_one_of(next, after) || (token_is(last, "}") && token_is(next, ";"));
}

void learn_own_names(source_file f)
{
    lexer l = start_lexer(f.text, f.bytes);
    token before_last = {.text = ""}, last = before_last, t = next_token(&l);
    for (bool in_directive = false; t.kind != TOKEN_END;) {
        const token next = next_token(&l);
        if (t.starts_line && in_directive)
            last = (token){.text = ""};
        in_directive = t.starts_line ? token_is(t, "#") : in_directive;
        if (t.kind == TOKEN_NAME && (looks_foreign(t, next) || starts_with(t, "CU")) &&
            is_claimed(before_last, last, next))
            is_own(t, true);
        before_last = last;
        last = t;
        t = next;
    }
}

void forget_own_names(void)
{
    tdestroy(own_names, free);
    own_names = NULL;
}

/* ---- Replacements. Each function gives the new text of a token, or null to keep it. ---- */

static token file_in(token header)
{
    return (token){.text = header.text + 1, .length = header.length > 2 ? header.length - 2 : 0};
}

static bool is_served_header(token t)
{
    static const char *const served[] = {"cusparse.h",
                                         "cusparse_v2.h",
                                         "cuda_runtime.h",
                                         "cuda_runtime_api.h",
                                         "cuda.h",
                                         "cublas_v2.h",
                                         "cuComplex.h",
                                         "driver_types.h",
                                         "library_types.h",
                                         "vector_types.h",
                                         "device_launch_parameters.h",
                                         NULL};
    return is_one_of(file_in(t), served);
}

size_t replaced_suffix(const char *path)
{
    char rival[PATH_MAX];
    snprintf(rival, sizeof rival, "%.*s.cpp", (int)(strlen(path) - strlen(".cu")), path);
    return access(rival, F_OK) == 0 ? 0 : strlen(".cu");
}

/* An included .cu file is renamed like any other. */
static const char *new_source(source_file f, token t, char *room, size_t capacity)
{
    const token name = file_in(t);
    if (name.length < 3 || memcmp(name.text + name.length - 3, ".cu", 3) != 0 || t.length + 8 > capacity ||
        memchr(t.text, '\0', t.length))
        return NULL;
    const char *slash = strrchr(f.path, '/');
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s%.*s", slash ? (int)(slash + 1 - f.path) : 0, f.path, (int)name.length,
             name.text);
    snprintf(room, capacity, "%.*s.cpp%c", (int)(t.length - 1 - replaced_suffix(path)), t.text,
             t.text[t.length - 1]);
    return room;
}

static const char *new_header(source_file f, token t, char *room, size_t capacity)
{
    static const char *const foreign[] = {"cublas.h",
                                          "cublasLt",
                                          "cublasXt",
                                          "cusparseLt",
                                          "cusolver",
                                          "curand",
                                          "cufft",
                                          "cudnn",
                                          "nccl",
                                          "nvToolsExt",
                                          "nvtx3/",
                                          "thrust/",
                                          "cub/",
                                          "cuda/",
                                          "cuda_fp",
                                          "cuda_bf",
                                          "cuda_gl",
                                          "cuda_profiler",
                                          "cooperative_groups",
                                          "helper_cuda.h",
                                          NULL};
    if (is_served_header(t))
        return OUR_HEADER;
    for (const char *const *name = foreign; *name; name++)
        if (starts_with(file_in(t), *name)) {
            diagnose(f.path, t.line, UNKNOWN_HEADER,
                     "Plait has nothing in place of %.*s: remove it, and what uses it", (int)t.length,
                     t.text);
            break;
        }
    return new_source(f, t, room, capacity);
}

/* The start of a name that a macro completes with ##. Renaming changes only prefixes, so that still works. */
static const char *new_prefix(source_file f, token t, char *room, size_t capacity)
{
    static const char *const prefixes[][2] = {{"cusparse", "plait_sp_"}, {"CUSPARSE_", "PLAIT_SP_"},
                                              {"cublas", "plait_blas_"}, {"CUBLAS_", "PLAIT_BLAS_"},
                                              {"cuda", "plait_rt_"},     {"CUDA_", "PLAIT_RT_"}};
    for (size_t i = 0; i < sizeof prefixes / sizeof prefixes[0]; i++) {
        const size_t length = strlen(prefixes[i][0]);
        if (!starts_with(t, prefixes[i][0]) || t.length > capacity / 2)
            continue;
        snprintf(room, capacity, "%s%.*s", prefixes[i][1], (int)(t.length - length), t.text + length);
        diagnose(f.path, t.line, PASTED_NAME,
                 "%.*s## became %s##: the compiler will tell if Plait lacks a name made from it",
                 (int)t.length, t.text, room);
        return room;
    }
    return NULL;
}

static const char *new_name(source_file f, token t, token next)
{
    static const char *const qualifiers[] = {"__global__",   "__device__",  "__host__", "__shared__",
                                             "__constant__", "__managed__", NULL};
    const rule *r = find_rule(t.text, t.length);
    if (r && r->new_name) {
        if (change_in_behaviour(r))
            diagnose(f.path, t.line, BEHAVIOUR_CHANGES, "%s: %s", r->old_name, change_in_behaviour(r));
        return r->new_name;
    }
    if (is_one_of(t, qualifiers))
        diagnose(f.path, t.line, DEVICE_CODE,
                 "%.*s marks device code: rewrite it as host code, or as calls of plait.h", (int)t.length,
                 t.text);
    else if (r || (looks_foreign(t, next) && !is_own(t, false)))
        diagnose(f.path, t.line, UNKNOWN_NAME,
                 "Plait has nothing in place of %.*s: see `plait migrate --list` for what it has, or plait.h",
                 (int)(t.length < 200 ? t.length : 200), t.text);
    return NULL;
}

/* The header that CUDA's compiler would have included, with the line end that the file uses. */
static void add_header(source_file f, FILE *out)
{
    const char *line_end = memchr(f.text, '\n', f.bytes);
    const bool has_cr =
        line_end ? line_end > f.text && line_end[-1] == '\r' : memchr(f.text, '\r', f.bytes) != NULL;
    fputs(!has_cr    ? "#include " OUR_HEADER "\n"
          : line_end ? "#include " OUR_HEADER "\r\n"
                     : "#include " OUR_HEADER "\r",
          out);
}

/* Whether a name that the header declares is used before any #include of it. */
static bool lacks_header(source_file f)
{
    lexer l = start_lexer(f.text, f.bytes);
    for (token t = next_token(&l); t.kind != TOKEN_END; t = next_token(&l)) {
        if (t.kind == TOKEN_HEADER && (token_is(t, OUR_HEADER) || is_served_header(t)))
            return false;
        if (t.kind == TOKEN_NAME && find_rule(t.text, t.length))
            return true;
    }
    return false;
}

int64_t rewrite(source_file f, FILE *out)
{
    const token start = {.text = f.text, .length = f.bytes < 4 ? f.bytes : 4};
    if (memchr(start.text, '\0', start.length) || starts_with(start, "\xff\xfe") ||
        starts_with(start, "\xfe\xff")) {
        diagnose(f.path, 1, WIDE_TEXT,
                 "the file is UTF-16 or UTF-32, which gcc does not read: save it as UTF-8");
        fwrite(f.text, 1, f.bytes, out);
        return 0;
    }
    lexer l = start_lexer(f.text, f.bytes);
    const char *copied = l.at;
    fwrite(f.text, 1, (size_t)(copied - f.text), out);
    int64_t changes = f.is_cuda && lacks_header(f);
    if (changes)
        add_header(f, out);
    for (token last = {.text = ""}, t = next_token(&l), next; t.kind != TOKEN_END; last = t, t = next) {
        next = next_token(&l);
        char room[256];
        const char *text = t.kind == TOKEN_HEADER ? new_header(f, t, room, sizeof room)
                           : t.kind != TOKEN_NAME ? NULL
                           : token_is(next, "##") ? new_prefix(f, t, room, sizeof room)
                                                  : new_name(f, t, next);
        if (token_is(t, "<<<") && !token_is(last, "operator"))
            diagnose(f.path, t.line, KERNEL_LAUNCH,
                     "a kernel launch cannot be migrated: rewrite it as a loop on the host, or as calls of "
                     "plait.h");
        if (text) {
            fwrite(copied, 1, (size_t)(t.text - copied), out);
            fputs(text, out);
            copied = t.text + t.length;
            changes++;
        }
    }
    fwrite(copied, 1, (size_t)(f.text + f.bytes - copied), out);
    return changes;
}
