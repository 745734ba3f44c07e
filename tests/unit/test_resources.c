#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "core/base/resources.h"
#include "tests/unit/harness.h"

/* Paths and their contents, in pairs; a folder has none. The first is the membership file. */
static seg_cgroup_limits limits_of(const char *const (*tree)[2], int count)
{
    char root[] = "/tmp/segd-cgroup-XXXXXX";
    ck_assert_ptr_nonnull(mkdtemp(root));
    for (int entry = 0; entry < count; entry++) {
        const char *path = seg_format(context, "%s/%s", root, tree[entry][0]);
        if (tree[entry][1]) {
            FILE *file = fopen(path, "w");
            fputs(tree[entry][1], file);
            fclose(file);
        } else {
            mkdir(path, S_IRWXU);
        }
    }
    const seg_cgroup_limits limits =
        seg_read_cgroup_limits(seg_format(context, "%s/%s", root, tree[0][0]), root);
    while (count-- > 0) {
        remove(seg_format(context, "%s/%s", root, tree[count][0]));
    }
    remove(root);
    return limits;
}

START_TEST(version_2_takes_the_tightest_of_the_ancestors)
{
    const char *const tree[][2] = {
        {"self", "0::/pod/box\n"},        {"pod", nullptr},     {"pod/cpu.max", "150000 100000\n"},
        {"pod/memory.max", "4000\n"},     {"pod/box", nullptr}, {"pod/box/cpu.max", "max 100000\n"},
        {"pod/box/memory.max", "3000\n"},
    };
    const seg_cgroup_limits limits = limits_of(tree, 7);
    ck_assert_double_eq(limits.processors, 1.5);
    ck_assert_double_eq(limits.bytes, 3000);
}
END_TEST

START_TEST(version_1_is_found_at_a_container_s_root)
{
    const char *const tree[][2] = {
        {"self", "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n"},
        {"cpu,cpuacct", nullptr},
        {"cpu,cpuacct/cpu.cfs_quota_us", "300000\n"},
        {"cpu,cpuacct/cpu.cfs_period_us", "100000\n"},
        {"memory", nullptr},
        {"memory/memory.limit_in_bytes", "5000\n"},
    };
    const seg_cgroup_limits limits = limits_of(tree, 6);
    ck_assert_double_eq(limits.processors, 3);
    ck_assert_double_eq(limits.bytes, 5000);
}
END_TEST

START_TEST(no_limit_is_infinite)
{
    const char *const tree[][2] = {
        {"self", "0::/\n"},
        {"memory.max", "max\n"},
        {"cpu.cfs_quota_us", "-1\n"},
        {"cpu.cfs_period_us", "100000\n"},
    };
    const seg_cgroup_limits limits = limits_of(tree, 4);
    ck_assert(isinf(limits.processors) && isinf(limits.bytes));
}
END_TEST

START_TEST(the_affinity_mask_bounds_the_processors)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
    ck_assert_int_eq(seg_available_processors(), 1);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, version_2_takes_the_tightest_of_the_ancestors);
    tcase_add_test(tests, version_1_is_found_at_a_container_s_root);
    tcase_add_test(tests, no_limit_is_infinite);
    tcase_add_test(tests, the_affinity_mask_bounds_the_processors);
}
