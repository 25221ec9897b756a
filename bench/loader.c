/* Finds, opens and sets up the peers. */
#include <ctype.h>
#include <dlfcn.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"

typedef struct library {
    const char *name;
    const char *files[4];
    const char *root; /* The variable that names its installation. */
    const char *advice;
    void *opened, *handle;
    bool tried, found;
} library;

#define CUDA_ADVICE "install the CUDA toolkit and set CUDA_HOME"

static library libraries[PEER_COUNT] = {
    [MKL] = {.name = "MKL",
             {"libmkl_rt.so.2", "libmkl_rt.so.3", "libmkl_rt.so"},
             "MKLROOT",
             "install the conda-forge or PyPI package mkl, and set MKLROOT to its prefix"},
    [OPENBLAS] = {.name = "OpenBLAS", {"libopenblas.so.0"}, "OPENBLAS_ROOT", "install libopenblas-dev"},
    [CUSPARSE] = {.name = "cuSPARSE", {"libcusparse.so.12", "libcusparse.so"}, "CUDA_HOME", CUDA_ADVICE},
    [CUBLAS] = {.name = "cuBLAS",
                {"libcublas.so.13", "libcublas.so.12", "libcublas.so"},
                "CUDA_HOME",
                CUDA_ADVICE},
    [CUDA_DRIVER] = {.name = "CUDA", {"libcuda.so.1"}, "CUDA_HOME", "install NVIDIA's driver"},
};

/* Whose functions PEER calls. */
static peer present;
static void *drop_in; /* Set while it stands in for that peer. */

const char *peer_name(peer who)
{
    return libraries[who].name;
}

bool is_cpu_peer(peer who)
{
    return who == MKL || who == OPENBLAS;
}

static void *open_library(const library *l)
{
    static const char *const folders[] = {"lib", "lib64", "lib/intel64"};
    const char *roots[] = {
        getenv(l->root),  "", getenv("CONDA_PREFIX"), getenv("VIRTUAL_ENV"), "/opt/intel/oneapi/mkl/latest",
        "/usr/local/cuda"};
    for (int r = 0; r < COUNT_OF(roots); r++)
        for (int f = 0; roots[r] && l->files[f]; f++)
            for (int d = 0; d < (*roots[r] ? COUNT_OF(folders) : 1); d++) {
                char path[4096];
                snprintf(path, sizeof path, "%s/%s/%s", roots[r], folders[d], l->files[f]);
                void *opened = dlopen(*roots[r] ? path : l->files[f], RTLD_LAZY | RTLD_LOCAL);
                if (opened)
                    return opened;
            }
    return NULL;
}

/* A thread that OpenMP has bound to one core would make a peer believe that there is only one. */
static void unbind_thread(cpu_set_t *before)
{
    cpu_set_t all;
    sched_getaffinity(0, sizeof *before, before);
    all = *before;
    for (int place = 0; place < omp_get_num_places(); place++) {
        int ids[CPU_SETSIZE];
        if (omp_get_place_num_procs(place) > CPU_SETSIZE)
            continue;
        omp_get_place_proc_ids(place, ids);
        for (int i = 0; i < omp_get_place_num_procs(place); i++)
            CPU_SET(ids[i], &all);
    }
    sched_setaffinity(0, sizeof all, &all);
}

bool peer_is_usable(harness *h, peer who)
{
    library *l = &libraries[who];
    const bool on_cuda = !strncmp(plait_queue_device(h->b.q)->name, "cuda", 4);
    if (!(is_cpu_peer(who) ? h->b.on_cpu : on_cuda) ||
        (h->options.peers && !matches(h->options.peers, l->name)))
        return false;
    if (!l->tried) {
        l->opened = open_library(l);
        l->found = l->opened;
        l->tried = true;
        /* Each child opens it afresh. Kept open, Plait might take it for its own BLAS. */
        if (l->found && is_cpu_peer(who))
            dlclose(l->opened);
        if (!l->found)
            fprintf(stderr, "plait bench: %s was not found; to race it, %s\n", l->name, l->advice);
    }
    return l->found;
}

/* ---- Functions ---- */

/* Fills in "?" and "{s,d,c,z}". */
static void spell_name(const char *name, plait_type type, char *out, size_t capacity)
{
    size_t n = 0;
    int choice = -1;
    for (const char *c = name; *c && n + 1 < capacity; c++) {
        if (*c == '{' || *c == ',' || *c == '}')
            choice = *c == '}' ? -1 : choice + 1;
        else if (*c == '?')
            out[n++] = (char)(is_cpu_peer(present) ? type_letter(type) : toupper(type_letter(type)));
        else if (choice < 0 || choice == (int)type - PLAIT_FLOAT)
            out[n++] = *c;
    }
    out[n] = 0;
}

static int absent_function(void)
{
    return -1;
}

peer_function *find_peer_function(bench *b, const char *name)
{
    char plain[120], twin[128];
    spell_name(name, b->type, plain, sizeof plain);
    snprintf(twin, sizeof twin, "%s_64", plain);
    void *opened = drop_in && present != CUBLAS ? drop_in : libraries[present].opened;
    void *found = b->wide ? dlsym(opened, twin) : NULL;
    if (drop_in && strncmp(plain, "cusparse", strlen("cusparse")) == 0) {
        snprintf(twin, sizeof twin, "plait_sp_%s", plain + strlen("cusparse"));
        found = dlsym(opened, twin);
    }
    found = found ? found : dlsym(opened, plain);
    if (!found && present == CUSPARSE && libraries[CUBLAS].handle)
        found = dlsym(libraries[CUBLAS].opened, plain);
    harness_of(b)->turn.lacks_a_call |= !found && drop_in;
    if (!found)
        give_up(b, "%s has no %s", peer_name(present), plain);
    return found ? (peer_function *)found : (peer_function *)absent_function;
}

typedef struct peer_object {
    int (*destroy)(void *);
    void *object;
} peer_object;

static void destroy_peer_object(bench *b, void *deferred_object)
{
    const peer_object *p = deferred_object;
    (void)b;
    p->destroy(p->object);
}

void defer_peer(bench *b, const char *destroy, void *object)
{
    if (!object)
        return;
    peer_object *p = host_memory(b, 1, sizeof *p);
    *p = (peer_object){(int (*)(void *))find_peer_function(b, destroy), object};
    defer(b, destroy_peer_object, p);
}

/* ---- MKL takes slower kernels on other makers' processors, and neither set always wins. It asks these two
 * functions for its test of the maker, and finds the program's before its own. ---- */

typedef int maker_test(void);

static bool posing_as_intel;

static int is_intel(void)
{
    return 1;
}

static maker_test *test_of_maker(const char *name, const void *caller)
{
    Dl_info info;
    void *mkl =
        !posing_as_intel && dladdr(caller, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *own = mkl ? dlsym(mkl, name) : NULL;
    own = own || posing_as_intel ? own : dlsym(RTLD_NEXT, name);
    if (mkl)
        dlclose(mkl);
    return own ? ((maker_test * (*)(void)) own)() : is_intel;
}

__attribute__((visibility("default"))) maker_test *mkl_serv_get_cpu(void);
__attribute__((visibility("default"))) maker_test *mkl_serv_get_cpu_true(void);

/* MKL asks on every call, so the answers are kept. */
static maker_test *_Atomic answers[2];

maker_test *mkl_serv_get_cpu(void)
{
    if (!answers[0])
        answers[0] = test_of_maker(__func__, __builtin_return_address(0));
    return answers[0];
}

maker_test *mkl_serv_get_cpu_true(void)
{
    if (!answers[1])
        answers[1] = test_of_maker(__func__, __builtin_return_address(0));
    return answers[1];
}

int peer_settings(peer who)
{
#ifdef __x86_64__
    return who == MKL && !__builtin_cpu_is("intel") ? 2 : 1;
#else
    (void)who;
    return 1;
#endif
}

/* The GNU layer runs on the OpenMP library that Plait uses, with its threads and their binding. */
static void enter_mkl(harness *h, bool pose)
{
    enum { THREADING_GNU = 3 };
    bench *b = &h->b;
    cpu_set_t bound;
    char version[256];
    posing_as_intel = pose;
    answers[0] = answers[1] = NULL;
    if (pose)
        strcpy(h->turn.result->library, "MKL-as-Intel");
    unbind_thread(&bound);
    libraries[MKL].opened = open_library(&libraries[MKL]);
    PEER_AS(int, b, "MKL_Set_Threading_Layer", THREADING_GNU);
    PEER_AS(void, b, "MKL_Set_Num_Threads", thread_count());
    PEER_AS(void, b, "MKL_Get_Version_String", version, (int)sizeof version);
    const int threads = PEER_AS(int, b, "MKL_Get_Max_Threads", 0);
    sched_setaffinity(0, sizeof bound, &bound);
    snprintf(h->turn.result->note, sizeof h->turn.result->note, "%d threads", threads);
}

/* The CUDA libraries work in the thread's current context. */
static void enter_cuda(harness *h, peer who)
{
    bench *b = &h->b;
    library *l = &libraries[who], *driver = &libraries[CUDA_DRIVER];
    if (!driver->handle) {
        const char *colon = strchr(plait_queue_device(b->q)->name, ':');
        int device = 0;
        driver->opened = driver->opened ? driver->opened : open_library(driver);
        present = CUDA_DRIVER;
        PEER(b, "cuDeviceGet", &device, colon ? strtol(colon + 1, NULL, 10) : 0);
        PEER(b, "cuDevicePrimaryCtxRetain", &driver->handle, device);
        PEER(b, "cuCtxSetCurrent", driver->handle);
        present = who;
    }
    if (!l->handle && PEER(b, who == CUBLAS ? "cublasCreate_v2" : "cusparseCreate", &l->handle))
        PEER(b, who == CUBLAS ? "cublasSetStream_v2" : "cusparseSetStream", l->handle,
             plait_queue_stream(b->q));
    b->handle = l->handle;
}

void *cublas_handle(bench *b)
{
    library *l = &libraries[CUBLAS];
    void *own = b->handle;
    l->opened = l->opened ? l->opened : open_library(l);
    present = CUBLAS;
    if (l->opened)
        enter_cuda(harness_of(b), CUBLAS);
    else
        give_up(b, "%s was not found", l->name);
    present = CUSPARSE;
    b->handle = own;
    return l->handle;
}

bool has_drop_in(harness *h, peer who)
{
    return who == MKL ? h->b.on_cpu : who == CUSPARSE && peer_is_usable(h, who);
}

void enter_drop_in(harness *h, peer who)
{
    static void *handle; /* Like the libraries, it lasts as long as the process. */
    bench *b = &h->b;
    if (who == CUSPARSE)
        enter_peer(h, who, 0); /* For its context. */
    memset(b->known, 0, sizeof b->known);
    present = who;
    drop_in = dlopen(who == MKL ? "libplait_mkl.so.0" : "libplait_cusparse.so.0", RTLD_LAZY | RTLD_LOCAL);
    if (!drop_in)
        abandon(b, "%s", dlerror());
    if (who == CUSPARSE && !handle && PEER(b, "cusparseCreateOnCuda", &handle))
        PEER(b, "cusparseSetStream", handle, plait_queue_stream(b->q));
    b->handle = handle;
}

void enter_peer(harness *h, peer who, int setting)
{
    cpu_set_t bound;
    present = who;
    drop_in = NULL;
    memset(h->b.known, 0, sizeof h->b.known);
    if (who == MKL) {
        enter_mkl(h, setting == 1);
    } else if (who == OPENBLAS) {
        unbind_thread(&bound); /* Its own threads inherit this. */
        libraries[who].opened = open_library(&libraries[who]);
        PEER_AS(void, &h->b, "openblas_set_num_threads", thread_count());
    } else {
        enter_cuda(h, who);
    }
}

int64_t peer_allocated_bytes(harness *h)
{
    int buffers;
    return present == MKL && h->in_child ? PEER_AS(int64_t, &h->b, "MKL_Mem_Stat", &buffers) : 0;
}

void close_peers(harness *h)
{
    drop_in = NULL;
    for (present = CUSPARSE; present <= CUBLAS; present++) {
        library *l = &libraries[present];
        if (l->handle)
            PEER_AS(int, &h->b, present == CUBLAS ? "cublasDestroy_v2" : "cusparseDestroy", l->handle);
        l->handle = NULL;
    }
}
