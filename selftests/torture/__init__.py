# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Random verbs programs that check every byte, on daemons and a network that are being abused."""
