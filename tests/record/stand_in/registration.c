// Loading the tool, and the agents and contexts that it is offered.
#include "stand_in.h"

#include <dlfcn.h>
#include <limits.h>
#include <unistd.h>

// Handles are not indices, as in the real SDK.
enum { FIRST_AGENT = 4710, FIRST_CONTEXT = 900, MOST_TOOLS = 4 };

static const struct release releases[] = {
    {"6.4", 600, SHAPE_UNKNOWN, false},      {"7.0", 10000, SHAPE_A, false},
    {"7.1", 10100, SHAPE_A, false},          {"7.2", 10100, SHAPE_A, true},
    {"7.14", 10302, SHAPE_B, false},         {"10.0", 10305, SHAPE_C, false},
    {"future", 20000, SHAPE_UNKNOWN, false},
};

const struct release *release;
bool is_configuring;
rocprofiler_agent_v0_t gpus[MOST_GPUS];
struct context contexts[MOST_CONTEXTS];
static char gpu_names[MOST_GPUS][16];
static int gpu_count, context_count, tool_count;
static rocprofiler_tool_configure_result_t *tools[MOST_TOOLS];

void broken(const char *rule, const char *function) {
    fprintf(stderr, "stand-in: %s requires %s\n", function, rule);
    _exit(99);
}

bool is_7_14_or_later(void) { return release->version >= 10300; }

bool is_failing(const char *function) {
    // The functions of 6.4 have the same names, and other arguments.
    REQUIRE(release->version >= 10000);
    const char *failing = getenv("STAND_IN_FAILS");
    return failing && strcmp(function + strlen("rocprofiler_"), failing) == 0;
}

const char *rocprofiler_get_status_string(status_t status) {
    return status == EXCEEDS_HW_LIMIT ? "over the limit" : "the stand-in refuses";
}

static void find_gpus(const char *names) {
    for (int used; gpu_count < MOST_GPUS; names += used, gpu_count++) {
        char *name = gpu_names[gpu_count];
        if (sscanf(names, "%15s%n", name, &used) != 1) break;
        bool is_hidden = name[0] == '-';
        name += is_hidden;
        uint32_t number = strtoul(name + strlen("gfx"), NULL, 10);
        gpus[gpu_count] = (rocprofiler_agent_v0_t){
            .size = sizeof gpus[0],
            .id = {FIRST_AGENT + 1 + gpu_count},
            .type = ROCPROFILER_AGENT_TYPE_GPU,
            .simd_count = 64,
            .max_waves_per_simd = 8,
            .wave_front_size = number < 1000 ? 64 : 32,
            .num_xcc = 1,
            .cu_count = 16,
            .num_shader_banks = ENGINES,
            .gfx_target_version = number / 100 * 10000 + number / 10 % 10 * 100 + number % 10,
            .drm_render_minor = 128 + gpu_count,
            .max_engine_clk_fcompute = 2100,
            .name = name,
            .product_name = "Stand-in",
            .node_id = 1 + gpu_count,
            .logical_node_id = 1 + gpu_count,
            .logical_node_type_id = gpu_count,
            .runtime_visibility = is_hidden ? 0 : 3,
        };
    }
}

int find_gpu(handle_t agent) {
    uint64_t index = agent.handle - FIRST_AGENT - 1;
    if (index >= (uint64_t)gpu_count) return -1;
    REQUIRE(gpus[index].runtime_visibility != 0);
    return (int)index;
}

status_t rocprofiler_query_available_agents(uint32_t version,
                                            status_t list(uint32_t, const void **, size_t, void *),
                                            size_t size, void *user) {
    static const rocprofiler_agent_v0_t cpu = {.size = sizeof cpu,
                                               .id = {FIRST_AGENT},
                                               .type = ROCPROFILER_AGENT_TYPE_CPU,
                                               .runtime_visibility = 3};
    CALL();
    REFUSE_IF(version != ROCPROFILER_AGENT_INFO_VERSION_0, INVALID_ARGUMENT);
    REFUSE_IF(size > sizeof cpu, INCOMPATIBLE_ABI);
    const void *agents[1 + MOST_GPUS] = {&cpu};
    for (int gpu = 0; gpu < gpu_count; gpu++)
        agents[1 + gpu] = &gpus[gpu];
    return list(version, agents, 1 + gpu_count, user);
}

struct context *find_context(handle_t id) {
    uint64_t index = id.handle - FIRST_CONTEXT;
    return index < (uint64_t)context_count ? &contexts[index] : NULL;
}

status_t rocprofiler_create_context(handle_t *id) {
    CONFIGURING_CALL();
    REFUSE_IF(id->handle != 0, CONTEXT_ID_NOT_ZERO);
    REQUIRE(context_count < MOST_CONTEXTS);
    id->handle = FIRST_CONTEXT + context_count++;
    return OK;
}

status_t rocprofiler_context_is_valid(handle_t id, int *is_valid) {
    CALL();
    *is_valid = find_context(id) != NULL;
    return *is_valid ? OK : CONTEXT_NOT_FOUND;
}

status_t rocprofiler_start_context(handle_t id) {
    CALL();
    struct context *context = find_context(id);
    REFUSE_IF(!context, CONTEXT_NOT_FOUND);
    for (struct context *other = contexts; other < contexts + context_count; other++) {
        REFUSE_IF(context->counts && other->counts && other->is_started, CONTEXT_CONFLICT);
        REQUIRE(!(context->counts && other->samples));
    }
    switch_device_traces(context, true);
    context->is_started = true;
    return OK;
}

status_t rocprofiler_stop_context(handle_t id) {
    CALL();
    struct context *context = find_context(id);
    REFUSE_IF(!context || !context->is_started, CONTEXT_NOT_FOUND);
    context->is_started = false;
    switch_device_traces(context, false);
    return OK;
}

status_t rocprofiler_configure_callback_tracing_service(handle_t id, uint32_t kind,
                                                        const int32_t *operations, size_t count,
                                                        tracing_callback_t *callback, void *user) {
    CONFIGURING_CALL();
    struct context *context = find_context(id);
    REFUSE_IF(!context, CONTEXT_NOT_FOUND);
    REFUSE_IF(kind >= LENGTH(context->tracing) || operations || count || user, NOT_IMPLEMENTED);
    REFUSE_IF(context->tracing[kind], SERVICE_ALREADY_CONFIGURED);
    context->tracing[kind] = callback;
    return OK;
}

void report(uint32_t kind, uint32_t operation, uint32_t phase, const struct dispatch *dispatch,
            void *payload) {
    for (int index = 0; index < context_count; index++) {
        rocprofiler_callback_tracing_record_t record = {
            .context_id = {FIRST_CONTEXT + index},
            .thread_id = dispatch ? dispatch->thread : 0,
            .correlation_id.internal = dispatch ? dispatch->data.correlation_id.internal : 0,
            .kind = kind,
            .operation = operation,
            .phase = phase,
            .payload = payload,
        };
        if (contexts[index].is_started && contexts[index].tracing[kind])
            contexts[index].tracing[kind](record, &(user_data_t){0}, NULL);
    }
}

// It runs in the child of a fork too. A device trace that is still running is lost.
static void finalize(void) {
    await_kernels();
    for (int index = 0; index < context_count; index++)
        contexts[index].is_started = false;
    for (int tool = 0; tool < tool_count; tool++)
        tools[tool]->finalize(tools[tool]->tool_data);
}

static void load_tool(const char *path) {
    void *library = dlopen(path, RTLD_LOCAL | RTLD_LAZY);
    REQUIRE(path[0] == '/' && library && tool_count < MOST_TOOLS);
    rocprofiler_tool_configure_result_t *(*configure)(uint32_t, const char *, uint32_t, void *) =
        dlsym(library, "rocprofiler_configure");
    REQUIRE(configure);
    rocprofiler_client_id_t id = {.size = sizeof id};
    rocprofiler_tool_configure_result_t *tool = configure(release->version, "1", tool_count, &id);
    // The client id of 6.4 has another layout.
    REQUIRE(release->version >= 10000 || (!tool && !id.name));
    if (!tool) return;
    REQUIRE(tool->size == sizeof *tool && id.size == sizeof id && id.name);
    tools[tool_count++] = tool;
}

// The builds of ROCm from pip end the process if the variable names another library.
static void name_this_library(void) {
    const char *variable = "ROCPROFILER_REGISTER_LIBRARY", *named = getenv(variable);
    const char *is_wanted = getenv("ROCPROFILER_SET_ROCPROFILER_REGISTER_LIBRARY");
    if (is_wanted && strcmp(is_wanted, "0") == 0) return;
    Dl_info own;
    char real[PATH_MAX], other[PATH_MAX];
    REQUIRE(dladdr(load_tools, &own) && realpath(own.dli_fname, real));
    REQUIRE(!named || (realpath(named, other) && strcmp(real, other) == 0));
    setenv(variable, real, false);
}

void load_tools(void) {
    if (release) return;
    const char *name = getenv("STAND_IN_ROCM"), *names = getenv("STAND_IN_GPUS");
    for (size_t index = 0; index < LENGTH(releases); index++)
        if (name && strcmp(releases[index].name, name) == 0) release = &releases[index];
    REQUIRE(release && names);
    if (is_7_14_or_later()) name_this_library();
    find_gpus(names);
    setvbuf(stdout, NULL, _IOLBF, 0);
    atexit(finalize);

    const char *list = getenv("ROCP_TOOL_LIBRARIES");
    // Like the real one, it overlooks what follows the last colon.
    for (const char *end; list && (end = strchr(list, ':')); list = end + 1) {
        char path[4096];
        snprintf(path, sizeof path, "%.*s", (int)(end - list), list);
        load_tool(path);
    }
    is_configuring = true;
    for (int tool = 0; tool < tool_count; tool++)
        REQUIRE(tools[tool]->initialize(NULL, tools[tool]->tool_data) == 0);
    is_configuring = false;
}

__attribute__((constructor)) static void load_tools_if_preloaded(void) {
    if (getenv("ROCPROFILER_LIBRARY_CTOR")) load_tools();
}
