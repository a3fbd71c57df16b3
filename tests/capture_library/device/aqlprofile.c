// Stands in for libhsa-amd-aqlprofile64.so, and holds its caller to the real one's rules.
//
// It knows one counter block, SQ, and writes gfx9's registers whatever the GPU is called. The
// parameters of the last trace profile go to the test's file `parameters`.
#include "device.h"

#include <hsa/hsa_ext_amd.h>
#include <hsa/hsa_ven_amd_aqlprofile.h>
#include <limits.h>
#include <string.h>

#define AQL(name) hsa_ven_amd_aqlprofile_##name
#define PARAMETER(name) HSA_VEN_AMD_AQLPROFILE_PARAMETER_NAME_##name

typedef AQL(profile_t) profile_t;
typedef hsa_ext_amd_aql_pm4_packet_t packet_t;

struct commands {
    uint32_t count, words[511];
};

// What the command buffer holds.
struct layout {
    struct commands start, stop, read;
    uint32_t engine_mask, share, reserved, write_pointers[ENGINES];
};

static const char *last_error = "";

static hsa_status_t fail(const char *why) {
    last_error = why;
    return HSA_STATUS_ERROR;
}

static void emit(struct commands *to, uint32_t opcode, uint32_t count, const uint32_t *body) {
    to->words[to->count++] = 3u << 30 | (count - 1) << 16 | opcode << 8;
    memcpy(to->words + to->count, body, count * sizeof *body);
    to->count += count;
}

static void set(struct commands *to, uint32_t number, uint32_t value) {
    emit(to, SET_UCONFIG_REG, 2, (uint32_t[]){number - UCONFIG_BASE, value});
}

static void store(struct commands *to, uint32_t number, void *place, bool is_wide) {
    uint64_t address = (uint64_t)place;
    emit(to, COPY_DATA, 5, (uint32_t[]){5 << 8 | is_wide << 16, number, 0, address, address >> 32});
}

static hsa_status_t fill(packet_t *packet, const struct commands *commands) {
    uint64_t address = (uint64_t)commands->words;
    uint32_t words[] = {1 << 16,         3u << 30 | 2 << 16 | INDIRECT_BUFFER << 8,
                        address,         address >> 32,
                        commands->count, 10};
    // The header and the signal are left to the caller.
    memcpy(packet->pm4_command, (uint16_t *)words + 1, sizeof words - sizeof packet->header);
    return HSA_STATUS_SUCCESS;
}

// Asks the real ROCr about a buffer. Returns its pool's flags, or 0 for the GPU's own memory.
static uint32_t host_pool_flags(const profile_t *profile, AQL(descriptor_t) buffer) {
    hsa_amd_pointer_info_t info = {.size = sizeof info};
    hsa_agent_t *agents = NULL;
    uint32_t count = 0;
    REQUIRE(hsa_amd_pointer_info(buffer.ptr, &info, malloc, &count, &agents) == HSA_STATUS_SUCCESS);
    REQUIRE(info.type == HSA_EXT_POINTER_TYPE_HSA && info.sizeInBytes >= buffer.size);
    REQUIRE((uint64_t)buffer.ptr % PAGE == 0);
    bool gpu_can_reach = false;
    for (uint32_t i = 0; i < count; i++)
        gpu_can_reach |= agents[i].handle == profile->agent.handle;
    free(agents);
    REQUIRE(gpu_can_reach);
    return info.agentOwner.handle == profile->agent.handle ? 0 : info.global_flags;
}

static void write_counter_commands(const profile_t *profile, struct layout *layout) {
    uint64_t *counts = profile->output_buffer.ptr;
    REQUIRE(host_pool_flags(profile, profile->output_buffer) &
            HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT);
    set(&layout->start, GRBM_GFX_INDEX, ALL_ENGINES);
    set(&layout->start, PERFMON_CNTL, PERFMON_RESET);
    for (uint32_t i = 0; i < profile->event_count; i++) {
        set(&layout->start, SQ_COUNTER_SELECT + i, profile->events[i].counter_id);
        for (uint32_t engine = 0; engine < ENGINES; engine++) {
            REQUIRE(*counts == 0);
            set(&layout->read, GRBM_GFX_INDEX, engine << 16);
            store(&layout->read, SQ_COUNTER_VALUE + 2 * i, counts++, true);
        }
    }
    set(&layout->start, PERFMON_CNTL, PERFMON_START);
    set(&layout->stop, PERFMON_CNTL, PERFMON_STOP);
}

static uint32_t required_parameter(const profile_t *profile, AQL(parameter_name_t) name) {
    uint32_t i = 0;
    while (i < profile->parameter_count && profile->parameters[i].parameter_name != name)
        i++;
    REQUIRE(i < profile->parameter_count);
    return profile->parameters[i].value;
}

static void log_parameters(const profile_t *profile) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/parameters", getenv("SIMULATED_DEVICE"));
    FILE *log = fopen(path, "w");
    REQUIRE(log);
    fputs(host_pool_flags(profile, profile->output_buffer) ? "host" : "device", log);
    for (uint32_t i = 0; i < profile->parameter_count; i++)
        fprintf(log, " %u=%u", profile->parameters[i].parameter_name, profile->parameters[i].value);
    fclose(log);
}

static char *area_of(const profile_t *profile, uint32_t engine) {
    const struct layout *layout = profile->command_buffer.ptr;
    char *area = profile->output_buffer.ptr;
    for (uint32_t before = 0; before < engine; before++)
        area += layout->engine_mask >> before & 1 ? layout->share : layout->reserved;
    return area;
}

static void write_trace_commands(const profile_t *profile, struct layout *layout) {
    log_parameters(profile);
    REQUIRE(profile->event_count == 0);
    REQUIRE(required_parameter(profile, PARAMETER(COMPUTE_UNIT_TARGET)) <= 15);
    REQUIRE(required_parameter(profile, PARAMETER(SIMD_SELECTION)) <= 15);
    layout->engine_mask = required_parameter(profile, PARAMETER(SE_MASK)) & ((1 << ENGINES) - 1);
    uint32_t engines = __builtin_popcount(layout->engine_mask);
    REQUIRE(engines > 0 && profile->output_buffer.size > 64 * PAGE);
    // Newer versions set a page aside for an untraced engine only on gfx10 and gfx11.
    layout->reserved = getenv("STAND_IN_RESERVES_NOTHING") ? 0 : PAGE;
    uint32_t shared = profile->output_buffer.size - (64 - engines) * layout->reserved;
    layout->share = shared / engines / PAGE * PAGE;
    REQUIRE(layout->share >= 1 << 17);

    for (uint32_t engine = 0; engine < ENGINES; engine++) {
        if (!(layout->engine_mask >> engine & 1)) continue;
        uint64_t page = (uint64_t)area_of(profile, engine) / PAGE;
        set(&layout->start, GRBM_GFX_INDEX, engine << 16);
        set(&layout->start, TRACE_BASE, page);
        set(&layout->start, TRACE_BASE2, page >> 32);
        set(&layout->start, TRACE_SIZE, layout->share / PAGE);
        set(&layout->start, TRACE_MODE, TRACE_ON);
        set(&layout->stop, GRBM_GFX_INDEX, engine << 16);
        set(&layout->stop, TRACE_MODE, 0);
        store(&layout->stop, TRACE_WPTR, &layout->write_pointers[engine], false);
    }
}

static bool is_trace(const profile_t *profile) {
    return profile->type == HSA_VEN_AMD_AQLPROFILE_EVENT_TYPE_TRACE;
}

hsa_status_t AQL(start)(profile_t *profile, packet_t *packet) {
    for (uint32_t i = 0; i < profile->parameter_count; i++)
        REQUIRE(profile->parameters[i].parameter_name != PARAMETER(K_CONCURRENT));
    if (profile->event_count > SQ_COUNTERS) return fail("out of block counter registers");
    uint32_t counter_bytes = profile->event_count * ENGINES * sizeof(uint64_t);
    struct layout *layout = profile->command_buffer.ptr;
    if (!layout) {
        profile->command_buffer.size = sizeof *layout;
        if (!is_trace(profile)) profile->output_buffer.size = counter_bytes;
        return HSA_STATUS_SUCCESS;
    }
    REQUIRE(profile->command_buffer.size >= sizeof *layout);
    REQUIRE(profile->output_buffer.size >= counter_bytes);
    REQUIRE(host_pool_flags(profile, profile->command_buffer) &
            HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED);
    memset(layout, 0, sizeof *layout);
    (is_trace(profile) ? write_trace_commands : write_counter_commands)(profile, layout);
    return fill(packet, &layout->start);
}

hsa_status_t AQL(stop)(const profile_t *profile, packet_t *packet) {
    return fill(packet, &((struct layout *)profile->command_buffer.ptr)->stop);
}

hsa_status_t AQL(read)(const profile_t *profile, packet_t *packet) {
    REQUIRE(!is_trace(profile));
    const char *is_enabled = getenv("AQLPROFILE_READ_API");
    if (is_enabled && atoi(is_enabled) == 0) return fail("");
    return fill(packet, &((struct layout *)profile->command_buffer.ptr)->read);
}

hsa_status_t AQL(iterate_data)(const profile_t *profile, AQL(data_callback_t) visit, void *data) {
    const struct layout *layout = profile->command_buffer.ptr;
    const uint64_t *counts = profile->output_buffer.ptr;
    for (uint32_t i = 0; i < profile->event_count * ENGINES; i++) {
        AQL(info_data_t)
        info = {i % ENGINES, .pmc_data = {profile->events[i / ENGINES], counts[i]}};
        visit(HSA_VEN_AMD_AQLPROFILE_INFO_PMC_DATA, &info, data);
    }
    for (uint32_t engine = 0; engine < ENGINES; engine++) {
        uint32_t size = layout->write_pointers[engine] * TRACE_BLOCK;
        if (test_says("overrun")) size = profile->output_buffer.size + 1;
        AQL(info_data_t) info = {engine, .trace_data = {area_of(profile, engine), size}};
        if (layout->engine_mask >> engine & 1)
            visit(HSA_VEN_AMD_AQLPROFILE_INFO_TRACE_DATA, &info, data);
    }
    return HSA_STATUS_SUCCESS;
}

hsa_status_t AQL(validate_event)(hsa_agent_t, const AQL(event_t) * event, bool *is_valid) {
    *is_valid = event->block_name == HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_SQ && !event->block_index;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t AQL(error_string)(const char **text) {
    *text = last_error;
    return HSA_STATUS_SUCCESS;
}

uint32_t AQL(version_major)(void) { return HSA_AQLPROFILE_VERSION_MAJOR; }
uint32_t AQL(version_minor)(void) { return HSA_AQLPROFILE_VERSION_MINOR; }
hsa_status_t AQL(legacy_get_pm4)(const packet_t *, void *) { return HSA_STATUS_ERROR; }
hsa_status_t AQL(get_info)(const profile_t *, AQL(info_type_t), void *) { return HSA_STATUS_ERROR; }
