<EnclaveConfiguration>
  <StackMaxSize>0x8000</StackMaxSize>
  <HeapMaxSize>0x1A0000</HeapMaxSize>
  <TCSNum>1</TCSNum>
</EnclaveConfiguration>
