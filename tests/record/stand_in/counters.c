// Counters for each dispatch. Every engine counts, and a counter's sum is 10 times its place in the
// list, from 1, times the dispatch's id.
#include "stand_in.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <unistd.h>

typedef rocprofiler_dispatch_counting_service_data_t data_t;
typedef void decision_t(data_t, handle_t *config, user_data_t *slot, void *user);
typedef void results_t(data_t, rocprofiler_counter_record_t *, size_t, user_data_t, void *user);

enum { FIRST_COUNTER = 500, PER_PASS = 3, INSTANCE_SHIFT = 48, AGENT_SHIFT = 32 };

static const char *const names[] = {
    "SQ_WAVES",
    "SQ_INSTS_VALU",
    "GRBM_COUNT",
    "TCC_HIT",
    "SQ_WAVES_sum",
    "SQ_BUSY_CU_CYCLES",
    "SQ_VALU_MFMA_BUSY_CYCLES",
    "SQ_ACTIVE_INST_VALU",
    "SQ_ACTIVE_INST_LDS",
    "SQ_ACTIVE_INST_VMEM",
    "SQ_ACTIVE_INST_FLAT",
    "SQ_ACTIVE_INST_SCA",
    "SQ_ACTIVE_INST_MISC",
};

// By GPU. A config's handle is the GPU's.
static struct config {
    size_t count;
    handle_t counters[PER_PASS];
} configs[MOST_GPUS];

static struct {
    const struct context *context;
    decision_t *decide;
    results_t *receive;
    void *decide_user, *receive_user;
} service;

// Returns whether they define any counter. Without its file, the real SDK aborts.
bool load_definitions(void) {
    Dl_info own;
    char library[PATH_MAX], path[2 * PATH_MAX], text[256] = "";
    const char *name = is_7_14_or_later() ? "config.yaml" : "counter_defs.yaml";
    const char *folder = getenv("ROCPROFILER_METRICS_PATH");
    REQUIRE(dladdr(load_definitions, &own));
    snprintf(library, sizeof library, "%s", own.dli_fname);
    if (folder) snprintf(path, sizeof path, "%s/%s", folder, name);
    if (!folder || (is_7_14_or_later() && access(path, F_OK) != 0))
        snprintf(path, sizeof path, "%s/share/rocprofiler-sdk/%s", dirname(dirname(library)), name);
    FILE *definitions = fopen(path, "r");
    REQUIRE(definitions && fread(text, 1, sizeof text - 1, definitions) > 0);
    fclose(definitions);
    REQUIRE(strstr(text, "rocprofiler-sdk:\n") && strstr(text, "  counters:"));
    return strstr(text, "- name:") != NULL;
}

// ROCm 7.2 puts the GPU's node into an id.
static handle_t with_agent(uint64_t counter, uint64_t node) {
    return (handle_t){counter | (release->has_agents_in_counter_ids ? node + 1 : 0) << AGENT_SHIFT};
}

static const char *name_of(handle_t counter) {
    uint64_t index = (uint16_t)counter.handle - FIRST_COUNTER;
    return index < LENGTH(names) ? names[index] : NULL;
}

static bool is_derived(const char *name) { return strstr(name, "_sum") != NULL; }

// The real SDK drops any other from a trace without a word.
const char *trace_counter_name(int gpu, handle_t counter) {
    const char *name = name_of(counter);
    REQUIRE(gpus[gpu].gfx_target_version < 100000);
    REQUIRE(name && strncmp(name, "SQ_", 3) == 0 && !is_derived(name));
    return name;
}

status_t rocprofiler_iterate_agent_supported_counters(
    handle_t agent, status_t list(handle_t, handle_t *, size_t, void *), void *user) {
    CALL();
    REFUSE_IF(find_gpu(agent) < 0, AGENT_NOT_FOUND);
    REFUSE_IF(!load_definitions(), AGENT_ARCH_NOT_SUPPORTED);
    handle_t ids[LENGTH(names)];
    for (size_t index = 0; index < LENGTH(names); index++)
        ids[index] = with_agent(FIRST_COUNTER + index, gpus[find_gpu(agent)].logical_node_id);
    return list(agent, ids, LENGTH(ids), user);
}

status_t rocprofiler_query_counter_info(handle_t id, uint32_t version,
                                        rocprofiler_counter_info_v0_t *info) {
    CALL();
    const char *name = name_of(id);
    REFUSE_IF(version != ROCPROFILER_COUNTER_INFO_VERSION_0, INCOMPATIBLE_ABI);
    REFUSE_IF(!name, COUNTER_NOT_FOUND);
    *info = (rocprofiler_counter_info_v0_t){id, name,  "Counts\n  something.", "",
                                            "", false, is_derived(name)};
    return OK;
}

status_t rocprofiler_create_counter_config(handle_t agent, const handle_t *counters, size_t count,
                                           handle_t *config) {
    CALL();
    int gpu = find_gpu(agent);
    REFUSE_IF(gpu < 0, AGENT_NOT_FOUND);
    REFUSE_IF(count > PER_PASS, EXCEEDS_HW_LIMIT);
    REQUIRE(config->handle == 0);
    for (size_t index = 0; index < count; index++) {
        REFUSE_IF(!name_of(counters[index]), COUNTER_NOT_FOUND);
        configs[gpu].counters[index] = counters[index];
    }
    configs[gpu].count = count;
    *config = agent;
    return OK;
}

status_t rocprofiler_configure_callback_dispatch_counting_service(handle_t id, decision_t *decide,
                                                                  void *decide_user,
                                                                  results_t *receive,
                                                                  void *receive_user) {
    CONFIGURING_CALL();
    struct context *context = find_context(id);
    REFUSE_IF(!context, CONTEXT_NOT_FOUND);
    REFUSE_IF(context->samples, CONTEXT_CONFLICT);
    context->counts = true;
    service = (__typeof__(service)){context, decide, receive, decide_user, receive_user};
    return OK;
}

status_t rocprofiler_query_record_counter_id(uint64_t instance, handle_t *counter) {
    CALL();
    // It gives node 0 for a record that does not name its GPU.
    *counter = with_agent(instance >> INSTANCE_SHIFT, 0);
    return OK;
}

void offer_counting(struct dispatch *dispatch) {
    if (!service.context || !service.context->is_started) return;
    user_data_t before = dispatch->slot;
    handle_t *config = &dispatch->counter_config;
    service.decide(dispatch->data, config, &dispatch->slot, service.decide_user);
    REQUIRE(!dispatch->is_traced || dispatch->slot.value == before.value);
    REQUIRE(config->handle == 0 || config->handle == gpus[dispatch->gpu].id.handle);
}

void complete_counting(const struct dispatch *dispatch) {
    if (dispatch->counter_config.handle == 0) return;
    const struct config *config = &configs[dispatch->gpu];
    uint64_t id = dispatch->data.dispatch_info.dispatch_id;
    rocprofiler_counter_record_t records[ENGINES * PER_PASS];
    size_t count = 0;
    for (uint64_t engine = 0; engine < ENGINES; engine++) {
        for (size_t index = 0; index < config->count; index++) {
            uint64_t counter = (uint16_t)config->counters[index].handle;
            double value = (double)((engine + 1) * (counter - FIRST_COUNTER + 1) * id);
            records[count++] = (rocprofiler_counter_record_t){
                counter << INSTANCE_SHIFT | engine, value, id, {0}, gpus[dispatch->gpu].id};
        }
    }
    service.receive(dispatch->data, records, count, dispatch->slot, service.receive_user);
    explicit_bzero(records, sizeof records);
}
