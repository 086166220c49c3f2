<EnclaveConfiguration>
  <StackMaxSize>0x40000</StackMaxSize>
  <HeapMaxSize>0x14000000</HeapMaxSize>
  <TCSNum>1</TCSNum>
</EnclaveConfiguration>
