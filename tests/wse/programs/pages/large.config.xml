<EnclaveConfiguration>
  <StackMaxSize>0x100000</StackMaxSize>
  <HeapMaxSize>0xF0000000</HeapMaxSize>
  <TCSNum>8</TCSNum>
  <TCSPolicy>1</TCSPolicy>
</EnclaveConfiguration>
