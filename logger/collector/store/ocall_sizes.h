#pragma once

#include <stdint.h>

void ocall_size_store(int64_t call_id, uint32_t size_bytes);
