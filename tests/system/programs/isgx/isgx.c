/* For throwaway guests only: functions with the names and arguments of the isgx driver's. Writing
 * N to /dev/isgx lives one enclave, always in the same struct, that pages N pages out and in. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>

#define BASE_ADDRESS 0x70000000
#define PROBED __attribute__((noipa))

static struct enclave {
    char before[104];
    int refcount;
    char after[400];
} enclave;

struct enclave_page {
    unsigned long address;
};

static PROBED int sgx_encl_add_page(struct enclave *owner, unsigned long address)
{
    return 0;
}

static PROBED bool sgx_ewb(struct enclave *owner, struct enclave_page *page)
{
    return true;
}

static PROBED int sgx_eldu(struct enclave *owner, struct enclave_page *page, void *epc_page)
{
    return epc_page ? 0 : -EFAULT;
}

static PROBED void sgx_encl_release(int *refcount)
{
}

static ssize_t on_write(struct file *file, const char __user *text, size_t length, loff_t *position)
{
    unsigned long count, i;
    int error = kstrtoul_from_user(text, length, 10, &count);
    if (error)
        return error;
    sgx_encl_add_page(&enclave, BASE_ADDRESS);
    for (i = 0; i < count; i++) {
        struct enclave_page page = {BASE_ADDRESS + i * PAGE_SIZE};
        sgx_ewb(&enclave, &page);
        if (i == 0)
            sgx_eldu(&enclave, &page, NULL);
        sgx_eldu(&enclave, &page, &page);
        cond_resched();
    }
    sgx_encl_release(&enclave.refcount);
    return length;
}

static const struct file_operations operations = {.owner = THIS_MODULE, .write = on_write};
static struct miscdevice device = {MISC_DYNAMIC_MINOR, "isgx", &operations};

module_misc_device(device);
MODULE_DESCRIPTION("The shape of isgx, for sgxperf's tests");
MODULE_LICENSE("Dual MIT/GPL");
