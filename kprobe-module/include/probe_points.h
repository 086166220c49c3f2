/* Where the SGX drivers are probed. What a build inlines varies, so a role may have several
 * points: the first that exists is taken. They all exist on a CPU without SGX too. */
#ifndef SGXPERF_PROBE_POINTS_H
#define SGXPERF_PROBE_POINTS_H

enum probe_role {
    PROBE_LOAD,      /* may fail for want of a free page, and is then called again */
    PROBE_EVICT,     /* mostly in the driver's own thread, else in any process's */
    PROBE_ADD,       /* once per new page, in the enclave's process */
    PROBE_LIFE_EDGE, /* between two enclaves that the kernel keeps at the same address */
    PROBE_ROLE_COUNT,
};

struct probe_point {
    enum probe_role role;
    const char *symbol;
    int returns_pointer; /* of a load: an error pointer is failure. Otherwise 0 is success. */
};

/* Each list ends with an empty point. The DCAP driver has the functions of the kernel's own. */
static const struct probe_point kernel_probe_points[] = {
    {PROBE_LOAD, "sgx_encl_eldu", 1},        /* (encl_page, secs_page) */
    {PROBE_LOAD, "__sgx_encl_eldu", 0},      /* (encl_page, epc_page, secs_page) */
    {PROBE_EVICT, "sgx_encl_ewb", 0},        /* (epc_page, backing) */
    {PROBE_ADD, "sgx_encl_page_alloc", 0},   /* (encl, offset, flags) */
    {PROBE_LIFE_EDGE, "sgx_encl_create", 0}, /* (encl, secs) */
    {0},
};

static const struct probe_point isgx_probe_points[] = {
    {PROBE_LOAD, "sgx_eldu", 0},              /* (encl, encl_page, epc_page, is_secs) */
    {PROBE_EVICT, "sgx_ewb", 0},              /* (encl, encl_page) */
    {PROBE_EVICT, "sgx_ewb.isra.0", 0},       /* the same */
    {PROBE_ADD, "sgx_encl_add_page", 0},      /* (encl, address, ...) */
    {PROBE_LIFE_EDGE, "sgx_encl_release", 0}, /* (&encl->refcount) */
    {0},
};

#endif
