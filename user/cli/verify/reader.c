// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/verify/reader.h"

/* A fault in reading or decompressing explains whatever the format's reader made of it. */
static const char *first_error(const struct reader *reader, const char *format_error)
{
	return ferror(reader->file) ? reader->input.error : format_error;
}

bool reader_open(struct reader *reader, const char *path)
{
	const char *error;

	*reader = (struct reader){ 0 };
	reader->file = input_open(&reader->input, path);
	if (!reader->file) {
		reader->error = reader->input.error;
		return false;
	}
	if (ungetc(getc(reader->file), reader->file) == PCAPNG_FIRST_BYTE) {
		error = pcapng_open(&reader->pcapng, reader->file) ? NULL : reader->pcapng.error;
	} else {
		reader->pcap = pcap_fopen_offline(reader->file, reader->pcap_error);
		error = reader->pcap ? NULL : reader->pcap_error;
	}
	if (error && reader->input.cut_off)
		error = "the compressed file is cut off before its first frame";
	reader->error = first_error(reader, error);
	return !reader->error;
}

static bool stop(struct reader *reader, const char *format_error)
{
	bool at_end = feof(reader->file);

	reader->error = first_error(reader, at_end ? NULL : format_error);
	reader->cut_off = at_end && (format_error || reader->input.cut_off);
	return false;
}

bool reader_next(struct reader *reader, struct record *record)
{
	struct pcap_pkthdr *header;
	int ret;

	if (!reader->pcap)
		return pcapng_next(&reader->pcapng, record) || stop(reader, reader->pcapng.error);
	ret = pcap_next_ex(reader->pcap, &header, &record->data);
	if (ret != 1)
		return stop(reader, ret == PCAP_ERROR ? pcap_geterr(reader->pcap) : NULL);
	record->link_type = pcap_datalink(reader->pcap);
	record->captured = header->caplen;
	record->len = header->len;
	return true;
}

void reader_close(struct reader *reader)
{
	pcapng_close(&reader->pcapng);
	if (reader->pcap)
		pcap_close(reader->pcap);
	else if (reader->file)
		fclose(reader->file);
}
