// Code objects and dispatches, as the SDK sees them in ROCr. Kernels complete on another thread.
#include "runtime.h"
#include "stand_in.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

// Where the markers in the fixtures' traces say that code object 1 is, and what is in it.
static const uint64_t FIRST_BASE = 0x7f3a5c200000, CODE_SIZE = 0x4000;
static const uint64_t DESCRIPTORS[KERNELS] = {0x540, 0x3000}, ENTRIES[KERNELS] = {0x1600, 0x3100};
static const char *const NAMES[KERNELS] = {"gemm.kd", "_Z4fillIfEvPT_.kd"};

enum { MOST_OBJECTS = 16, QUEUE_SIZE = 64 };

_Atomic bool is_hsa_up;
_Thread_local bool is_completion_thread;

// By id.
static struct object {
    bool is_loaded;
    int gpu;
    rocprofiler_callback_tracing_code_object_load_data_t data;
} objects[MOST_OBJECTS];
static uint64_t last_object;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct dispatch queue[QUEUE_SIZE];
static uint64_t queued, completed;
static _Atomic uint64_t last_dispatch;
static _Atomic bool is_hung;
static _Atomic uint64_t queue_id = 7;
// That of a traced kernel which waits for later kernels.
static uint64_t hung_queue_id;
static pid_t owner;

char *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    REQUIRE(file && fseek(file, 0, SEEK_END) == 0);
    long length = ftell(file);
    REQUIRE(length > 0 && fseek(file, 0, SEEK_SET) == 0);
    char *bytes = malloc(*size = length);
    REQUIRE(bytes && fread(bytes, 1, *size, file) == *size);
    fclose(file);
    return bytes;
}

pc_t locate(int gpu, uint64_t address) {
    for (uint64_t id = 1; id < MOST_OBJECTS; id++) {
        uint64_t offset = address - objects[id].data.load_base;
        if (objects[id].is_loaded && objects[id].gpu == gpu && offset < CODE_SIZE)
            return (pc_t){id, offset};
    }
    return (pc_t){0, address};
}

static void report_code(uint32_t operation, uint32_t phase, void *payload) {
    report(ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT, operation, phase, NULL, payload);
}

static void report_kernels(uint64_t id, uint32_t phase) {
    uint64_t base = objects[id].data.load_base;
    for (int kernel = 0; kernel < KERNELS; kernel++) {
        rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t symbol = {
            .size = sizeof symbol,
            .kernel_id = id * KERNELS + kernel,
            .code_object_id = id,
            .kernel_name = NAMES[kernel],
            .kernel_object = base + DESCRIPTORS[kernel],
            .kernarg_segment_size = 28,
            .kernarg_segment_alignment = 16,
            .group_segment_size = 4000,
            .sgpr_count = 16,
            .arch_vgpr_count = 28,
            .accum_vgpr_count = 4,
            .kernel_code_entry_byte_offset = (int64_t)(ENTRIES[kernel] - DESCRIPTORS[kernel]),
            .kernel_address = {base + ENTRIES[kernel]},
        };
        report_code(ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER, phase, &symbol);
        // A tool must pass over operations that it does not know.
        report_code(ROCPROFILER_CODE_OBJECT_HOST_KERNEL_SYMBOL_REGISTER, phase, NULL);
    }
}

// It takes the lowest free address, and so reuses that of an object that was unloaded.
static uint64_t load(int gpu, const char *path, const char *uri) {
    uint64_t id = ++last_object, base = FIRST_BASE;
    REQUIRE(id < MOST_OBJECTS);
    while (locate(gpu, base).code_object_id)
        base += CODE_SIZE;
    rocprofiler_callback_tracing_code_object_load_data_t data = {
        .size = sizeof data,
        .code_object_id = id,
        .agent_id = gpus[gpu].id,
        .uri = uri,
        .load_base = base,
        .load_size = CODE_SIZE,
        .load_delta = (int64_t)base,
        .storage_type = ROCPROFILER_CODE_OBJECT_STORAGE_TYPE_FILE,
        .storage_file = -1,
    };
    size_t size = 0;
    char *bytes = uri ? NULL : read_file(path, &size);
    if (bytes) {
        // HIP's objects are in memory, under the name of a file that need not exist.
        data.uri = "file:///gone#offset=4096&size=100";
        data.storage_type = ROCPROFILER_CODE_OBJECT_STORAGE_TYPE_MEMORY;
        data.memory_base = (uintptr_t)bytes;
        data.memory_size = size;
    }
    objects[id] = (struct object){true, gpu, data};
    report_code(ROCPROFILER_CODE_OBJECT_LOAD, ROCPROFILER_CALLBACK_PHASE_LOAD, &data);
    if (bytes) explicit_bzero(bytes, size);
    free(bytes);
    report_kernels(id, ROCPROFILER_CALLBACK_PHASE_LOAD);
    return id;
}

static void unload(uint64_t id) {
    await_kernels();
    report_kernels(id, ROCPROFILER_CALLBACK_PHASE_UNLOAD);
    report_code(ROCPROFILER_CODE_OBJECT_LOAD, ROCPROFILER_CALLBACK_PHASE_UNLOAD, &objects[id].data);
    objects[id].is_loaded = false;
}

static void report_dispatch(const struct dispatch *dispatch, uint32_t operation, uint32_t phase) {
    rocprofiler_callback_tracing_kernel_dispatch_data_t data = {
        sizeof data, dispatch->data.start_timestamp, dispatch->data.end_timestamp,
        dispatch->data.dispatch_info};
    report(ROCPROFILER_CALLBACK_TRACING_KERNEL_DISPATCH, operation, phase, dispatch, &data);
}

static void launch(uint64_t object, enum kernel kernel) {
    REQUIRE(objects[object].is_loaded);
    uint64_t id = ++last_dispatch;
    struct dispatch dispatch = {
        .gpu = objects[object].gpu,
        .thread = syscall(SYS_gettid),
        .code_base = objects[object].data.load_base,
        .data = {.size = sizeof dispatch.data, .correlation_id.internal = 100 + id},
    };
    dispatch.data.dispatch_info = (rocprofiler_kernel_dispatch_info_t){
        .size = offsetof(rocprofiler_kernel_dispatch_info_t, padding),
        .agent_id = gpus[dispatch.gpu].id,
        .queue_id = {queue_id},
        .kernel_id = object * KERNELS + kernel,
        .dispatch_id = id,
        .private_segment_size = 32,
        .group_segment_size = 4000,
        .workgroup_size = {256, 1, 1},
        .grid_size = {4096, 2, 1},
    };
    report_dispatch(&dispatch, ROCPROFILER_KERNEL_DISPATCH_ENQUEUE,
                    ROCPROFILER_CALLBACK_PHASE_ENTER);
    offer_trace(&dispatch);
    offer_counting(&dispatch);
    report_dispatch(&dispatch, ROCPROFILER_KERNEL_DISPATCH_ENQUEUE,
                    ROCPROFILER_CALLBACK_PHASE_EXIT);
    // The SDK runs one traced kernel at a time, so this one would never start.
    if (dispatch.is_traced && is_hung) {
        REQUIRE(!hung_queue_id || hung_queue_id == queue_id);
        hung_queue_id = queue_id;
    }
    // The child of a fork has no thread that would complete it.
    if (is_hung || getpid() != owner) return;

    pthread_mutex_lock(&lock);
    while (queued - completed == QUEUE_SIZE)
        pthread_cond_wait(&changed, &lock);
    queue[queued++ % QUEUE_SIZE] = dispatch;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

static void *complete_dispatches(void *nothing) {
    is_completion_thread = true;
    for (;;) {
        pthread_mutex_lock(&lock);
        while (completed == queued)
            pthread_cond_wait(&changed, &lock);
        struct dispatch dispatch = queue[completed % QUEUE_SIZE];
        pthread_mutex_unlock(&lock);

        dispatch.data.start_timestamp = dispatch.data.dispatch_info.dispatch_id * 1000000;
        dispatch.data.end_timestamp = dispatch.data.start_timestamp + 25000;
        take_samples(&dispatch);
        report_dispatch(&dispatch, ROCPROFILER_KERNEL_DISPATCH_COMPLETE,
                        ROCPROFILER_CALLBACK_PHASE_NONE);
        complete_trace(&dispatch);
        complete_counting(&dispatch);

        pthread_mutex_lock(&lock);
        completed++;
        pthread_cond_broadcast(&changed);
        pthread_mutex_unlock(&lock);
    }
    return nothing;
}

void await_kernels(void) {
    if (getpid() != owner) return;
    pthread_mutex_lock(&lock);
    while (completed != queued)
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
}

static void start(void) {
    build_trace_packets();
    owner = getpid();
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, complete_dispatches, NULL) == 0);
    is_hsa_up = true;
}

static void hang_gpu(void) { is_hung = true; }

static void use_queue(uint64_t id) { queue_id = id; }

static void fill_trace_buffers(void) { fills_buffers = true; }

static void drop_samples(uint64_t count) { dropped_samples += count; }

static const struct runtime runtime = {
    start,        load,          unload,
    launch,       await_kernels, await_device_traces,
    hang_gpu,     use_queue,     fill_trace_buffers,
    drop_samples,
};

// HIP registers as it is loaded, and ROCr when the program first uses a GPU.
int rocprofiler_set_api_table(const char *name, uint64_t version, uint64_t instance, void **tables,
                              uint64_t count) {
    load_tools();
    REQUIRE(version == 0 && instance == 0 && count == 1);
    if (strcmp(name, "hsa") == 0) *tables = (void *)&runtime;
    return 0;
}
