// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The TCP connection over which the two processes keep step. */
#include <endian.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

#include "test.h"

#define MAX_VALUES 8

static int peer = -1;
static bool alone;

static int accept_client(int listener, const struct addrinfo *address)
{
	int on = 1, fd;

	check_ok(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)));
	check_ok(bind(listener, address->ai_addr, address->ai_addrlen));
	check_ok(listen(listener, 1));
	puts("listening");
	fd = accept(listener, NULL, NULL);
	check(fd >= 0);
	close(listener);
	return fd;
}

void peer_open(const char *server, const char *port)
{
	struct addrinfo *address, hints = {
		.ai_flags = AI_PASSIVE,
		.ai_family = server ? AF_UNSPEC : AF_INET6,
		.ai_socktype = SOCK_STREAM,
	};
	int on = 1;

	check_ok(getaddrinfo(server, port, &hints, &address));
	peer = socket(address->ai_family, SOCK_STREAM, 0);
	check(peer >= 0);
	if (server)
		check(connect(peer, address->ai_addr, address->ai_addrlen) == 0);
	else
		peer = accept_client(peer, address);
	freeaddrinfo(address);
	check_ok(setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
}

bool peer_is_open(void)
{
	return peer >= 0;
}

void peer_set_alone(bool value)
{
	alone = value;
}

bool peer_is_self(void)
{
	return alone;
}

void exchange(uint64_t *values, size_t count)
{
	uint64_t wire[MAX_VALUES];
	ssize_t size = count * sizeof(*wire);

	check(count <= MAX_VALUES);
	if (alone)
		return;
	for (size_t i = 0; i < count; i++)
		wire[i] = htobe64(values[i]);
	if (send(peer, wire, size, MSG_NOSIGNAL) != size ||
	    recv(peer, wire, size, MSG_WAITALL) != size)
		fail("the peer is gone");
	for (size_t i = 0; i < count; i++)
		values[i] = be64toh(wire[i]);
}

uint64_t exchange_one(uint64_t value)
{
	exchange(&value, 1);
	return value;
}

void barrier(void)
{
	const uint64_t mark = 0xba771e7;

	check_eq(exchange_one(mark), mark);
}
