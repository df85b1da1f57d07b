// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* xroce capture: the frames that tcpdump cannot see, as pcapng. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "cli/capture/pcapng.h"
#include "cli/cli.h"
#include "cli/tap.h"
#include "cli/text.h"
#include "wire/packet.h"

struct capture {
	struct tap tap;
	FILE *file;
	uint64_t limit, frames, dropped, lost;
	uint32_t devices; /* described so far, each as two interfaces: its link, and this host */
};

static void describe_devices(struct capture *capture, uint32_t last)
{
	char name[32];

	for (; capture->devices <= last; capture->devices++) {
		snprintf(name, sizeof(name), "xroce%u", capture->devices);
		pcapng_write_interface(capture->file, name);
		snprintf(name, sizeof(name), "xroce%u-local", capture->devices);
		pcapng_write_interface(capture->file, name);
	}
}

static void write_frame(struct capture *capture, const struct tap_record *record)
{
	const struct xroce_record *head = &record->head;
	uint8_t direction = head->frame.direction;
	char comment[64] = "";
	struct pcapng_packet packet = {
		.interface = 2 * head->frame.device + (direction == XROCE_FRAME_LOCAL),
		.time = capture->tap.epoch + head->time,
		.data = record->tail,
		.len = head->len,
		.wire_len = head->frame.wire_len,
		.direction = direction == XROCE_FRAME_LOCAL ? PCAPNG_UNKNOWN
			     : direction == XROCE_FRAME_OUT ? PCAPNG_OUTBOUND
							    : PCAPNG_INBOUND,
		.comment = comment,
	};

	if (direction == XROCE_FRAME_DROPPED) {
		snprintf(comment, sizeof(comment), "dropped by xroce: %s",
			 drop_reason_name(head->frame.reason));
		capture->dropped++;
	}
	describe_devices(capture, head->frame.device);
	pcapng_write_packet(capture->file, &packet);
	capture->frames++;
	capture->lost = head->lost;
}

static void record_frames(struct capture *capture)
{
	struct tap_record record;

	do {
		while (!ferror(capture->file) && tap_read(&capture->tap, &record)) {
			write_frame(capture, &record);
			if (capture->frames == capture->limit)
				return;
		}
	} while (!fflush(capture->file) && !ferror(capture->file) && tap_wait(&capture->tap));
	capture->lost = tap_lost(&capture->tap);
}

/* A capture holds other users' payloads, so only its owner may read it. */
static FILE *open_output(const char *path)
{
	int fd = strcmp(path, "-") ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)
				   : dup(STDOUT_FILENO);

	return fd < 0 ? NULL : fdopen(fd, "w");
}

/* Returns 0 or an errno. */
static int write_capture(struct capture *capture, const char *path)
{
	int err;

	capture->file = open_output(path);
	if (!capture->file)
		return errno;
	signal(SIGPIPE, SIG_IGN);
	pcapng_write_header(capture->file);
	describe_devices(capture, 0);
	log_line("capturing; Ctrl-C ends it");
	record_frames(capture);
	err = ferror(capture->file) ? errno : 0;
	if (fclose(capture->file) && !err)
		err = errno;
	log_line("%s%" PRIu64 " frames captured, %" PRIu64 " of them dropped by xroce; %" PRIu64
		 " missed",
		 capture->tap.daemon_gone ? "xroced has gone; " : "", capture->frames,
		 capture->dropped, capture->lost);
	return err == EPIPE ? 0 : err; /* a reader may leave when it has seen enough */
}

static int capture_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "write", required_argument, NULL, 'w' },
		{ "count", required_argument, NULL, 'c' },
		{ 0 },
	};
	struct capture capture = { 0 };
	const char *path = NULL;
	int option, err;

	while ((option = getopt_long(argc, argv, "w:c:", options, NULL)) != -1) {
		if (option == 'w')
			path = optarg;
		else if (option != 'c')
			return usage_error(NULL);
		else if (!parse_number(optarg, 1, UINT64_MAX, &capture.limit))
			return usage_error("-c takes a number of frames, not %s", optarg);
	}
	if (optind < argc)
		return usage_error("unexpected argument: %s", argv[optind]);
	if (!path)
		return usage_error("name the file to write with -w");
	if (!strcmp(path, "-") && isatty(STDOUT_FILENO))
		return usage_error("pcapng is not for a terminal; pipe it to `tshark -r -`");
	if (!strcmp(path, "-") && !descriptor_check_writable(STDOUT_FILENO, "standard output"))
		return EXIT_FAILURE;
	if (!tap_open(&capture.tap, XROCE_OPEN_CAPTURE, 0))
		return EXIT_FAILURE;
	err = write_capture(&capture, path);
	if (err)
		log_line("cannot write %s: %s", path, strerror(err));
	tap_close(&capture.tap);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct subcommand capture_command = {
	.name = "capture",
	.arguments = "-w FILE [-c COUNT]",
	.summary = "Record the frames sent, received and dropped, for Wireshark",
	.help = "  -w, --write FILE   write pcapng to FILE; - is standard output\n"
		"  -c, --count COUNT  stop after COUNT frames, instead of at Ctrl-C\n\n"
		"Traffic within this host is included. A dropped frame has the reason as its comment.\n"
		"It needs root, unless the daemon is your own: a private one, or one on the UDP link.\n",
	.main = capture_main,
};
