// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/dma.h"

/* The pieces of send_buf that one call fills. */
struct layout {
	struct iovec pieces[MEMORY_PIECES_MAX];
	uint32_t count;
};

/* Take room in send_buf for a range. Returns false if it does not fit. */
static bool place(struct dma *dma, struct layout *layout, struct dma_held *held)
{
	uint32_t step = held->mtu ?: held->len, gap = held->mtu ? PAYLOAD_GAP : 0;
	uint32_t count = held->mtu ? DIV_ROUND_UP(held->len, step) : 1;

	if (count > MEMORY_PIECES_MAX - layout->count ||
	    held->len + count * gap > dma_send_room(dma))
		return false;
	held->data = dma_reserve(dma, held->len + count * gap) + (gap ? PAYLOAD_HEADROOM : 0);
	for (uint32_t i = 0; i < count; i++)
		memory_add_piece(layout->pieces, &layout->count,
				 held->data + (size_t)i * (step + gap),
				 min(step, held->len - i * step));
	return true;
}

/*
 * Keeps the ranges that were read whole. Returns false if the first was not. Inlined, its large
 * frame would be probed for every packet.
 */
static __attribute__((noinline)) bool read_all(struct dma *dma, struct memory *mem,
					       const struct dma_plan *plan)
{
	uint32_t send_len = dma->send_len, count, whole;
	struct layout layout; /* too large to zero */
	size_t got = 0;

	layout.count = 0;
	for (count = 0; count < plan->count; count++) {
		dma->held[count] = (struct dma_held){ .addr = plan->ranges[count].addr,
						      .len = plan->ranges[count].len,
						      .mtu = plan->mtus[count] };
		if (!place(dma, &layout, &dma->held[count]))
			break;
	}
	if (count)
		got = mem->read_ranges(mem, plan->ranges, count, layout.pieces, layout.count);
	for (whole = 0; whole < count && got >= plan->ranges[whole].len; whole++)
		got -= plan->ranges[whole].len;
	dma->held[whole].len = dma->held[whole + 1].len = 0;
	if (!whole)
		dma->send_len = send_len;
	return whole;
}

static bool read_one(struct dma *dma, struct memory *mem, struct memory_range range)
{
	if (!memory_read(mem, range.addr, dma->send_buf + dma->send_len, range.len))
		return false;
	dma->held[0] = (struct dma_held){ .addr = range.addr,
					  .len = range.len,
					  .data = dma_reserve(dma, range.len) };
	return true;
}

bool dma_read(struct dma *dma, struct memory *mem, uint64_t addr, uint32_t len,
	      const struct dma_plan *plan)
{
	struct memory_range own = { addr, len }, ahead = plan->count ? plan->ranges[0] : own;

	dma_forget_read(dma);
	ahead.len = min(min(ahead.len, DMA_CALL_MAX), dma_send_room(dma));
	if (addr + len - ahead.addr > ahead.len)
		return read_one(dma, mem, own);
	if (plan->count && (plan->count > 1 || plan->mtus[0]) && read_all(dma, mem, plan))
		return true;
	/* If only the read-ahead is unmapped, this packet must still succeed. */
	return read_one(dma, mem, ahead) || (ahead.len > len && read_one(dma, mem, own));
}

static bool holds(const struct dma_held *held, uint64_t addr, uint32_t len)
{
	if (held->mtu)
		return addr == held->addr && len == min(held->len, held->mtu);
	return len <= held->len && addr - held->addr <= held->len - len;
}

static const uint8_t *take(struct dma *dma, struct dma_held *held, uint64_t addr, uint32_t len)
{
	uint8_t *data = held->data + (addr - held->addr);

	if (len == held->mtu)
		dma->spaced = data;
	if (len >= XROCE_MIN_MTU) {
		held->len -= addr + len - held->addr;
		held->addr = addr + len;
		held->data = data + len + (held->mtu ? PAYLOAD_GAP : 0);
	}
	return data;
}

const uint8_t *dma_take(struct dma *dma, uint64_t addr, uint32_t len)
{
	struct dma_held *held = &dma->held[dma->held_at];

	if (!holds(held, addr, len)) {
		if (!holds(++held, addr, len))
			return NULL;
		dma->held_at++;
	}
	return take(dma, held, addr, len);
}

const uint8_t *dma_take_next(struct dma *dma, uint32_t mtu)
{
	struct dma_held *held = &dma->held[dma->held_at];

	return held->len >= mtu ? take(dma, held, held->addr, mtu) : NULL;
}
