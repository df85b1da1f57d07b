// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/fuzz/input.h"

#include <string.h>

static const uint8_t *input, *input_end;

void input_start(const uint8_t *data, size_t size)
{
	input = data;
	input_end = data + size;
}

bool input_left(void)
{
	return input < input_end;
}

uint8_t next_byte(void)
{
	return input_left() ? *input++ : 0;
}

uint64_t next_number(void)
{
	uint8_t form = next_byte();
	uint64_t value = 0;

	if (form < 128)
		return form % 16;
	if (form < 192)
		return (UINT64_C(2) << form % 32) + next_byte() % 16 - 8;
	if (form < 208)
		return -(uint64_t)(form % 16);
	for (int i = form % 8; i >= 0; i--)
		value = value << 8 | next_byte();
	return value;
}

void damage(void *bytes, size_t len, unsigned int edits)
{
	while (len && edits--) {
		uint8_t form = next_byte();
		size_t at = (next_byte() | (form & 0x7f) << 8) % len;
		uint32_t value = next_number();

		if (form & 0x80 && len - at >= sizeof(value))
			memcpy((char *)bytes + at - at % sizeof(value), &value, sizeof(value));
		else
			((uint8_t *)bytes)[at] = value;
	}
}
