// The program that profiles itself: what it does with HSA on its own.
#include "device.h"

#include <fcntl.h>
#include <hsa/hsa.h>
#include <unistd.h>

#define OK(call) REQUIRE((call) == HSA_STATUS_SUCCESS)

// Loads a code object from memory, or from a file if `size` is 0. The reader does not outlive this.
hsa_executable_t program_load(hsa_agent_t gpu, const char *bytes_or_path, size_t size) {
    hsa_code_object_reader_t reader;
    hsa_executable_t executable;
    int file = size ? -1 : open(bytes_or_path, O_RDONLY);
    OK(size ? hsa_code_object_reader_create_from_memory(bytes_or_path, size, &reader)
            : hsa_code_object_reader_create_from_file(file, &reader));
    OK(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, NULL,
                                 &executable));
    OK(hsa_executable_load_agent_code_object(executable, gpu, reader, NULL, NULL));
    OK(hsa_executable_freeze(executable, NULL));
    OK(hsa_code_object_reader_destroy(reader));
    if (file >= 0) close(file);
    return executable;
}

void program_unload(hsa_executable_t executable) { OK(hsa_executable_destroy(executable)); }

// The GPU address of the descriptor of the fixtures' kernel.
uint64_t program_kernel_object(hsa_agent_t gpu, hsa_executable_t executable) {
    hsa_executable_symbol_t symbol;
    uint64_t address;
    OK(hsa_executable_get_symbol_by_name(executable, "gemm.kd", &gpu, &symbol));
    OK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &address));
    return address;
}

// The smallest queue that there is.
hsa_queue_t *program_create_queue(hsa_agent_t gpu) {
    hsa_queue_t *queue;
    OK(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_SINGLE, NULL, NULL, UINT32_MAX, UINT32_MAX,
                        &queue));
    return queue;
}

void program_dispatch(hsa_queue_t *queue, hsa_signal_t done) {
    uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
    while (index - hsa_queue_load_read_index_scacquire(queue) >= queue->size)
        usleep(100);
    hsa_kernel_dispatch_packet_t *packet = queue->base_address;
    packet += index % queue->size;
    packet->completion_signal = done;
    __atomic_store_n(&packet->header, HSA_PACKET_TYPE_KERNEL_DISPATCH, __ATOMIC_RELEASE);
    hsa_signal_store_screlease(queue->doorbell_signal, index);
}
