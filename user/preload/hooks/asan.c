// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * AddressSanitizer refuses to start behind a preloaded library unless it has this option. `xroce
 * run` puts it in ASAN_OPTIONS, but a script or a test runner may replace that variable.
 */
#include "preload/hooks/hook.h"

HOOK(const char *, __asan_default_options, void)
{
	return "verify_asan_link_order=0";
}
