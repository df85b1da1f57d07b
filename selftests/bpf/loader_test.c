// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What only the daemon asks of the loader. test_attach.py covers the rest through the commands. */
#include <errno.h>
#include <net/if.h>

#include "selftests/bpf/cases.h"

static void an_acquired_program_goes_with_its_holder_alone(void **state)
{
	int ifindex = if_nametoindex("lo");
	struct loader_program second;
	char why[LOADER_WHY_LEN];

	assert_int_equal(loader_detach(ifindex, why), -EBUSY);
	assert_non_null(strstr(why, "stop the daemon"));

	assert_int_equal(loader_acquire(&second, ifindex, LOADER_MODE_AUTO, why), 0);
	assert_string_equal(why, "");
	assert_int_equal(second.prog_id, rig.prog.prog_id);
	loader_release(&second);
	assert_int_equal(loader_adopt(&second, ifindex, why), 0);
	loader_release(&second);

	loader_release(&rig.prog);
	assert_int_equal(loader_adopt(&second, ifindex, why), -ENOENT);
}

static void an_adopted_program_stays(void **state)
{
	int ifindex = if_nametoindex("lo");
	char why[LOADER_WHY_LEN];

	loader_release(&rig.prog);
	assert_int_equal(loader_attach(ifindex, LOADER_MODE_GENERIC, why), 0);
	assert_int_equal(loader_acquire(&rig.prog, ifindex, LOADER_MODE_AUTO, why), 0);
	loader_release(&rig.prog);
	assert_int_equal(loader_detach(ifindex, why), 0);
}

static void falling_back_to_generic_mode_is_explained(void **state)
{
	char why[LOADER_WHY_LEN];

	loader_release(&rig.prog);
	assert_int_equal(loader_acquire(&rig.prog, if_nametoindex("lo"), LOADER_MODE_AUTO, why), 0);
	assert_int_equal(rig.prog.mode, LOADER_MODE_GENERIC);
	assert_non_null(strstr(why, "native mode"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(an_acquired_program_goes_with_its_holder_alone),
		CASE(an_adopted_program_stays),
		CASE(falling_back_to_generic_mode_is_explained),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
