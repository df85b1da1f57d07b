# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""xroce against the kernel's Soft-RoCE, which runs in a QEMU guest."""
