/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Small things that every module uses. */
#ifndef XROCE_BASE_UTIL_H
#define XROCE_BASE_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(a)			(sizeof(a) / sizeof((a)[0]))
#define DIV_ROUND_UP(n, d)		(((n) + (d)-1) / (d))
#define container_of(ptr, type, member) ((type *)((char *)(ptr)-offsetof(type, member)))

#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))

#define __printf(fmt, args) __attribute__((format(printf, fmt, args)))

/* Time is a uint64_t of nanoseconds. */
#define USEC  UINT64_C(1000)
#define MSEC  UINT64_C(1000000)
#define SEC   UINT64_C(1000000000)
#define NEVER UINT64_MAX

static inline uint32_t roundup_pow2(uint32_t n)
{
	return n <= 1 ? 1 : 1U << (32 - __builtin_clz(n - 1));
}

/* For a statistic that several threads touch. */
#define counter_inc(counter)  ((void)__atomic_fetch_add(counter, 1, __ATOMIC_RELAXED))
#define counter_read(counter) __atomic_load_n(counter, __ATOMIC_RELAXED)

/* SplitMix64: quick and repeatable, and not for secrets. */
static inline uint64_t prng_next(uint64_t *state)
{
	uint64_t z = *state += 0x9e3779b97f4a7c15;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return z ^ z >> 31;
}

#endif
