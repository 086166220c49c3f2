{
    global: enclave_entry; g_global_data; g_global_data_sim;
    local: *;
};
