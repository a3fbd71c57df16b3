/* Prints the waves of traces through a handle, a thread for each trace.
 *
 *   client LISTING [ID ADDRESS SIZE FILE]... -- [TRACE OUTPUT]...
 *
 * Without code objects, an ISA callback answers from the listing. A line of the listing has a code
 * object's id, its load address, an ELF address, a size and a text, with tabs between them.
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../crates/decoder-library/include/sqtt_decoder.h"

#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition))

typedef struct {
    uint64_t code_object, load_address, address, size;
    char text[256];
} Row;

static Row rows[1 << 12];
static size_t row_count;
static sqtt_handle handle;

static _Noreturn void fail(const char *condition) {
    fprintf(stderr, "not so: %s\n", condition);
    exit(1);
}

static void *read_file(const char *path, uint64_t *size) {
    FILE *file = fopen(path, "rb");
    REQUIRE(file && fseek(file, 0, SEEK_END) == 0);
    long length = ftell(file);
    REQUIRE(length > 0 && fseek(file, 0, SEEK_SET) == 0);
    void *bytes = malloc(length);
    REQUIRE(bytes && fread(bytes, length, 1, file) == 1);
    fclose(file);
    *size = length;
    return bytes;
}

static void read_listing(const char *path) {
    FILE *file = fopen(path, "r");
    REQUIRE(file);
    for (Row row;
         fscanf(file, "%" SCNu64 "%" SCNu64 "%" SCNu64 "%" SCNu64 " %255[^\n]", &row.code_object,
                &row.load_address, &row.address, &row.size, row.text) == 5;) {
        REQUIRE(row_count < sizeof rows / sizeof *rows);
        rows[row_count++] = row;
    }
    fclose(file);
}

static sqtt_status give_text(char *text, uint64_t *size, uint64_t *length, sqtt_pc pc, void *user) {
    REQUIRE(user == rows);
    for (const Row *row = rows; row < rows + row_count; row++) {
        if (pc.code_object == 0 ? pc.address != row->load_address + row->address
                                : pc.code_object != row->code_object || pc.address != row->address)
            continue;
        uint64_t room = *length;
        *length = strlen(row->text);
        if (room < *length) return SQTT_OUT_OF_RESOURCES;
        memcpy(text, row->text, *length);
        *size = row->size;
        return SQTT_SUCCESS;
    }
    return SQTT_INVALID_ARGUMENT;
}

/* A line for each wave: four numbers, and then six for each instruction. */
static sqtt_status print_waves(sqtt_record_type type, void *records, uint64_t count, void *out) {
    REQUIRE(type == SQTT_RECORD_WAVE);
    for (const sqtt_wave *wave = records; count--; wave++) {
        fprintf(out, "%d %d %" PRId64 " %" PRId64, wave->simd, wave->slot, wave->begin, wave->end);
        for (uint64_t index = 0; index < wave->instruction_count; index++) {
            sqtt_instruction i = wave->instructions[index];
            fprintf(out, " %" PRId64 " %d %d %d %" PRIu64 " %" PRIu64, i.time, i.category, i.stall,
                    i.duration, i.pc.code_object, i.pc.address);
        }
        fputc('\n', out);
    }
    return SQTT_SUCCESS;
}

static void *decode(void *arguments) {
    char **paths = arguments;
    uint64_t size;
    void *trace = read_file(paths[0], &size);
    FILE *out = fopen(paths[1], "w");
    REQUIRE(out);
    REQUIRE(rocprof_trace_decoder_parse(handle, trace, size, print_waves, out) == SQTT_SUCCESS);
    fclose(out);
    free(trace);
    return NULL;
}

int main(int count, char **arguments) {
    sqtt_version version;
    REQUIRE(rocprof_trace_decoder_get_version(&version) == SQTT_SUCCESS && version.minor == 2);
    REQUIRE(rocprof_trace_decoder_create_handle(&handle) == SQTT_SUCCESS);
    sqtt_record_request waves = {sizeof waves, SQTT_RECORD_WAVE, 0};
    sqtt_record_filter filter = {sizeof filter, &waves, 1};
    REQUIRE(rocprof_trace_decoder_set_record_filter(handle, &filter) == SQTT_SUCCESS);

    char **next = arguments + 2, **end = arguments + count;
    if (strcmp(*next, "--") == 0) {
        read_listing(arguments[1]);
        REQUIRE(rocprof_trace_decoder_set_isa_callback(handle, give_text, rows) == SQTT_SUCCESS);
    }
    for (; strcmp(*next, "--") != 0; next += 4) {
        uint64_t id = strtoull(next[0], NULL, 10), address = strtoull(next[1], NULL, 10);
        uint64_t size = strtoull(next[2], NULL, 10), elf_size;
        void *elf = read_file(next[3], &elf_size);
        REQUIRE(rocprof_trace_decoder_codeobj_load(handle, id, address, size, elf, elf_size) ==
                SQTT_SUCCESS);
        free(elf);
    }

    pthread_t threads[64];
    size_t started = 0;
    for (next++; next < end; next += 2) {
        REQUIRE(started < sizeof threads / sizeof *threads);
        REQUIRE(pthread_create(&threads[started++], NULL, decode, next) == 0);
    }
    while (started > 0)
        pthread_join(threads[--started], NULL);
    return rocprof_trace_decoder_destroy_handle(handle);
}
