// Stands in for rocprofiler-register, by which a GPU runtime finds the SDK.
#include "stand_in.h"

#include <dlfcn.h>
#include <libgen.h>

static const char *const ENTRY = "rocprofiler_set_api_table";

static void *open_sdk(const char *name) {
    void *sdk = dlopen(name, RTLD_NOLOAD | RTLD_LAZY);
    if (!sdk) sdk = dlopen(name, RTLD_GLOBAL | RTLD_LAZY);
    Dl_info own;
    if (sdk || name[0] == '/' || !dladdr(open_sdk, &own)) return sdk;
    char folder[4096], beside[8192];
    snprintf(folder, sizeof folder, "%s", own.dli_fname);
    snprintf(beside, sizeof beside, "%s/%s", dirname(folder), name);
    return dlopen(beside, RTLD_GLOBAL | RTLD_LAZY);
}

void register_runtime(const char *name, void **table) {
    const char *named = getenv("ROCPROFILER_REGISTER_LIBRARY");
    if (!named && !getenv("ROCP_TOOL_LIBRARIES")) return;
    set_api_table_t *set_api_table = dlsym(RTLD_DEFAULT, ENTRY);
    if (!set_api_table)
        set_api_table = dlsym(open_sdk(named ? named : "librocprofiler-sdk.so"), ENTRY);
    if (!set_api_table) {
        fprintf(stderr, "stand-in: %s not found\n", ENTRY);
        abort();
    }
    set_api_table(name, 0, 0, table, 1);
}
