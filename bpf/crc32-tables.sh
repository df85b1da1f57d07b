#!/bin/sh
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Print the CRC-32 tables as a C initialiser: [byte][n] is the CRC of that byte and n zero bytes.
# They are made at build time because `ip link` loads the program with no help from us.
set -eu

byte=0
while [ $byte -lt 256 ]; do
	crc=$byte
	bit=1
	printf '{'
	while [ $bit -le 64 ]; do
		crc=$((crc >> 1 ^ (crc & 1) * 0xedb88320))
		[ $((bit % 8)) -ne 0 ] || printf ' 0x%08x,' $crc
		bit=$((bit + 1))
	done
	printf ' },\n'
	byte=$((byte + 1))
done
