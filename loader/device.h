/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What an interface's driver means for attaching a program, and what attaching does to it. */
#ifndef XROCE_LOADER_DEVICE_H
#define XROCE_LOADER_DEVICE_H

#include "loader/loader.h"

/* NATIVE, GENERIC or PREFER_NATIVE. */
enum loader_mode device_choose_mode(int ifindex, enum loader_mode asked);

/* Those that are asked for; none if the kernel will not say. */
struct loader_offloads device_offloads(int ifindex);
void device_enable_offloads(int ifindex, const struct loader_offloads *offloads);

#endif
