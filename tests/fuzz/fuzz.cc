// libFuzzer on each of our parsers: fuzz --parser=NAME CORPUS_FOLDER [libFuzzer's flags].
// Any input must be read, or refused with a std::exception that leaves the model as it was.

#define XXH_INLINE_ALL
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>

#include "dynet_lite/builders/tree_softmax.h"
#include "dynet_lite/devices/threads.h"
#include "dynet_lite/es.h"
#include "dynet_lite/params/files/input_file.h"
#include "dynet_lite/params/formats/safetensors.h"
#include "dynet_lite/runtime/init.h"
#include "dynet_lite/text/embeddings.h"
#include "dynet_lite/train/checkpoint.h"
#include "dynet_lite/train/trainers.h"
#include "support/files.h"
#include "support/images.h"
#include "support/small_model.h"

namespace dynet::test {
namespace {

using namespace std::string_literals;
using Seeds = std::vector<std::string>;

/// What a pipe holds without a reader.
constexpr size_t kLongestInput = 1 << 16;

void check(bool holds, const char* promise) {
  if (holds) return;
  std::cerr << "Broken promise: " << promise << '\n';
  std::abort();
}

template <class Action>
bool succeeds(const Action& action) {
  try {
    action();
    return true;
  } catch (const std::bad_alloc&) {
    check(false, "a small file needs little memory");
  } catch (const std::exception& error) {
    check(*error.what() != '\0', "an error says what is wrong");
  }
  return false;
}

/// Gives `read` the path of a pipe, which spares the disk.
template <class Read>
bool reads(const std::string& bytes, const Read& read) {
  int ends[2];
  check(pipe(ends) == 0 && write(ends[1], bytes.data(), bytes.size()) == std::ssize(bytes),
        "the input fits in a pipe");
  close(ends[1]);
  const bool accepted = succeeds([&] { read("/dev/fd/" + std::to_string(ends[0])); });
  close(ends[0]);
  return accepted;
}

const ScratchFolder& scratch() {
  static const ScratchFolder folder;
  return folder;
}

template <class Save>
std::string saved_by(const Save& save) {
  save(scratch().path("seed"));
  return read_file(scratch().path("seed"));
}

template <class FileLoader>
bool load_model(const std::string& bytes) {
  SmallModel small;
  const std::vector<float> before = small.weights();
  const bool loaded = reads(bytes, [&](auto path) { FileLoader(path).populate(small.model); });
  check(loaded || small.weights() == before, "a failed load changes nothing");
  reads(bytes, [&](auto path) { FileLoader(path).load_param(small.model, "/w"); });
  reads(bytes, [&](auto path) { FileLoader(path).load_lookup_param(small.model, "/e"); });
  return loaded;
}

Seeds text_seeds() {
  SmallModel small;
  const auto save = [&](const std::string& path) { TextFileSaver(path).save(small.model); };
  const std::string plain = saved_by(save);
  small.add_gradient(1);
  return {plain, saved_by(save),
          "#Parameter# /w {2} 0\r\n1 2\r\n#LookupParameter# /e {1,1} 0\n3\n"};
}

Seeds safetensors_seeds() {
  return {saved_by([](auto path) { save_safetensors(path, SmallModel().model); }),
          read_file(TEST_DATA_DIR "/types.safetensors")};
}

/// A run with every kind of state that a checkpoint holds.
struct Run {
  explicit Run(const StrategyFactory& strategy) : es(adam, options_for(strategy)) {
    checkpoint.add("model", model).add("adam", adam).add("es", es);
  }
  static ESOptions options_for(const StrategyFactory& strategy) {
    ESOptions options;
    options.population = 4;
    options.strategy = strategy;
    return options;
  }
  void step() {
    es.minimize([&](ComputationGraph& cg) {
      return squared_distance(parameter(cg, weights), lookup(cg, table, 1U));
    });
  }

  ParameterCollection model;
  Parameter weights = model.add_parameters({2});
  LookupParameter table = model.add_lookup_parameters(2, {2});
  AdamTrainer adam{model};
  ESTrainer es;
  Checkpoint checkpoint;
};

const std::vector<StrategyFactory>& strategies() {
  static const std::vector<StrategyFactory> all{openai_es(), pgpe(),       guided_es(),
                                                snes(),      sep_cma_es(), cma_es()};
  return all;
}

std::string field(uint64_t value) { return {reinterpret_cast<const char*>(&value), sizeof value}; }

/// The first byte picks the strategy. The rest is a whole file if it begins like one, and else a
/// payload, which gets its length and checksum here so that it reaches the parser.
bool load_checkpoint(const std::string& input) {
  if (input.empty()) return false;
  std::string bytes = input.substr(1);
  if (!bytes.starts_with(detail::kCheckpointMagic)) {
    bytes = std::string(detail::kCheckpointMagic) + field(1) + field(bytes.size()) + bytes +
            field(XXH3_64bits(bytes.data(), bytes.size()));
  }
  Run run(strategies()[static_cast<uint8_t>(input[0]) % strategies().size()]);
  const std::vector<float> before = as_vector(*run.weights.values());
  if (reads(bytes, [&](auto path) { run.checkpoint.load(path); })) {
    succeeds([&] { run.step(); });
    return true;
  }
  check(as_vector(*run.weights.values()) == before && run.es.generation() == 0,
        "a failed load changes nothing");
  return false;
}

Seeds checkpoint_seeds() {
  // Short numbers keep the engine's state from drawing most of the mutations.
  std::string ones;
  for (size_t i = 0; i <= std::mt19937::state_size; ++i) ones += "1 ";
  Seeds seeds;
  for (size_t kind = 0; kind < strategies().size(); ++kind) {
    Run run(strategies()[kind]);
    if (kind == 0) run.adam.exponential_moving_average(0.5F);
    run.step();
    std::istringstream(ones) >> *rndeng;
    const std::string file = saved_by([&](auto path) { run.checkpoint.save(path); });
    seeds.push_back(static_cast<char>(kind) + file.substr(24, file.size() - 32));
    if (kind == 0) seeds.push_back('\0' + file);
  }
  return seeds;
}

/// The first byte is the length of the file of labels, and the images follow that file.
bool load_idx(const std::string& input) {
  if (input.empty()) return false;
  const std::string labels = input.substr(1, static_cast<uint8_t>(input[0]));
  scratch().write("a-labels-idx1-ubyte", labels);
  scratch().write("a-images-idx3-ubyte", input.substr(1 + labels.size()));
  return succeeds([] {
    examples::Images images(scratch().path(""), "a");
    check(images.slice(images.size() - 1, 2).size() == 1, "the last image can be read");
  });
}

Seeds idx_seeds() {
  const std::string labels = "\0\0\x08\x01\0\0\0\x01\x07"s;
  const std::string images = "\0\0\x08\x03\0\0\0\x01\0\0\0\x1C\0\0\0\x1C"s;
  return {static_cast<char>(labels.size()) + labels + images + std::string(examples::kPixels, 9)};
}

bool load_numbers(const std::string& bytes) {
  return reads(bytes, [](auto path) {
    const Parameter read =
        ParameterCollection().add_parameters({2, 2}, ParameterInitFromFile(path));
    for (const float x : as_vector(*read.values())) check(std::isfinite(x), "numbers are finite");
  });
}

Seeds number_seeds() { return {"1.5 -2\n0 4e1\n", "\uFEFFa;b\r\n# c\r\n[1;+2]\r\n\"3\";1e-60"}; }

/// The arguments end at each NUL.
bool read_flags(const std::string& input) {
  std::string text = "program\0"s + input + '\0';
  std::vector<char*> arguments;
  for (size_t start = 0; start < text.size(); start = text.find('\0', start) + 1) {
    arguments.push_back(&text[start]);
  }
  int argc = static_cast<int>(arguments.size());
  arguments.push_back(nullptr);
  const std::vector<char*> before = arguments;
  char** argv = arguments.data();
  const bool accepted = succeeds([&] { extract_dynet_params(argc, argv); });
  check(argv[argc] == nullptr && (accepted || arguments == before), "bad flags are left in place");
  return accepted;
}

Seeds flag_seeds() {
  return {"--dynet-seed=3\0own\0--dynet_mem\0"s + "1,2,3\0--dynet-weight-decay=1e-6"s,
          "--dynet-devices\0CPU,GPU:1\0--dynet-threads=2\0--dynet-gpu\0--dynet-autobatch=0"s};
}

bool read_es_options(const std::string& json) {
  return succeeds([&] { parse_es_options(json); });
}

Seeds es_option_seeds() {
  return {R"({"population": 8, "sigma": 0.1, "strategy": {"name": "pgpe", "sigma_rate": 0.2},
              "shaping": "log_ranks", "seed": 1e3})",
          R"({"schedule": {"name": "linear_decay", "generations": 9, "last": 0.5}, // A comment.
              "sampler": {"name": "gaussian", "std": 2}, "columns": {"by_run": 0.5}})"};
}

bool load_words(const std::string& bytes) {
  Dict dict;
  ParameterCollection model;
  std::unordered_map<int, std::vector<float>> vectors;
  const bool tree =
      reads(bytes, [&](auto path) { HierarchicalSoftmaxBuilder(2, path, dict, model); });
  check(tree || dict.size() == 0, "a failed load adds no words");
  return reads(bytes, [&](auto path) { read_pretrained_embeddings(path, dict, vectors); }) || tree;
}

Seeds word_seeds() {
  return {"2 2\ncat 1 2\ndog 3 4\n", read_file(TEST_DATA_DIR "/word_paths.txt")};
}

struct Parser {
  std::string_view name;
  /// Returns whether the input was accepted.
  bool (*parse)(const std::string& input);
  /// The first is an input that must be accepted.
  Seeds (*seeds)();
};

constexpr Parser kParsers[] = {
    {"text", load_model<TextFileLoader>, text_seeds},
    {"safetensors", load_model<SafetensorsLoader>, safetensors_seeds},
    {"checkpoint", load_checkpoint, checkpoint_seeds},
    {"idx", load_idx, idx_seeds},
    {"numbers", load_numbers, number_seeds},
    {"flags", read_flags, flag_seeds},
    {"es_options", read_es_options, es_option_seeds},
    {"words", load_words, word_seeds},
};

const Parser* chosen = nullptr;

void start(const std::string& flag, const std::filesystem::path& corpus) {
  chosen = std::ranges::find(kParsers, flag.substr(flag.find('=') + 1), &Parser::name);
  check(chosen != std::end(kParsers), "--parser names a parser");
  detail::set_thread_count(1);
  reset_rng(1);
  const Seeds seeds = chosen->seeds();
  check(chosen->parse(seeds.front()), "the first seed gets through the parser");
  std::filesystem::create_directories(corpus);
  for (size_t i = 0; i < seeds.size(); ++i) {
    std::ofstream(corpus / ("seed" + std::to_string(i)), std::ios::binary) << seeds[i];
  }
}

}  // namespace
}  // namespace dynet::test

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  dynet::test::check(*argc >= 3, "the arguments are --parser=NAME and a folder");
  dynet::test::start((*argv)[1], (*argv)[2]);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  if (size < dynet::test::kLongestInput - 64) dynet::test::chosen->parse({data, size});
  return 0;
}
