<EnclaveConfiguration>
  <StackMaxSize>0x100000</StackMaxSize>
  <HeapMaxSize>0x2000000</HeapMaxSize>
  <TCSNum>8</TCSNum>
  <TCSPolicy>1</TCSPolicy>
</EnclaveConfiguration>
