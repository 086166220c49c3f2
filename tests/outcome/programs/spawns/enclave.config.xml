<EnclaveConfiguration>
  <StackMaxSize>0x20000</StackMaxSize>
  <HeapMaxSize>0x10000</HeapMaxSize>
  <TCSNum>4</TCSNum>
  <TCSPolicy>1</TCSPolicy>
</EnclaveConfiguration>
