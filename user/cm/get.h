/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The one MAD that is no CM message: Get(ClassPortInfo). It changes nothing, and Linux answers it,
 * if only to say that it is not supported. So it shows whether a packet has reached a host.
 */
#ifndef XROCE_CM_GET_H
#define XROCE_CM_GET_H

#include <xroce/wire.h>

#include "base/util.h"

void get_encode(uint8_t mad[XROCE_MAD_LEN], uint64_t tid);
/* Returns false unless request is that Get. xroce's answer also says if it arrived in a batch. */
bool get_answer(uint8_t answer[XROCE_MAD_LEN], const uint8_t request[XROCE_MAD_LEN], bool batched);
/* Returns false unless this is an answer, whatever its status. */
bool get_decode_answer(const uint8_t mad[XROCE_MAD_LEN], uint64_t *tid, bool *batched);

/* Whether an answer is from an xroce that also answers a padded Get, with as much padding. */
bool get_answers_any_length(const uint8_t answer[XROCE_MAD_LEN]);

#endif
