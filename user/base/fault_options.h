/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The options for network faults, which xroced and several subcommands share. */
#ifndef XROCE_BASE_FAULT_OPTIONS_H
#define XROCE_BASE_FAULT_OPTIONS_H

#include <getopt.h>
#include <xroce/fault.h>

#include "base/util.h"

enum fault_option {
	FAULT_OPTION_FIRST = 0x1000, /* above any letter */
	FAULT_OPTION_LOSS = FAULT_OPTION_FIRST,
	FAULT_OPTION_DELAY,
	FAULT_OPTION_JITTER,
	FAULT_OPTION_REORDER,
	FAULT_OPTION_DUPLICATE,
	FAULT_OPTION_CORRUPT,
	FAULT_OPTION_RATE,
	FAULT_OPTION_SEED,
	FAULT_OPTION_END,
};

/* clang-format off */
#define FAULT_OPTIONS \
	{ "loss", required_argument, NULL, FAULT_OPTION_LOSS }, \
	{ "delay", required_argument, NULL, FAULT_OPTION_DELAY }, \
	{ "jitter", required_argument, NULL, FAULT_OPTION_JITTER }, \
	{ "reorder", required_argument, NULL, FAULT_OPTION_REORDER }, \
	{ "duplicate", required_argument, NULL, FAULT_OPTION_DUPLICATE }, \
	{ "corrupt", required_argument, NULL, FAULT_OPTION_CORRUPT }, \
	{ "rate", required_argument, NULL, FAULT_OPTION_RATE }, \
	{ "seed", required_argument, NULL, FAULT_OPTION_SEED }

#define FAULT_OPTIONS_HELP \
	"  --loss PERCENT         drop this share of the packets sent\n" \
	"  --delay TIME           delay every packet, as in 500us or 20ms\n" \
	"  --jitter TIME          vary that delay by up to this much, keeping the order\n" \
	"  --reorder PERCENT      let later packets overtake this share\n" \
	"  --duplicate PERCENT    send this share twice\n" \
	"  --corrupt PERCENT      give this share a bad ICRC\n" \
	"  --rate RATE            send no faster than this, as in 500kbit, 100mbit or 1gbit\n" \
	"  --seed N               choose which packets suffer\n"
/* clang-format on */

/* Returns NULL, or else a usage error, which the next call overwrites. */
const char *fault_option_parse(struct xroce_fault *fault, int option, const char *value);

/* Whether those options have asked for anything to happen to packets. */
static inline bool fault_impairs(const struct xroce_fault *fault)
{
	return fault->loss || fault->reorder || fault->duplicate || fault->corrupt ||
	       fault->delay || fault->jitter || fault->rate;
}

#endif
