// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "base/fault_options.h"

#include <stdio.h>

#include "base/quantity.h"

/* Returns NULL, or what the option takes. */
static const char *parse_chance(const char *text, __u32 *chance)
{
	uint64_t value;

	if (!quantity_parse(text, units_of_chance, &value) || value > XROCE_CERTAIN)
		return "a percentage from 0 to 100";
	*chance = value;
	return NULL;
}

static const char *parse_delay(const char *text, __u64 *delay)
{
	uint64_t value;

	if (!quantity_parse(text, units_of_time, &value) || value > XROCE_MAX_DELAY)
		return "a time of up to a minute with its unit, such as 500us or 20ms";
	*delay = value;
	return NULL;
}

static const char *parse_rate(const char *text, __u64 *rate)
{
	uint64_t value;

	if (!quantity_parse(text, units_of_rate, &value) || !value)
		return "a rate with its unit, such as 500kbit, 100mbit or 1gbit";
	*rate = value;
	return NULL;
}

static const char *parse_seed(const char *text, __u64 *seed)
{
	uint64_t value;

	if (!parse_number(text, 0, UINT64_MAX, &value))
		return "a whole number";
	*seed = value;
	return NULL;
}

static const char *parse(struct xroce_fault *fault, enum fault_option option, const char *text)
{
	switch (option) {
	case FAULT_OPTION_LOSS:
		return parse_chance(text, &fault->loss);
	case FAULT_OPTION_DELAY:
		return parse_delay(text, &fault->delay);
	case FAULT_OPTION_JITTER:
		return parse_delay(text, &fault->jitter);
	case FAULT_OPTION_REORDER:
		return parse_chance(text, &fault->reorder);
	case FAULT_OPTION_DUPLICATE:
		return parse_chance(text, &fault->duplicate);
	case FAULT_OPTION_CORRUPT:
		return parse_chance(text, &fault->corrupt);
	case FAULT_OPTION_RATE:
		return parse_rate(text, &fault->rate);
	default:
		return parse_seed(text, &fault->seed);
	}
}

const char *fault_option_parse(struct xroce_fault *fault, int option, const char *value)
{
	static const struct option options[] = { FAULT_OPTIONS };
	static char problem[256];
	const char *wanted = parse(fault, option, value);

	if (!wanted)
		return NULL;
	snprintf(problem, sizeof(problem), "--%s needs %s, not '%s'",
		 options[option - FAULT_OPTION_FIRST].name, wanted, value);
	return problem;
}
