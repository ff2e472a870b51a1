#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <csignal>
#include <functional>
#include <future>
#include <set>
#include <thread>

#include <boost/serialization/vector.hpp>
#include <gmock/gmock.h>

#include "dynet_lite/devices/noise/streams.h"
#include "dynet_lite/params/formats/safetensors.h"
#include "dynet_lite/runtime/init.h"
#include "dynet_lite/serialized.h"
#include "dynet_lite/train/checkpoint_file.h"
#include "dynet_lite/train/trainers.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/small_model.h"

namespace dynet {
namespace {

using test::read_file;
using test::ScratchFolder;
using test::SmallModel;
using testing::ElementsAre;

/// A training run whose gradients are noise.
struct Job : SmallModel {
  Job() : SmallModel(0.01F) {
    checkpoint.add("model", model).add("adam", adam).add("rows", serialized(rows));
  }
  void train(int steps) {
    for (int i = 0; i < steps; ++i) {
      rows.push_back((*rndeng)() % 4);
      add_gradient(rows.back());
      adam.update();
    }
  }

  AdamTrainer adam{model};
  std::vector<unsigned> rows;
  Checkpoint checkpoint;
};

class Checkpoints : public testing::Test {
 protected:
  /// Everything that a checkpoint restores.
  std::string bytes_of(const Job& job) {
    job.checkpoint.save(path_);
    return read_file(path_);
  }

  ScratchFolder folder_;
  std::string path_ = folder_.path("run.ckpt");
};

TEST_F(Checkpoints, ResumeExactly) {
  Job unbroken;
  unbroken.train(5);
  const std::string halfway = folder_.write("halfway", bytes_of(unbroken));
  unbroken.train(5);
  const std::string end = bytes_of(unbroken);

  reset_rng(99);
  Job resumed;
  resumed.add_gradient(0);
  resumed.checkpoint.load(halfway);
  resumed.train(5);
  EXPECT_EQ(resumed.weights(), unbroken.weights());
  EXPECT_EQ(bytes_of(resumed), end);
}

TEST_F(Checkpoints, StoredOnesStillLoad) {
  reset_rng(1);
  Job expected;
  expected.train(3);
  const uint64_t draws = noise_state().draws;
  for (const char* name : {"/version1.ckpt", "/version1_threads.ckpt"}) {
    Job loaded;
    loaded.checkpoint.load(TEST_DATA_DIR + std::string(name));
    EXPECT_THAT(loaded.weights(),
                testing::Pointwise(testing::FloatNear(1e-6F), expected.weights()));
    EXPECT_EQ(loaded.rows, expected.rows);
    EXPECT_EQ(loaded.adam.updates, 3);
    EXPECT_EQ(noise_state().draws, draws);
  }
  // The second was saved after one more thread had drawn.
  EXPECT_EQ(std::async(std::launch::async, noise_state).get().thread, 2U);
}

TEST_F(Checkpoints, TheModelLoadsAlone) {
  Job job;
  job.train(2);
  job.checkpoint.save(path_);
  SmallModel alone;
  Checkpoint().add("model", alone.model).load(path_);
  EXPECT_EQ(alone.weights(), job.weights());
  EXPECT_ERROR(Checkpoint().add("net", alone.model).load(path_), "run.ckpt", "\"net\"",
               "\"model\"");
  EXPECT_ERROR(job.checkpoint.add("adam", alone.model), "taken");
  ParameterCollection smaller;
  smaller.add_parameters({5, 7}, "w");
  EXPECT_ERROR(Checkpoint().add("model", smaller).load(path_), "no place", "e\"");
}

using Key = std::pair<uint64_t, uint64_t>;

Key next_key() {
  const detail::NoiseKey key = detail::next_noise_key();
  return {key.seed, key.stream};
}

Key key_of_a_new_thread() { return std::async(std::launch::async, next_key).get(); }

TEST_F(Checkpoints, WeightsAloneLeaveTheRandomStateAlone) {
  Job job;
  job.checkpoint.save(path_);
  job.train(2);
  const Key first_thread = key_of_a_new_thread();
  const uint64_t draws = noise_state().draws;
  const std::mt19937 engine = *rndeng;
  const uint64_t version = job.matrix.get_storage().version();
  Checkpoint().add("model", job.model).load(path_);
  EXPECT_EQ(noise_state().draws, draws);
  EXPECT_TRUE(*rndeng == engine);
  EXPECT_NE(key_of_a_new_thread(), first_thread);
  EXPECT_GT(job.matrix.get_storage().version(), version);
}

TEST_F(Checkpoints, NewThreadsGoOnAsInAnUnbrokenRun) {
  Job job;
  key_of_a_new_thread();
  job.checkpoint.save(path_);
  const Key second = key_of_a_new_thread();
  for (const unsigned seed : {1, 99}) {
    reset_rng(seed);
    job.checkpoint.load(path_);
    EXPECT_EQ(key_of_a_new_thread(), second);
  }
}

TEST_F(Checkpoints, AThreadThatLivesThroughALoadKeepsOnlyNoiseThatItChose) {
  Job job;
  const Key used = key_of_a_new_thread();
  job.checkpoint.save(path_);
  reset_rng(1);
  const auto load_elsewhere = [&] { std::thread([&] { job.checkpoint.load(path_); }).join(); };
  std::thread([&] {
    noise_state();  // Takes the number of the thread that drew `used`.
    load_elsewhere();
    EXPECT_NE(next_key(), used);
    set_noise_state({7, 8, 9});
    load_elsewhere();
    EXPECT_EQ(noise_state().draws, 9U);
  }).join();
}

TEST_F(Checkpoints, NoThreadRepeatsTheNoiseOfAnother) {
  std::set<Key> keys{next_key()};
  std::thread([&] {
    set_noise_thread(2);
    keys.insert(next_key());
  }).join();
  keys.insert({key_of_a_new_thread(), key_of_a_new_thread()});
  detail::resume_thread_numbering({1, 1 << 20});  // The numbers have run out.
  keys.insert(key_of_a_new_thread());
  Job().checkpoint.load(TEST_DATA_DIR "/version1.ckpt");  // It has no count of threads.
  keys.insert({key_of_a_new_thread(), key_of_a_new_thread()});
  EXPECT_EQ(keys.size(), 7U);
}

TEST_F(Checkpoints, ThreadsThatRanEvolutionAreNotCounted) {
  const Job job;
  const std::string before = bytes_of(job);
  std::thread([] {
    const detail::NoiseScope scope(5);
    next_key();
  }).join();
  EXPECT_TRUE(bytes_of(job) == before);
}

TEST_F(Checkpoints, OneFromANewerBoostLoads) {
  Job source;
  source.train(2);
  const std::string bytes = bytes_of(source);
  std::string payload = bytes.substr(24, bytes.size() - 32);
  const std::string signature = "serialization::archive";
  for (size_t at = 0; (at = payload.find(signature, at)) != std::string::npos;) {
    payload[at += signature.size()] = 99;
  }
  detail::write_framed(
      path_, [&](std::streambuf& sink) { sink.sputn(payload.data(), std::ssize(payload)); });
  Job target;
  target.checkpoint.load(path_);
  EXPECT_EQ(target.weights(), source.weights());
  EXPECT_EQ(target.rows, source.rows);
  int other = 0;
  EXPECT_ERROR(Checkpoint().add("rows", serialized(other)).load(path_), "newer Boost", "99");
}

TEST_F(Checkpoints, StateOfAWiderTypeIsRefused) {
  double saved = 0.1;
  Checkpoint().add("best", serialized(saved)).save(path_);
  float loaded = 5;
  EXPECT_ERROR(Checkpoint().add("best", serialized(loaded)).load(path_), "\"best\"", "type");
  EXPECT_EQ(loaded, 5);
}

TEST_F(Checkpoints, OneWithANameTwiceStillLoads) {
  ParameterCollection source;
  ParameterCollection target;
  for (const float value : {1.F, 2.F}) {
    source.add_parameters({1}, ParameterInitConst(value)).get_storage().name = "/_0";
    target.add_parameters({1});
  }
  Checkpoint().add("model", source).save(path_);
  Checkpoint().add("model", target).load(path_);
  EXPECT_EQ(as_scalar(target.parameters_list()[1]->values), 2);
}

TEST_F(Checkpoints, ACutOrDamagedFileChangesNothing) {
  Job source;
  source.train(2);
  const std::string good = bytes_of(source);
  Job target;
  const std::string before = bytes_of(target);
  const auto load = [&](const std::string& bytes) {
    target.checkpoint.load(folder_.write("bad.ckpt", bytes));
  };
  for (size_t at = 0; at < good.size(); at += at < 64 || at + 64 > good.size() ? 1 : 37) {
    EXPECT_ERROR(load(good.substr(0, at)), "bad.ckpt", "cut short");
    std::string damaged = good;
    damaged[at] ^= 4;
    EXPECT_ERROR(load(damaged), "bad.ckpt", at < 24 ? "checkpoint" : "checksum");
  }
  EXPECT_ERROR(load(good + '\n'), "damaged");
  EXPECT_ERROR(load(std::string(good).replace(8, 1, "\2")), "version 2");
  EXPECT_ERROR(load("22 serialization::archive 12"), "DyNet 1");
  EXPECT_ERROR(TextFileLoader(path_).populate(target.model), "Checkpoint::load");
  EXPECT_EQ(bytes_of(target), before);
}

TEST_F(Checkpoints, AnItemThatDoesNotFitUndoesTheOthers) {
  Job source;
  source.train(2);
  source.checkpoint.save(path_);
  SmallModel target;
  const std::vector<float> before = target.weights();
  const uint64_t draws = noise_state().draws;
  MomentumSGDTrainer momentum(target.model);
  std::vector<unsigned> rows{7};
  Checkpoint checkpoint;
  checkpoint.add("model", target.model).add("adam", momentum).add("rows", serialized(rows));
  EXPECT_ERROR(checkpoint.load(path_), "run.ckpt", "\"adam\"", "MomentumSGDTrainer");
  EXPECT_THAT(rows, ElementsAre(7));
  EXPECT_EQ(target.weights(), before);
  EXPECT_EQ(noise_state().draws, draws);

  EXPECT_ERROR(Checkpoint().add("model", target.head).load(path_), "w {5,7}", "/head/b {2}");
  target.model.add_parameters({1}, "extra");
  EXPECT_ERROR(checkpoint.load(path_), "/extra");
}

TEST_F(Checkpoints, AFailedLoadUndoesTheDrawsOfItsItems) {
  struct Drawing {
    void save(std::ostream& /*out*/) const {}
    void populate(std::istream& /*in*/) const { rndeng->discard(1); }
  };
  Job source;
  source.checkpoint.add("drawing", Drawing{}).save(path_);
  MomentumSGDTrainer momentum(source.model);
  const std::mt19937 before = *rndeng;
  EXPECT_ERROR(Checkpoint().add("drawing", Drawing{}).add("adam", momentum).load(path_),
               "MomentumSGDTrainer");
  EXPECT_TRUE(*rndeng == before);
}

TEST_F(Checkpoints, AProcessKilledWhileSavingLeavesAWholeFile) {
  ParameterCollection model;
  // On the CPU, as a forked process cannot use its parent's GPU.
  const Parameter w =
      model.add_parameters({20'000}, ParameterInitConst(0), "", &detail::host_device());
  Checkpoint checkpoint;
  checkpoint.add("model", model).save(path_);
  const auto save_forever = [&](int closed_once_started) noexcept {
    for (int save = 1;; ++save) {
      TensorTools::constant(*w.values(), static_cast<float>(save));
      checkpoint.save(path_);
      if (save == 1) close(closed_once_started);
    }
  };
  for (int round = 0; round < 30; ++round) {
    int started[2];
    ASSERT_EQ(pipe(started), 0);
    const pid_t child = fork();
    ASSERT_GE(child, 0);
    if (child == 0) save_forever(started[1]);
    close(started[1]);
    char none = 0;
    ASSERT_EQ(read(started[0], &none, 1), 0);
    close(started[0]);
    usleep(round * 97);
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);

    checkpoint.load(path_);
    const std::vector<float> weights = as_vector(*w.values());
    ASSERT_GE(weights[0], 1);
    ASSERT_THAT(weights, testing::Each(weights[0]));
  }
}

/// Makes writes fail, as on a full disk, once a file has `bytes` bytes.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) {
    getrlimit(RLIMIT_FSIZE, &old_);
    const rlimit limit{bytes, old_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &old_);
    std::signal(SIGXFSZ, old_handler_);
  }

 private:
  rlimit old_{};
  void (*old_handler_)(int) = std::signal(SIGXFSZ, SIG_IGN);
};

TEST(Saving, AFullDiskIsAnErrorAndTheOldFileSurvives) {
  const ScratchFolder folder;
  const std::string path = folder.write("model", "the old file");
  const Job job;
  const auto in_parts = [&](bool append) {
    TextFileSaver saver(path, append);
    saver.save(job.bias);
    saver.save(job.matrix);
  };
  const std::function<void()> saves[] = {[&] { job.checkpoint.save(path); },
                                         [&] { save_safetensors(path, job.model); },
                                         [&] { TextFileSaver(path).save(job.model); },
                                         [&] { in_parts(false); }, [&] { in_parts(true); }};
  for (const auto& save : saves) {
    const auto on_full_disk = [&] {
      const FileSizeLimit limit(200);
      save();
    };
    EXPECT_ERROR(on_full_disk(), path, "File too large", "old file is unchanged");
    EXPECT_EQ(read_file(path), "the old file");
    EXPECT_EQ(folder.file_count(), 1U);
  }
}

TEST(Saving, KeepsTheOwnerAndTheAttributes) {
  const ScratchFolder folder;
  const std::string path = folder.write("model", "old");
  const bool has_attributes = setxattr(path.c_str(), "user.origin", "lab", 3, 0) == 0;
  const bool given_away = chown(path.c_str(), 1234, 5678) == 0;
  if (!has_attributes && !given_away) GTEST_SKIP() << "it takes root, or extended attributes";
  struct stat before {
  }, after{};
  stat(path.c_str(), &before);
  save_safetensors(path, SmallModel().model);
  stat(path.c_str(), &after);
  EXPECT_EQ(after.st_uid, before.st_uid);
  EXPECT_EQ(after.st_gid, before.st_gid);
  EXPECT_EQ(getxattr(path.c_str(), "user.origin", nullptr, 0), has_attributes ? 3 : -1);
}

TEST(Saving, LeavesTheOldModelToAHardLink) {
  const ScratchFolder folder;
  std::filesystem::create_hard_link(folder.write("last", "old"), folder.path("best"));
  save_safetensors(folder.path("last"), SmallModel().model);
  EXPECT_EQ(read_file(folder.path("best")), "old");
}

TEST(Saving, FollowsLinksAndKeepsPermissions) {
  namespace fs = std::filesystem;
  const ScratchFolder folder;
  const std::string real = folder.write("real", "old");
  fs::permissions(real, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("real", folder.path("link"));
  const SmallModel small;
  TextFileSaver(folder.path("link")).save(small.model);
  EXPECT_TRUE(fs::is_symlink(folder.path("link")));
  EXPECT_THAT(read_file(real), testing::StartsWith("#Parameter# /w"));
  EXPECT_EQ(fs::status(real).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_ERROR(TextFileSaver{folder.path("no/folder")}, "no/folder", "No such file");
  EXPECT_ERROR(TextFileSaver{folder.path("")}, "directory");
}

}  // namespace
}  // namespace dynet
