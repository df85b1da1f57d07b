/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The sentences that the loader leaves when it fails. */
#ifndef XROCE_LOADER_WHY_H
#define XROCE_LOADER_WHY_H

#include <net/if.h>

#include "base/util.h"
#include "loader/loader.h"

struct ifname {
	char text[IF_NAMESIZE + 8];
};

struct ifname why_ifname(int ifindex);

/* Each of these writes why and returns err, a negative errno. */
int why_printf(char why[LOADER_WHY_LEN], int err, const char *fmt, ...) __printf(3, 4);

/* "cannot ACTION: ...", with the remedy if privilege is what is missing. */
int why_errno(char why[LOADER_WHY_LEN], int err, const char *action);
int why_load_failed(char why[LOADER_WHY_LEN], int err);
int why_attach_failed(char why[LOADER_WHY_LEN], int err, int ifindex, enum loader_mode mode);

/* Keep libbpf off standard error, unless XROCE_BPF_DEBUG is set, and note what the kernel says. */
void why_listen_to_libbpf(void);

#endif
