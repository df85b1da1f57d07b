// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cm/get.h"

#include <string.h>

#include "wire/bytes.h"

/* Base version 1, management class 7, class version 2, and the method. */
#define MAD_CM_GET	0x01070201
#define MAD_CM_GET_RESP 0x01070281

#define MAD_STATUS    4
#define MAD_TID	      8
#define MAD_ATTRIBUTE 16
#define MAD_DATA      24

#define CLASS_PORT_INFO	     0x0001
#define STATUS_NOT_SUPPORTED 0x000c
#define STATUS_BATCHED	     0x8000 /* the upper byte is the class's, and the CM has no use for it */
#define DATA_ANY_LENGTH	     1	    /* Linux returns the zeros of the request */

void get_encode(uint8_t mad[XROCE_MAD_LEN], uint64_t tid)
{
	memset(mad, 0, XROCE_MAD_LEN);
	store_be(mad, 4, MAD_CM_GET);
	store_be(mad + MAD_TID, 8, tid);
	store_be(mad + MAD_ATTRIBUTE, 2, CLASS_PORT_INFO);
}

bool get_answer(uint8_t answer[XROCE_MAD_LEN], const uint8_t request[XROCE_MAD_LEN], bool batched)
{
	if (load_be(request, 4) != MAD_CM_GET ||
	    load_be(request + MAD_ATTRIBUTE, 2) != CLASS_PORT_INFO)
		return false;
	get_encode(answer, load_be(request + MAD_TID, 8));
	store_be(answer, 4, MAD_CM_GET_RESP);
	store_be(answer + MAD_STATUS, 2, STATUS_NOT_SUPPORTED | (batched ? STATUS_BATCHED : 0));
	answer[MAD_DATA] = DATA_ANY_LENGTH;
	return true;
}

bool get_decode_answer(const uint8_t mad[XROCE_MAD_LEN], uint64_t *tid, bool *batched)
{
	*batched = load_be(mad + MAD_STATUS, 2) == (STATUS_NOT_SUPPORTED | STATUS_BATCHED);
	*tid = load_be(mad + MAD_TID, 8);
	return load_be(mad, 4) == MAD_CM_GET_RESP;
}

bool get_answers_any_length(const uint8_t answer[XROCE_MAD_LEN])
{
	return answer[MAD_DATA] == DATA_ANY_LENGTH;
}
