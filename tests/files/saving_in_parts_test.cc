#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <functional>

#include <gmock/gmock.h>

#include "dynet_lite/params/formats/io.h"
#include "support/errors.h"
#include "support/files.h"

namespace dynet {
namespace {

using test::read_file;

/// An old file holds an encoder of 1 and a decoder of 2. The new ones are 3 and 4.
class SavingInParts : public testing::Test {
 protected:
  SavingInParts() {
    TextFileSaver saver(path_);
    saver.save(filled(1), "/encoder");
    saver.save(filled(2), "/decoder");
    old_ = read_file(path_);
  }
  ~SavingInParts() override { EXPECT_EQ(folder_.file_count(), 1U); }

  /// On the CPU, as a forked process cannot use its parent's GPU.
  static Parameter filled(float value, unsigned size = 1) {
    return ParameterCollection().add_parameters({size}, ParameterInitConst(value), "",
                                                &detail::host_device());
  }
  float loaded(const std::string& key) const {
    Parameter parameter = filled(0);
    TextFileLoader(path_).populate(parameter, key);
    return as_scalar(*parameter.values());
  }
  /// Returns its status, as waitpid has it.
  static int in_child(const std::function<void()>& action) {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) {
      [&]() noexcept { action(); }();
      _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    return status;
  }

  test::ScratchFolder folder_;
  std::string path_ = folder_.path("model");
  std::string old_;
  Parameter encoder_ = filled(3), decoder_ = filled(4);
};

TEST_F(SavingInParts, TheOldFileStaysUntilTheNewOneHasAllItsKeys) {
  TextFileSaver saver(path_);
  saver.save(encoder_, "/encoder");
  EXPECT_EQ(read_file(path_), old_);
  EXPECT_EQ(folder_.file_count(), 1U);
  saver.save(decoder_, "/decoder");
  EXPECT_THAT(read_file(path_), testing::ContainsRegex("encoder.*\\+3.*decoder.*\\+4"));
  saver.save(decoder_, "/more");
  EXPECT_THAT(read_file(path_), testing::HasSubstr("/more"));
}

TEST_F(SavingInParts, ALoaderSeesWhatALivingSaverHasWritten) {
  {
    TextFileSaver saver(folder_.path("./model"));
    saver.save(encoder_, "/encoder");
    EXPECT_EQ(loaded("/encoder"), 3);
    EXPECT_EQ(loaded("/decoder"), 2);
    EXPECT_EQ(read_file(path_), old_);
  }
  EXPECT_EQ(loaded("/encoder"), 3);
  EXPECT_ERROR(loaded("/decoder"), "no #Parameter#");
}

TEST_F(SavingInParts, AnExceptionOrARefusedKeyKeepsTheOldFile) {
  const auto interrupted = [&] {
    TextFileSaver saver(path_);
    saver.save(encoder_, "/encoder");
    throw std::runtime_error("the program's own");
  };
  EXPECT_ERROR(interrupted(), "own");
  {
    TextFileSaver saver(path_);
    saver.save(encoder_, "/encoder");
    EXPECT_ERROR(saver.save(decoder_, "/my decoder"), "space");
    saver.save(encoder_, "/other");
  }
  EXPECT_EQ(read_file(path_), old_);
  {
    TextFileSaver saver(path_);
    EXPECT_ERROR(saver.save(decoder_, "/my decoder"), "space");
    saver.save(decoder_, "/my-decoder");
  }
  EXPECT_THAT(read_file(path_), testing::StartsWith("#Parameter# /my-decoder"));
}

TEST_F(SavingInParts, OnlyAProgramThatExitsWellReplacesTheOldFile) {
  const auto save_and = [&](void (*end)()) {
    in_child([&] {
      TextFileSaver saver(path_);
      saver.save(encoder_, "/encoder");
      end();
    });
  };
  save_and([] { raise(SIGKILL); });
  save_and([] { std::exit(1); });
  EXPECT_EQ(read_file(path_), old_);
  save_and([] { std::exit(0); });
  EXPECT_EQ(loaded("/encoder"), 3);
}

TEST_F(SavingInParts, AChildLeavesItsParentsPendingSaveAlone) {
  TextFileSaver saver(path_);
  saver.save(encoder_, "/encoder");
  in_child([] { std::exit(0); });
  EXPECT_EQ(read_file(path_), old_);
}

TEST_F(SavingInParts, ALaterSaverFollowsOneThatStillLives) {
  {
    TextFileSaver first(path_);
    first.save(encoder_, "/first");
    TextFileSaver(path_, /*append=*/true).save(decoder_, "/appended");
    first.save(encoder_, "/last");
  }
  EXPECT_THAT(read_file(path_), testing::ContainsRegex("^#Parameter# /first.*/appended.*/last"));
  {
    TextFileSaver first(path_);
    first.save(encoder_, "/first");
    TextFileSaver(path_).save(decoder_, "/first");
  }
  EXPECT_EQ(loaded("/first"), 4);
}

TEST_F(SavingInParts, APartWhoseProcessWasKilledDoesNotCount) {
  const Parameter large = filled(5, 100'000);
  for (const bool append : {true, false}) {
    folder_.write("model", old_);
    const int status = in_child([&] {
      const rlimit file_size{1 << 20, 1 << 20}, no_core{0, 0};
      setrlimit(RLIMIT_FSIZE, &file_size);
      setrlimit(RLIMIT_CORE, &no_core);
      std::signal(SIGXFSZ, SIG_DFL);
      TextFileSaver saver(path_, append);
      if (!append) {
        saver.save(filled(1), "/encoder");
        saver.save(filled(2), "/decoder");
      }
      saver.save(large, "/large");
    });
    ASSERT_EQ(WTERMSIG(status), SIGXFSZ);
    ASSERT_GT(read_file(path_).size(), old_.size());

    ParameterCollection model;
    model.add_parameters({1});
    const Parameter second = model.add_parameters({1});
    TextFileLoader(path_).populate(model);
    EXPECT_EQ(as_scalar(*second.values()), 2);
    TextFileSaver(path_, /*append=*/true).save(encoder_, "/next");
    EXPECT_EQ(read_file(path_), old_ + "#Parameter# /next {1} 17 ZERO_GRAD\n+3.00000000e+00 \n");
  }
}

TEST_F(SavingInParts, OneLoaderFollowsAFileThatChanges) {
  TextFileLoader loader(path_);
  Parameter target = filled(0);
  loader.populate(target, "/decoder");
  TextFileSaver(path_).save(decoder_, "/decoder");
  const uint64_t version = target.get_storage().version();
  loader.populate(target, "/decoder");
  EXPECT_EQ(as_scalar(*target.values()), 4);
  EXPECT_GT(target.get_storage().version(), version);
}

}  // namespace
}  // namespace dynet
