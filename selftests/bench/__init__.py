# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""`make bench`. A probe takes one sample; a row of the table compares the medians of two.

    catalogue    the probes in the order of a round, and the rows with their targets
    rounds       taking the samples, of this build and of a base
    testbed      the namespaces, and what is attached to their links
    perftest     running perftest for a given time
    transfers    probes of xroce's speed
    footprint    probes of its cost
    waits        probes of a bystander's waits
    yardsticks   probes of raw AF_XDP and TCP
    results, report, chart
"""
