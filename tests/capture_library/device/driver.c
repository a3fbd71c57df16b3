// Stands in for the kernel driver, under an unmodified ROCr. No real device is ever opened.
#include "device.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <hsa/hsa.h>
#include <limits.h>
#include <linux/kfd_ioctl.h>
#include <pthread.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

enum { GPU_ID = 4711, MAX_ALLOCATIONS = 4096, MAX_QUEUES = 64, AVAILABLE_MEMORY = 0x23 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kfd_ioctl_alloc_memory_of_gpu_args allocations[MAX_ALLOCATIONS];
static struct queue *queues[MAX_QUEUES];
static uint32_t allocation_count, queue_count, event_count;
// Every device node is this one file.
static int device_file = -1;

static const char *test_path(char *buffer, const char *name) {
    snprintf(buffer, PATH_MAX, "%s/%s", getenv("SIMULATED_DEVICE"), name);
    return buffer;
}

bool test_says(const char *name) { return access(test_path((char[PATH_MAX]){0}, name), F_OK) == 0; }

void *read_test_file(const char *name, size_t *size) {
    struct stat status;
    int file = open(test_path((char[PATH_MAX]){0}, name), O_RDONLY);
    if (file < 0) return NULL;
    REQUIRE(fstat(file, &status) == 0);
    *size = status.st_size;
    void *bytes = malloc(*size + 1);
    REQUIRE(read(file, bytes, *size) == status.st_size);
    close(file);
    return bytes;
}

static const char *redirect(char *buffer, const char *path) {
    static const char sysfs[] = "/sys/devices/virtual/kfd/kfd/";
    return strncmp(path, sysfs, strlen(sysfs)) ? path : test_path(buffer, path + strlen(sysfs));
}

FILE *fopen(const char *path, const char *mode) {
    return NEXT(fopen)(redirect((char[PATH_MAX]){0}, path), mode);
}

DIR *opendir(const char *path) { return NEXT(opendir)(redirect((char[PATH_MAX]){0}, path)); }

static int open_device(void) {
    if (device_file < 0) device_file = memfd_create("device", 0);
    return test_says("no-gpu") ? -1 : dup(device_file);
}

static bool is_device(int file) {
    struct stat its, ours;
    return file >= 0 && fstat(file, &its) == 0 && fstat(device_file, &ours) == 0 &&
           its.st_dev == ours.st_dev && its.st_ino == ours.st_ino;
}

int drmOpenRender(int) { return open_device(); }

int open(const char *path, int flags, ...) {
    if (strcmp(path, "/dev/kfd") == 0 || strstr(path, "/dev/dri/") == path) return open_device();
    va_list rest;
    va_start(rest, flags);
    int mode = va_arg(rest, int);
    va_end(rest);
    return NEXT(open)(path, flags, mode);
}

void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset) {
    if (is_device(file)) {
        flags = (flags & MAP_FIXED) | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
        file = -1;
        offset = 0;
    }
    return (void *)syscall(SYS_mmap, address, size, protection, flags, file, offset);
}

int amdgpu_device_initialize(int, uint32_t *, uint32_t *, void **device) {
    *device = &device_file;
    return 0;
}

int amdgpu_device_deinitialize(void *) { return 0; }
int amdgpu_device_get_fd(void *) { return open_device(); }
int amdgpu_query_gpu_info(void *, void *) { return 0; }
const char *amdgpu_get_marketing_name(void *) { return "Simulated GPU"; }
long mbind(void *, unsigned long, int, const unsigned long *, unsigned long, unsigned) { return 0; }

// Device memory is mapped without access, so that the host faults on it as it would in earnest.
static void expose(const void *address, int protection) {
    for (uint32_t i = 0; i < allocation_count; i++) {
        uint32_t flags = allocations[i].flags;
        if ((uint64_t)address - allocations[i].va_addr < allocations[i].size &&
            flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM && !(flags & KFD_IOC_ALLOC_MEM_FLAGS_PUBLIC))
            REQUIRE(mprotect((void *)allocations[i].va_addr, allocations[i].size, protection) == 0);
    }
}

void device_copy(void *to, const void *from, size_t size) {
    pthread_mutex_lock(&lock);
    expose(from, PROT_READ);
    expose(to, PROT_READ | PROT_WRITE);
    memcpy(to, from, size);
    expose(from, PROT_NONE);
    expose(to, PROT_NONE);
    pthread_mutex_unlock(&lock);
}

// ROCr copies with a kernel, and the simulated GPU executes none.
hsa_status_t hsa_memory_copy(void *to, const void *from, size_t size) {
    device_copy(to, from, size);
    return HSA_STATUS_SUCCESS;
}

static void report_apertures(struct kfd_ioctl_get_process_apertures_new_args *request) {
    *(struct kfd_process_device_apertures *)request->kfd_process_device_apertures_ptr =
        (struct kfd_process_device_apertures){
            .lds_base = 1ull << 48,
            .lds_limit = (1ull << 48) + UINT32_MAX,
            .scratch_base = 2ull << 48,
            .scratch_limit = (2ull << 48) + UINT32_MAX,
            .gpuvm_base = 1 << 24,
            .gpuvm_limit = (1ull << 47) - 1,
            .gpu_id = GPU_ID,
        };
    request->num_of_nodes = 1;
}

static void report_clocks(struct kfd_ioctl_get_clock_counters_args *request) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    request->system_clock_freq = 1000000000;
    request->system_clock_counter = now.tv_sec * request->system_clock_freq + now.tv_nsec;
    request->gpu_clock_counter = request->cpu_clock_counter = request->system_clock_counter;
}

static void allocate(struct kfd_ioctl_alloc_memory_of_gpu_args *request) {
    REQUIRE(allocation_count < MAX_ALLOCATIONS);
    request->handle = allocation_count + 1;
    request->mmap_offset = PAGE;
    allocations[allocation_count++] = *request;
}

static void create_event(struct kfd_ioctl_create_event_args *request) {
    request->event_id = request->event_slot_index = ++event_count;
    request->event_page_offset = PAGE;
}

static void create_queue(struct kfd_ioctl_create_queue_args *request) {
    REQUIRE(queue_count < MAX_QUEUES && request->queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE_AQL);
    request->queue_id = queue_count;
    request->doorbell_offset = 8 * queue_count;
    queues[queue_count++] =
        queue_start(request->ring_base_address, request->ring_size, request->read_pointer_address);
}

// Requests that need no answer succeed.
static void answer(unsigned number, void *request) {
    switch (number) {
    case _IOC_NR(AMDKFD_IOC_GET_VERSION):
        *(struct kfd_ioctl_get_version_args *)request = (struct kfd_ioctl_get_version_args){1, 16};
        break;
    case _IOC_NR(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW):
        report_apertures(request);
        break;
    case _IOC_NR(AMDKFD_IOC_GET_CLOCK_COUNTERS):
        report_clocks(request);
        break;
    case _IOC_NR(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU):
        allocate(request);
        break;
    case _IOC_NR(AMDKFD_IOC_FREE_MEMORY_OF_GPU):
        allocations[*(uint64_t *)request - 1].size = 0;
        break;
    case _IOC_NR(AMDKFD_IOC_MAP_MEMORY_TO_GPU):
    case _IOC_NR(AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU): {
        struct kfd_ioctl_map_memory_to_gpu_args *mapping = request;
        mapping->n_success = mapping->n_devices;
        break;
    }
    case _IOC_NR(AMDKFD_IOC_CREATE_EVENT):
        create_event(request);
        break;
    case _IOC_NR(AMDKFD_IOC_CREATE_QUEUE):
        create_queue(request);
        break;
    case _IOC_NR(AMDKFD_IOC_SET_XNACK_MODE):
        *(int32_t *)request = 0;
        break;
    case AVAILABLE_MEMORY:
        *(uint64_t *)request = 1ull << 32;
        break;
    }
}

int ioctl(int file, unsigned long command, ...) {
    va_list rest;
    va_start(rest, command);
    void *request = va_arg(rest, void *);
    va_end(rest);
    if (!is_device(file)) return syscall(SYS_ioctl, file, command, request);

    if (_IOC_NR(command) == _IOC_NR(AMDKFD_IOC_WAIT_EVENTS)) {
        usleep(500);
        ((struct kfd_ioctl_wait_events_args *)request)->wait_result = KFD_IOC_WAIT_RESULT_TIMEOUT;
    } else if (_IOC_NR(command) == _IOC_NR(AMDKFD_IOC_DESTROY_QUEUE)) {
        queue_stop(queues[*(uint32_t *)request]);
    } else {
        pthread_mutex_lock(&lock);
        answer(_IOC_NR(command), request);
        pthread_mutex_unlock(&lock);
    }
    return 0;
}
