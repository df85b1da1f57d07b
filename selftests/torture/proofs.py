# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The counts that must not be zero, or else the run has not tested what it claims to."""
import textwrap

PROOFS = {
    "requests": """send send_with_imm send_with_inv write write_with_imm read compare_and_swap
        fetch_and_add atomic_write bind_mw local_inv inline_data several_sges unsignalled fenced
        empty_messages megabyte_messages uc_messages ud_messages srq_messages flushes cq_events
        bytes""",
    "sessions": """rounds_with_1_qp rounds_with_2000_qps rounds_aborted mtu_256 mtu_512 mtu_1024
        mtu_2048 mtu_4096 ipv4 ipv6 relaxed_regions on_demand_regions""",
    "processes": """pairs_on_one_host pairs_on_two_hosts pairs_with_threads objects_churned
        mmap_lock_holds forks clients_killed client_stops daemon_stops""",
    "bridge": "frames_lost frames_duplicated frames_reordered",
    "daemons": """native_xdp generic_xdp unbatched_xdp udp one_worker several_workers batches_sent
        rx_overruns tx_full memory_stalls retransmissions duplicates out_of_sequence naks_sent
        rnr_naks_sent injected_delays injected_corruptions""",
}


def missing(counts):
    return [name for names in PROOFS.values() for name in names.split() if not counts[name]]


def summary(counts):
    return "\n".join(
        textwrap.fill(" ".join(f"{name}={counts[name]}" for name in names.split()), 100,
                      initial_indent=f"{group + ':':11}", subsequent_indent=" " * 11)
        for group, names in PROOFS.items())
