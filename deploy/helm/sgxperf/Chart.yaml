apiVersion: v2
name: sgxperf
description: Exports EPC, enclave, ecall and system metrics from every SGX node
type: application
version: 0.1.0
appVersion: "0.1.0"
