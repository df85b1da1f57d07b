/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* An injected fault, for people. */
#ifndef XROCE_WIRE_FAULT_TEXT_H
#define XROCE_WIRE_FAULT_TEXT_H

#include <xroce/fault.h>

struct fault_text {
	char text[256];
};

/* The options of `xroce fault` that ask for it: "--loss 5% --peer 192.0.2.2". */
struct fault_text fault_format(const struct xroce_fault *fault);

#endif
