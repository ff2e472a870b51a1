#include "dynet_lite/devices/system/system.h"

#include <unistd.h>

#include <climits>
#include <filesystem>
#include <fstream>
#include <string>

#include <gtest/gtest.h>

#include "dynet_lite/devices/util/error.h"

namespace dynet::detail {
namespace {

/// A mock of the files that describe a process's control groups.
class CpuQuota : public testing::Test {
 protected:
  ~CpuQuota() override { std::filesystem::remove_all(root_); }

  void write(const std::string& path, const std::string& text) {
    std::filesystem::create_directories((root_ / path).parent_path());
    std::ofstream(root_ / path) << text << "\n";
  }

  void limit_version_1(const std::string& folder, long quota) {
    write(folder + "/cpu.cfs_quota_us", std::to_string(quota));
    write(folder + "/cpu.cfs_period_us", "100000");
  }

  unsigned quota() const { return os::cpu_quota(root_); }

 private:
  std::filesystem::path root_ = testing::TempDir() + join("cgroup", getpid());
};

TEST_F(CpuQuota, IsNoneWithoutControlGroups) { EXPECT_EQ(quota(), UINT_MAX); }

TEST_F(CpuQuota, IsTheLeastAlongTheOwnPathInVersion2) {
  write("proc/self/mountinfo", "30 23 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw");
  write("proc/self/cgroup", "0::/jobs/a:b");
  write("sys/fs/cgroup/jobs/other/cpu.max", "100000 100000");
  write("sys/fs/cgroup/jobs/a:b/cpu.max", "max 100000");
  EXPECT_EQ(quota(), UINT_MAX);
  write("sys/fs/cgroup/jobs/a:b/cpu.max", "650000 100000");
  EXPECT_EQ(quota(), 6);
  write("sys/fs/cgroup/jobs/cpu.max", "200000 50000");
  EXPECT_EQ(quota(), 4);
  write("sys/fs/cgroup/cpu.max", "50000 100000");
  EXPECT_EQ(quota(), 1);
}

TEST_F(CpuQuota, IsTheLeastAlongTheOwnPathInVersion1) {
  write("proc/self/mountinfo",
        "31 23 0:27 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
        "32 23 0:28 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
        "33 23 0:29 / /sys/fs/cgroup/cpu,cpuacct rw shared:9 - cgroup cgroup rw,cpu,cpuacct");
  write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/jobs/own\n0::/other");
  const std::string top = "sys/fs/cgroup/cpu,cpuacct";
  limit_version_1(top, -1);
  limit_version_1(top + "/other", 100000);
  EXPECT_EQ(quota(), UINT_MAX);
  limit_version_1(top + "/jobs/own", 500000);
  EXPECT_EQ(quota(), 5);
  limit_version_1(top + "/jobs", 300000);
  EXPECT_EQ(quota(), 3);
}

TEST_F(CpuQuota, FollowsAContainerThatMountsItsOwnGroupAsTheTop) {
  write("proc/self/mountinfo",
        "33 23 0:29 /docker/1f /sys/fs/cgroup/cpu ro - cgroup cgroup rw,cpu");
  write("proc/self/cgroup", "4:cpu:/docker/1f");
  limit_version_1("sys/fs/cgroup/cpu", 800000);
  limit_version_1("sys/fs/cgroup/cpu/worker", 200000);
  EXPECT_EQ(quota(), 8);
  write("proc/self/cgroup", "4:cpu:/docker/1f/worker");
  EXPECT_EQ(quota(), 2);
}

TEST(SocketPair, KeepsMessagesApartAndOutlivesTheOtherSide) {
  int ends[2];
  ASSERT_TRUE(os::open_socket_pair(ends));
  os::send_message(ends[0], "one");
  os::send_message(ends[0], "two");
  close(ends[0]);
  EXPECT_EQ(os::receive_message(ends[1]), "one");
  EXPECT_EQ(os::receive_message(ends[1]), "two");
  os::send_message(ends[1], "to nobody");
  EXPECT_EQ(os::receive_message(ends[1]), "");
  close(ends[1]);
}

}  // namespace
}  // namespace dynet::detail
