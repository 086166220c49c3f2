<EnclaveConfiguration>
  <StackMaxSize>0x8000</StackMaxSize>
  <HeapMaxSize>0x10000</HeapMaxSize>
  <TCSNum>64</TCSNum>
  <TCSPolicy>1</TCSPolicy>
</EnclaveConfiguration>
