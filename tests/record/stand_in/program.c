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
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 60, THREADS = 4, LAUNCHES_PER_THREAD = 5, MISUSED = 98 };

static const struct runtime *gpu;
static int device;
// The one whose kernels are launched.
static uint64_t object;

// What rocprofiler-register does when ROCr starts.
static void start_runtime(int visibility) {
    const char *named = getenv("ROCPROFILER_REGISTER_LIBRARY");
    void *sdk = dlopen(named ? named : "librocprofiler-sdk.so.1", RTLD_NOW | visibility);
    gpu = sdk ? dlsym(sdk, "runtime") : NULL;
    if (!gpu) _exit(MISUSED);
    gpu->start();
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
    STEP("leave-child", leave_child(text));
    STEP("start", start_runtime(RTLD_GLOBAL));
    STEP("start-privately", start_runtime(RTLD_LOCAL));
    if (!gpu) _exit(MISUSED);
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
    STEP("fill-buffers", gpu->fill_trace_buffers());
    STEP("drop-samples", gpu->drop_samples(number));
    _exit(MISUSED);
}

int main(int count, char **words) {
    alarm(PATIENCE_SECONDS);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (int index = 1; index < count; index++) {
        char *text = strchrnul(words[index], '=');
        if (*text) *text++ = '\0';
        step(words[index], text);
    }
    return 0;
}
