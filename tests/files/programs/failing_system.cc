// Saves and loads while the system fails. A program of its own, because it replaces operator new
// and some system calls.

#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <functional>
#include <new>

#include <gmock/gmock.h>

#include "dynet_lite/params/formats/safetensors.h"
#include "dynet_lite/report/metrics.h"
#include "dynet_lite/serialized.h"
#include "dynet_lite/text/embeddings.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/small_model.h"

namespace {

/// Lets that many calls through and fails the next. It fails none while it is negative.
struct Fuse {
  bool blows() { return calls_left >= 0 && calls_left-- == 0; }
  long calls_left = -1;
};

Fuse allocations, syncs, closes, writes;
bool is_mount_point = false;
size_t bytes_read = 0;
std::function<void()> before_read;

int failure(int error) {
  errno = error;
  return -1;
}

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

void* operator new(size_t bytes) {
  void* memory = allocations.blows() ? nullptr : std::malloc(std::max<size_t>(bytes, 1));
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t /*bytes*/) noexcept {
  std::free(memory);
}

extern "C" int fsync(int /*file*/) { return syncs.blows() ? failure(EIO) : 0; }
extern "C" int close(int file) {
  const int result = real<int(int)>("close")(file);
  return closes.blows() ? failure(EDQUOT) : result;
}
extern "C" int rename(const char* from, const char* to) noexcept {
  return is_mount_point ? failure(EBUSY) : real<int(const char*, const char*)>("rename")(from, to);
}
extern "C" ssize_t pwrite(int file, const void* bytes, size_t count, off_t offset) {
  if (writes.blows()) return failure(ENOSPC);
  return real<ssize_t(int, const void*, size_t, off_t)>("pwrite")(file, bytes, count, offset);
}
extern "C" ssize_t pread(int file, void* bytes, size_t count, off_t offset) {
  if (before_read) before_read();
  const ssize_t done =
      real<ssize_t(int, void*, size_t, off_t)>("pread")(file, bytes, count, offset);
  bytes_read += done;
  return done;
}

namespace dynet {
namespace {

using test::read_file;
using test::SmallModel;
using Action = std::function<void()>;

/// Runs `action` with the fuse set to 0, 1, 2 and so on, until it holds. Returns how many runs
/// threw.
int at_each_failure(Fuse& fuse, const Action& prepare, const Action& action,
                    const std::function<void(bool threw)>& check) {
  int throws = 0;
  for (long calls = 0, left = -1; left < 0 && !testing::Test::HasFailure(); ++calls) {
    prepare();
    bool threw = false;
    fuse.calls_left = calls;
    try {
      action();
    } catch (const std::exception&) {
      threw = true;
    }
    left = std::exchange(fuse.calls_left, -1);
    SCOPED_TRACE(calls);
    check(threw);
    throws += threw ? 1 : 0;
  }
  return throws;
}

/// Something of every kind that can be saved.
struct Saved : SmallModel {
  explicit Saved(int number) : step(number) {
    read_sentence("a-word-too-long-to-lie-in-its-string b c d", words);
    metrics.add("a \"name\" too long to lie in its string", 0, number);
    checkpoint.add("model", model).add("step", serialized(step)).add("metrics", metrics);
  }

  int step;
  Dict words;
  Metrics metrics;
  Checkpoint checkpoint;
};

using Transfer = std::function<void(Saved&, const std::string& path)>;

struct Format {
  const char* name;
  Transfer save;
  /// Null unless it loads the model.
  Transfer load = nullptr;
};

const Format kModelFormats[] = {
    {"checkpoint", [](Saved& s, auto& path) { s.checkpoint.save(path); },
     [](Saved& s, auto& path) { s.checkpoint.load(path); }},
    {"safetensors", [](Saved& s, auto& path) { save_safetensors(path, s.model); },
     [](Saved& s, auto& path) { load_safetensors(path, s.model); }},
    {"text", [](Saved& s, auto& path) { save_dynet_model(path, &s.model); },
     [](Saved& s, auto& path) { load_dynet_model(path, &s.model); }}};

const Format kOtherFormats[] = {
    {"appended", [](Saved& s, auto& path) { TextFileSaver(path, true).save(s.model, "/more"); }},
    {"parts",
     [](Saved& s, auto& path) {
       TextFileSaver saver(path);
       saver.save(s.matrix);
       saver.save(s.table);
     }},
    {"embeddings",
     [](Saved& s, auto& path) { save_pretrained_embeddings(path, s.words, s.table); }},
    {"csv", [](Saved& s, auto& path) { s.metrics.write_csv(path); }},
    {"svg", [](Saved& s, auto& path) { s.metrics.write_svg(path); }}};

class Failing : public testing::Test {
 protected:
  ~Failing() override {
    is_mount_point = false;
    before_read = nullptr;
  }

  void expect_whole_files(const Format& format, Fuse& fuse) {
    SCOPED_TRACE(format.name);
    std::filesystem::remove(path_);
    format.save(old_, path_);
    const std::string old_bytes = read_file(path_);
    const Action save = [&] { format.save(new_, path_); };
    save();
    const std::string new_bytes = read_file(path_);
    const auto check = [&](bool threw) {
      const std::string bytes = read_file(path_);
      // The last sync is that of the folder, after the file has been replaced.
      const bool replaced = !threw || (&fuse == &syncs && bytes != old_bytes);
      EXPECT_TRUE(bytes == (replaced ? new_bytes : old_bytes));
      EXPECT_EQ(folder_.file_count(), 1U);
    };
    EXPECT_GT(at_each_failure(
                  fuse, [&] { folder_.write("file", old_bytes); }, save, check),
              0);
  }

  test::ScratchFolder folder_;
  std::string path_ = folder_.path("file");
  Saved old_{1}, new_{2};
};

TEST_F(Failing, ASaveWritesTheWholeFileOrThrows) {
  for (Fuse* fuse : {&allocations, &writes, &syncs, &closes}) {
    for (const Format& format : kModelFormats) expect_whole_files(format, *fuse);
    for (const Format& format : kOtherFormats) expect_whole_files(format, *fuse);
  }
}

TEST_F(Failing, ASaverNeedsNoMemoryToReplaceAnotherModelAsItEnds) {
  const auto save_other = [&] { TextFileSaver(path_).save(old_.model, "/other"); };
  const auto check = [&](bool threw) {
    EXPECT_THAT(read_file(path_),
                testing::StartsWith(threw ? "#Parameter# /other" : "#Parameter# /w"));
  };
  at_each_failure(
      allocations, save_other, [&] { TextFileSaver(path_).save(new_.model); }, check);
}

TEST_F(Failing, ALoadShortOfMemoryChangesNothing) {
  for (const Format& format : kModelFormats) {
    SCOPED_TRACE(format.name);
    format.save(new_, path_);
    std::optional<Saved> target;
    const auto prepare = [&] { target.emplace(1).model.copy_from(old_.model); };
    const auto check = [&](bool threw) {
      EXPECT_EQ(target->weights(), (threw ? old_ : new_).weights());
      const int number = threw || &format != kModelFormats ? 1 : 2;
      EXPECT_EQ(target->step, number);
      EXPECT_EQ(target->metrics.series().at(0).points.at(0).value, number);
    };
    EXPECT_GT(at_each_failure(
                  allocations, prepare, [&] { format.load(*target, path_); }, check),
              0);
  }
}

template <class FileLoader>
void expect_whole_additions(const std::string& path, const std::string& key) {
  ParameterCollection root;
  ParameterCollection child;
  const auto prepare = [&] { child = (root = ParameterCollection()).add_subcollection(); };
  const auto check = [&](bool threw) {
    for (const ParameterCollection& model : {root, child}) {
      EXPECT_EQ(model.size(), threw ? 0U : 1U);
      EXPECT_EQ(model.get_storage().all_params.size(), model.size());
    }
    EXPECT_EQ(FileLoader(path).load_param(child, key).get_fullname(), threw ? key : key + "_1");
  };
  at_each_failure(
      allocations, prepare, [&] { FileLoader(path).load_param(child, key); }, check);
}

TEST_F(Failing, LoadParamShortOfMemoryAddsNothing) {
  const std::string key = "/a-key-too-long-to-lie-in-its-string";
  TextFileSaver(path_).save(new_.model, key);
  expect_whole_additions<TextFileLoader>(path_, key + "/w");
  save_safetensors(path_, new_.model, key);
  expect_whole_additions<SafetensorsLoader>(path_, key + "/w");
}

TEST_F(Failing, EmbeddingsShortOfMemoryAddNoWords) {
  save_pretrained_embeddings(path_, new_.words, new_.table);
  Dict words;
  std::unordered_map<int, std::vector<float>> vectors;
  const auto prepare = [&] {
    words.clear();
    vectors = {{words.convert("b"), {7}}};
  };
  const auto check = [&](bool threw) {
    EXPECT_EQ(words.size(), threw ? 1U : 4U);
    EXPECT_EQ(words.contains(new_.words.convert(0)), !threw);
    EXPECT_EQ(vectors.size(), words.size());
    EXPECT_EQ(vectors.at(0).size(), threw ? 1U : 3U);
  };
  at_each_failure(
      allocations, prepare, [&] { read_pretrained_embeddings(path_, words, vectors); }, check);
}

TEST_F(Failing, AFileThatIsWrittenDuringALoadIsAnErrorThatChangesNothing) {
  const std::vector<float> before = old_.weights();
  const Action cut = [&] { std::filesystem::resize_file(path_, 0); };
  const Action touch = [&] {
    std::filesystem::last_write_time(path_, std::filesystem::file_time_type());
  };
  for (const Format& format : kModelFormats) {
    for (const Action& change : {cut, touch}) {
      for (const int reads : {0, 1}) {
        format.save(new_, path_);
        before_read = [&, fuse = Fuse{reads}]() mutable {
          if (fuse.blows()) change();
        };
        EXPECT_ERROR(format.load(old_, path_), path_, "changed while it was being read");
        before_read = nullptr;
      }
    }
  }
  EXPECT_EQ(old_.weights(), before);
}

TEST_F(Failing, AFileThatIsSavedAnewDuringALoadStillLoads) {
  for (const Format& format : kModelFormats) {
    format.save(new_, path_);
    Saved target(3);
    before_read = [&, fuse = Fuse{1}]() mutable {
      if (fuse.blows()) format.save(old_, path_);
    };
    format.load(target, path_);
    before_read = nullptr;
    EXPECT_EQ(target.weights(), new_.weights());
  }
}

TEST_F(Failing, AMountedFileIsWrittenOverAndOneWholeCopyAlwaysRemains) {
  for (const Format& format : kModelFormats) {
    for (const std::string& old_bytes : {std::string("short"), std::string(100'000, 'x')}) {
      format.save(new_, path_);
      const std::string new_bytes = read_file(path_);
      is_mount_point = true;
      const auto check = [&](bool threw) {
        for (const auto& entry : std::filesystem::directory_iterator(folder_.path(""))) {
          if (entry.path() == path_) continue;
          EXPECT_TRUE(threw && read_file(entry.path()) == new_bytes);
          EXPECT_ERROR(format.load(old_, path_), path_);
          std::filesystem::remove(entry.path());
          return;
        }
        EXPECT_TRUE(read_file(path_) == (threw ? old_bytes : new_bytes));
      };
      at_each_failure(
          writes, [&] { folder_.write("file", old_bytes); }, [&] { format.save(new_, path_); },
          check);
    }
  }
}

TEST_F(Failing, LoadingKeyByKeyReadsTheFileOnlyAFewTimes) {
  ParameterCollection model;
  while (model.size() < 300) model.add_parameters({2});
  const auto times_read = [&](Loader&& loader) {
    bytes_read = 0;
    for (const auto& storage : model.parameters_list()) {
      Parameter parameter(storage);
      loader.populate(parameter, storage->name);
    }
    return bytes_read / std::filesystem::file_size(path_);
  };
  TextFileSaver(path_).save(model);
  EXPECT_LE(times_read(TextFileLoader(path_)), 3U);
  save_safetensors(path_, model);
  EXPECT_LE(times_read(SafetensorsLoader(path_)), 3U);
}

}  // namespace
}  // namespace dynet
