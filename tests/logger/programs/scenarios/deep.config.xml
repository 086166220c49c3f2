<EnclaveConfiguration>
  <!-- On Intel's runtime, each level of nesting takes kilobytes of the stack. -->
  <StackMaxSize>0x2000000</StackMaxSize>
  <HeapMaxSize>0x400000</HeapMaxSize>
  <TCSNum>1</TCSNum>
</EnclaveConfiguration>
