"""The guest that the kernel-side tests rely on."""

import shlex

from support import guest


def test_the_real_driver_pages_an_enclave_larger_than_the_epc(tmp_path):
    app = shlex.quote(str(guest.pager().app))
    guest.run_in_guest(f"start_sgx; {app} 400 3 2; cp /proc/encls /results", tmp_path)
    [counts] = guest.read_counts(tmp_path / "encls").values()
    assert (counts.enclaves, counts.added) == (2, 2 * 512)
    assert counts.outs >= counts.ins >= 2 * 3 * (400 - guest.EPC_PAGES)
