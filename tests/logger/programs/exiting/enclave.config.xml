<EnclaveConfiguration>
  <StackMaxSize>0x100000</StackMaxSize>
  <HeapMaxSize>0x400000</HeapMaxSize>
  <TCSNum>10</TCSNum>
  <TCSPolicy>1</TCSPolicy>
</EnclaveConfiguration>
