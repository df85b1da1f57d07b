/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Circular intrusive lists. A node that is on no list points to itself. */
#ifndef XROCE_BASE_LIST_H
#define XROCE_BASE_LIST_H

#include "base/util.h"

struct list {
	struct list *next, *prev;
};

static inline void list_init(struct list *node)
{
	node->next = node->prev = node;
}

static inline bool list_empty(const struct list *head)
{
	return head->next == head;
}

static inline bool list_linked(const struct list *node)
{
	return node->next != node;
}

static inline void list_append(struct list *head, struct list *node)
{
	node->prev = head->prev;
	node->next = head;
	head->prev->next = node;
	head->prev = node;
}

/* Harmless on a node that is on no list. */
static inline void list_remove(struct list *node)
{
	node->prev->next = node->next;
	node->next->prev = node->prev;
	list_init(node);
}

static inline void list_rotate_to_front(struct list *head, struct list *node)
{
	list_remove(head);
	list_append(node, head);
}

#define list_first(head, type, member) container_of((head)->next, type, member)

#define list_for_each(pos, head, member)                                                 \
	for (struct list *at_ = (head)->next;                                            \
	     at_ != (head) && ((pos) = container_of(at_, typeof(*(pos)), member), true); \
	     at_ = at_->next)

/* The body may remove pos, but no other node. */
#define list_for_each_safe(pos, head, member)                                            \
	for (struct list *at_ = (head)->next, *next_ = at_->next;                        \
	     at_ != (head) && ((pos) = container_of(at_, typeof(*(pos)), member), true); \
	     at_ = next_, next_ = at_->next)

#endif
