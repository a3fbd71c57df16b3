// The program that is recorded. Its arguments are its steps, as `step` lists them.
#include "runtime.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 60, THREADS = 4, LAUNCHES_PER_THREAD = 5, MISUSED = 98 };
enum { FIRST_DESCRIPTOR = 3, PEER = 32 };

// There is none if no SDK is loaded, and the steps that use the GPU then do nothing.
static const struct runtime *gpu;
static bool is_started;
static void *registry;
static int device;
// The one whose kernels are launched.
static uint64_t object;

static void *open_library(const char *name) {
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!library) _exit(MISUSED);
    return library;
}

static void announce(const char *runtime) {
    if (!registry) registry = open_library("librocprofiler-register.so.0");
    void (*register_runtime)(const char *, const void *) = dlsym(registry, "register_runtime");
    register_runtime(runtime, &gpu);
}

static void start_runtime(void) {
    is_started = true;
    announce("hsa");
    if (gpu) gpu->start();
}

static void *launch_many(void *nothing) {
    for (int launch = 0; launch < LAUNCHES_PER_THREAD; launch++)
        gpu->launch(object, GEMM);
    return nothing;
}

static void launch_from_threads(void) {
    pthread_t threads[THREADS];
    for (int thread = 0; thread < THREADS; thread++)
        if (pthread_create(&threads[thread], NULL, launch_many, NULL) != 0) _exit(MISUSED);
    for (int thread = 0; thread < THREADS; thread++)
        pthread_join(threads[thread], NULL);
}

// The child goes through the tool's callbacks and exit handlers.
static void fork_and_wait(void) {
    int status;
    pid_t child = fork();
    if (child == 0) {
        alarm(PATIENCE_SECONDS);
        gpu->launch(object, GEMM);
        exit(0);
    }
    if (waitpid(child, &status, 0) != child || status != 0) _exit(MISUSED);
}

// As Python does for a command that it cannot run. The child shares the program's memory.
static void fail_to_spawn(void) {
    // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork)
    if (vfork() == 0) _exit(0);
}

static void await_file(const char *path) {
    while (access(path, F_OK) != 0)
        usleep(1000);
}

// The child keeps the tool's socket open until the file exists.
static void leave_child(const char *path) {
    if (fork() != 0) return;
    alarm(PATIENCE_SECONDS);
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    await_file(path);
    _exit(unlink(path));
}

// Ends the program, and leaves the further steps to a child, once the file exists.
static void detach(const char *path) {
    if (fork() != 0) exit(0);
    alarm(PATIENCE_SECONDS);
    if (!freopen("/dev/null", "w", stdout) || !freopen("/dev/null", "w", stderr)) _exit(MISUSED);
    await_file(path);
}

// As a daemon does that closes all descriptors, and then opens sockets of its own.
static void reuse_descriptors(void) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) != 0) _exit(MISUSED);
    dup2(ends[1], PEER);
    for (int number = FIRST_DESCRIPTOR; number < PEER; number++)
        dup2(ends[0], number);
}

#define STEP(word, action)                                                                         \
    if (strcmp(name, word) == 0) return (void)(action)

static void step(const char *name, const char *text) {
    int number = atoi(text);
    STEP("print", (printf("%s=%s\n", text, getenv(text) ? getenv(text) : ""), fflush(stdout)));
    STEP("touch", close(creat(text, 0600)));
    STEP("await", await_file(text));
    STEP("exit", exit(number));
    STEP("_exit", _exit(number));
    STEP("raise", raise(number));
    STEP("vfork", fail_to_spawn());
    STEP("leave-child", leave_child(text));
    STEP("detach", detach(text));
    STEP("remove", unlink(text));
    STEP("reuse-descriptors", reuse_descriptors());
    STEP("listen", puts(read(PEER, &number, 1) < 0 ? "silence" : "noise"));
    STEP("register", registry = open_library(text));
    STEP("link", open_library(text));
    STEP("import", announce("hip"));
    STEP("start", start_runtime());
    if (!is_started) _exit(MISUSED);
    if (!gpu) return;
    STEP("device", device = number);
    STEP("load", object = gpu->load(device, text, NULL));
    STEP("load-uri", object = gpu->load(device, NULL, text));
    STEP("unload", gpu->unload(object));
    STEP("gemm", gpu->launch(object, GEMM));
    STEP("fill", gpu->launch(object, FILL));
    STEP("threads", launch_from_threads());
    STEP("fork", fork_and_wait());
    STEP("sync", gpu->await_kernels());
    STEP("await-window", gpu->await_device_traces());
    STEP("hang-gpu", gpu->hang_gpu());
    STEP("queue", gpu->use_queue(number));
    STEP("fill-buffers", gpu->fill_trace_buffers());
    STEP("drop-samples", gpu->drop_samples(number));
    _exit(MISUSED);
}

// Python calls this too.
void take_step(char *word) {
    char *text = strchrnul(word, '=');
    if (*text) *text++ = '\0';
    step(word, text);
}

int main(int count, char **words) {
    alarm(PATIENCE_SECONDS);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (int index = 1; index < count; index++)
        take_step(words[index]);
    return 0;
}
