// The thread trace services. They replay files, and wipe each buffer after its callback.
#include "stand_in.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#define PARAMETER(name) ROCPROFILER_THREAD_TRACE_PARAMETER_##name

typedef uint32_t decision_t(handle_t agent, handle_t queue, correlation_t, uint64_t kernel,
                            uint64_t dispatch, void *user, user_data_t *slot);
typedef void shape_a_t(handle_t, int64_t, void *, size_t, user_data_t);
typedef void shape_b_t(handle_t, int64_t, void *, size_t, uint32_t, user_data_t);
typedef void shape_c_t(rocprofiler_thread_trace_shader_data_t, user_data_t);
typedef void shape_unknown_t(const void *, user_data_t, uint64_t, uint64_t, uint64_t, uint64_t);

enum { LAST_CHUNK = 1, GPU_BUFFER_FULL = 2, PAGE = 4096, MIB = 1 << 20 };

_Atomic bool fills_buffers;
// The real SDK of ROCm 7.0 is linked to this, and `sqtt doctor` looks for the name.
const char packet_library[] = "libhsa-amd-aqlprofile64.so";

// By GPU.
static struct service {
    const struct context *context;
    uint64_t settings[PARAMETER(NO_DETAIL) + 1];
    // There is none in device mode.
    decision_t *decide;
    void *receive;
    user_data_t user;
    uint64_t share;
    _Atomic bool is_running;
} services[MOST_GPUS];

static status_t configure(handle_t id, handle_t agent,
                          const rocprofiler_thread_trace_parameter_t *parameters, size_t count,
                          decision_t *decide, void *receive, user_data_t user) {
    struct context *context = find_context(id);
    int gpu = find_gpu(agent), counters = 0;
    REFUSE_IF(!context, CONTEXT_NOT_FOUND);
    REFUSE_IF(gpu < 0, AGENT_NOT_FOUND);
    REFUSE_IF(decide ? context->traces_devices : context->traces_dispatches, CONTEXT_INVALID);
    REQUIRE(!services[gpu].context);
    load_definitions();

    struct service service = {.settings = {1, 0x1, 128 * MIB, 0xf}};
    uint64_t *settings = service.settings;
    bool is_7_0 = release->version == 10000;
    printf("GPU %d traces each %s:", gpu, decide ? "dispatch" : "window");
    for (const rocprofiler_thread_trace_parameter_t *p = parameters; p < parameters + count; p++) {
        REFUSE_IF(p->type > (is_7_0 ? PARAMETER(SERIALIZE_ALL) : PARAMETER(NO_DETAIL)),
                  INVALID_ARGUMENT);
        settings[p->type] = p->value;
        if (p->type == PARAMETER(PERFCOUNTER)) {
            printf(" %s:%x", trace_counter_name(gpu, (handle_t){p->value}), (int)p->simd_mask);
            counters++;
        } else {
            printf(" %u=%#" PRIx64, p->type, p->value);
        }
    }
    puts("");
    uint64_t size = settings[PARAMETER(BUFFER_SIZE)],
             period = settings[PARAMETER(PERFCOUNTERS_CTRL)];
    REFUSE_IF(settings[PARAMETER(TARGET_CU)] > 15 || settings[PARAMETER(SIMD_SELECT)] > 15 ||
                  (uint32_t)settings[PARAMETER(SHADER_ENGINE_MASK)] == 0 ||
                  (is_7_0 ? size < MIB / 4 || size > INT32_MAX : size < MIB) ||
                  (!decide && settings[PARAMETER(SERIALIZE_ALL)]),
              INVALID_ARGUMENT);
    REQUIRE(counters <= 8 && period <= 32 && (counters == 0 || period > 0));

    *(decide ? &context->traces_dispatches : &context->traces_devices) = true;
    service.context = context;
    service.decide = decide;
    service.receive = receive;
    service.user = user;
    services[gpu] = service;
    return OK;
}

status_t rocprofiler_configure_dispatch_thread_trace_service(
    handle_t context, handle_t agent, const rocprofiler_thread_trace_parameter_t *parameters,
    size_t count, decision_t *decide, void *receive, void *user) {
    CONFIGURING_CALL();
    REFUSE_IF(!decide, INVALID_ARGUMENT);
    return configure(context, agent, parameters, count, decide, receive,
                     (user_data_t){.pointer = user});
}

status_t rocprofiler_configure_device_thread_trace_service(
    handle_t context, handle_t agent, const rocprofiler_thread_trace_parameter_t *parameters,
    size_t count, void *receive, user_data_t user) {
    CONFIGURING_CALL();
    return configure(context, agent, parameters, count, NULL, receive, user);
}

static uint32_t engine_mask(const struct service *service) {
    return service->settings[PARAMETER(SHADER_ENGINE_MASK)] & ((1 << ENGINES) - 1);
}

// The real SDK gets this far only in the program's `hsa_init`.
void build_trace_packets(void) {
    for (int gpu = 0; gpu < MOST_GPUS; gpu++) {
        struct service *service = &services[gpu];
        if (!service->context) continue;
        uint64_t engines = __builtin_popcount(engine_mask(service));
        uint32_t major = gpus[gpu].gfx_target_version / 10000;
        bool reserves_pages = !is_7_14_or_later() || major == 10 || major == 11;
        uint64_t size = service->settings[PARAMETER(BUFFER_SIZE)];
        uint64_t others = reserves_pages ? (64 - engines) * PAGE : 0;
        REQUIRE(engines > 0 && size > others);
        service->share = (size - others) / engines / PAGE * PAGE;
        uint64_t most = major == 11 ? 512 : 16 << 10;
        REQUIRE(service->share >= MIB / 8 && service->share < most * MIB);
    }
}

static void hand_over(void *receive, rocprofiler_thread_trace_shader_data_t data,
                      user_data_t user) {
    switch (release->shape) {
    case SHAPE_A:
        ((shape_a_t *)receive)(data.agent, data.shader_engine_id, data.data, data.data_size, user);
        break;
    case SHAPE_B:
        ((shape_b_t *)receive)(data.agent, data.shader_engine_id, data.data, data.data_size,
                               data.flags, user);
        break;
    case SHAPE_C:
        ((shape_c_t *)receive)(data, user);
        break;
    case SHAPE_UNKNOWN:
        // None of these can be followed as a pointer.
        ((shape_unknown_t *)receive)((void *)8, user, 8, 8, 8, 8);
        break;
    }
}

static void deliver(int gpu, user_data_t user) {
    const struct service *service = &services[gpu];
    const char *pattern = getenv("STAND_IN_TRACES");
    const char *delay = getenv("STAND_IN_COPY_MS"), *fatal = getenv("STAND_IN_FATAL");
    REQUIRE(pattern);
    for (int engine = 0; engine < ENGINES; engine++) {
        if (!(engine_mask(service) >> engine & 1)) continue;
        if (delay) usleep(1000 * strtoul(delay, NULL, 10));
        if (fatal && strtol(fatal, NULL, 10) == engine) raise(SIGKILL);
        char path[4096];
        size_t size;
        snprintf(path, sizeof path, pattern, gpus[gpu].name, engine);
        char *trace = read_file(path, &size);
        // With a single buffer, the newest SDK has only the size to show that it is full.
        bool flags_full = fills_buffers && release->shape == SHAPE_B;
        size_t length = fills_buffers && !flags_full ? service->share - 32 : size;
        char *buffer = calloc(length, 1);
        REQUIRE(buffer && size <= length && length <= service->share);
        rocprofiler_thread_trace_shader_data_t data = {
            .size = sizeof data,
            .data = memcpy(buffer, trace, size),
            .data_size = length,
            .shader_engine_id = engine,
            .chunk_index = engine,
            .agent = gpus[gpu].id,
            .flags = LAST_CHUNK | (flags_full ? GPU_BUFFER_FULL : 0),
        };
        hand_over(service->receive, data, user);
        explicit_bzero(buffer, length);
        free(buffer);
        free(trace);
    }
}

void offer_trace(struct dispatch *dispatch) {
    const struct service *service = &services[dispatch->gpu];
    const rocprofiler_kernel_dispatch_info_t *info = &dispatch->data.dispatch_info;
    if (service->is_running) printf("dispatch %" PRIu64 " is in a window\n", info->dispatch_id);
    if (!service->decide || !service->context->is_started) return;
    uint32_t answer =
        service->decide(info->agent_id, info->queue_id, dispatch->data.correlation_id,
                        info->kernel_id, info->dispatch_id, service->user.pointer, &dispatch->slot);
    REQUIRE(answer == 0 || answer == ROCPROFILER_THREAD_TRACE_CONTROL_START_AND_STOP);
    dispatch->is_traced = answer != 0;
}

void complete_trace(const struct dispatch *dispatch) {
    if (dispatch->is_traced) deliver(dispatch->gpu, dispatch->slot);
}

void switch_device_traces(const struct context *context, bool is_on) {
    for (int gpu = 0; gpu < MOST_GPUS; gpu++) {
        struct service *service = &services[gpu];
        if (service->context != context || service->decide) continue;
        REQUIRE(is_hsa_up && !is_completion_thread && service->is_running != is_on);
        if (!is_on) deliver(gpu, service->user);
        service->is_running = is_on;
    }
}

void await_device_traces(void) {
    for (int gpu = 0; gpu < MOST_GPUS; gpu++)
        while (services[gpu].is_running)
            usleep(1000);
}
