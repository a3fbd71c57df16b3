// Preloaded into `sqtt record`, it makes the folder named `capture` a bad disk.
//
//   DISK_ROOM  the bytes that can be written there before it is full
//   DISK_GATE  a file; until it exists, no write there returns
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool has_room(int file, size_t size) {
    static atomic_size_t used;
    char link[32], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (readlink(link, path, sizeof path - 1) < 0 || !strstr(path, "/capture/")) return true;

    const char *gate = getenv("DISK_GATE"), *room = getenv("DISK_ROOM");
    for (int waited = 0; gate && access(gate, F_OK) != 0; waited++) {
        if (waited == 60000) abort();
        usleep(1000);
    }
    if (room && used + size > strtoul(room, NULL, 10)) {
        errno = ENOSPC;
        return false;
    }
    used += size;
    return true;
}

ssize_t write(int file, const void *bytes, size_t size) {
    return has_room(file, size) ? syscall(SYS_write, file, bytes, size) : -1;
}

ssize_t pwrite64(int file, const void *bytes, size_t size, off64_t offset) {
    return has_room(file, size) ? syscall(SYS_pwrite64, file, bytes, size, offset) : -1;
}
