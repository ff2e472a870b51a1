// Every primitive on GPU:0 against the CPU, on seeded random shapes.

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>
#include <thread>

#include "cuda/device/fixture.h"
#include "dynet_lite/devices/built_in_functors.h"
#include "dynet_lite/devices/cuda/kernels/divisor.h"
#include "dynet_lite/devices/layout.h"
#include "dynet_lite/devices/noise/noise.h"
#include "dynet_lite/devices/program.h"
#include "dynet_lite/devices/update.h"
#include "dynet_lite/devices/util/error.h"
#include "support/errors.h"

namespace dynet::detail {
namespace {

using Kind = Distribution::Kind;
using math::kInfinity;
using math::kNotANumber;
constexpr float kRounding = 1e-5F;
constexpr float kLongSum = 5e-4F;

TEST(Divisor, AgreesWithDivisionAtEveryMagnitude) {
  std::mt19937_64 random(1);
  const auto any = [&] { return random() >> (1 + random() % 63); };
  for (int i = 0; i < 100000; ++i) {
    const size_t divisor = std::max<size_t>(any(), 1);
    const size_t multiple = any() / divisor * divisor;
    for (const size_t number : {any(), multiple, multiple - (multiple > 0 ? 1 : 0)}) {
      const auto [quotient, remainder] = cuda::Divisor(divisor).divide(number);
      ASSERT_EQ(quotient, number / divisor) << number << " / " << divisor;
      ASSERT_EQ(remainder, number % divisor);
    }
  }
}

TEST_F(Gpu, NoiseHasThePinnedBits) {
  const auto fingerprint = [](const Distribution& distribution) {
    Arrays arrays(gpu_device(0));
    float* samples = arrays.put(Floats(100001));
    arrays.device.fill_noise(samples, 100001, distribution,
                             {0x0123456789ABCDEF, 0xFEDCBA9876543210}, 0, 1);
    uint64_t hash = 0xCBF29CE484222325;
    for (const float x : arrays.get(samples, 100001))
      hash = (hash ^ std::bit_cast<uint32_t>(x)) * 0x100000001B3;
    return hash;
  };
  EXPECT_EQ(fingerprint(Distribution::uniform(-1, 2)), 4300388497849109045U);
  EXPECT_EQ(fingerprint(Distribution::bernoulli(0.3F, 2)), 11412291107346222431U);
  EXPECT_EQ(fingerprint(Distribution::normal(1, 3)), 3362501439647896800U);
  EXPECT_EQ(fingerprint(Distribution::truncated_normal(1, 3)), 16810390152466464316U);
}

TEST_F(Gpu, NoiseHasTheCpusBitsFromAnyStartAndInPrograms) {
  compare_many(40, kSameBits, [&](Arrays& arrays, Device& device) {
    const Distribution distribution{static_cast<Kind>(between(0, 4)), 0.25F, 3};
    const size_t count = extent(5000);
    const size_t copies = between(1, 3);
    const NoiseKey key{between(0, ~0U) << 20, 0xFFFFFFFF};
    const uint64_t first = coin() ? between(0, 200) : (uint64_t{1} << 34) - between(0, 200);
    device.fill_noise(arrays.put(Floats(count)), count, distribution, key, first, 1);
    device.fill_noise(arrays.put(Floats(copies * count)), count, distribution, key, first, copies);

    Program program(count, copies);
    // The draws lie one float past an aligned address, as they may among a graph's values.
    constexpr size_t kWords = sizeof(Draw) / sizeof(float);
    Floats draws = numbers(kWords * copies + 1);
    for (size_t copy = 0; copy < copies; ++copy) {
      std::memcpy(&draws[1 + copy * kWords + sizeof(NoiseKey) / sizeof(float)], &distribution,
                  sizeof distribution);
    }
    const Instruction noise =
        Instruction::noise(program.add_operand(arrays.put(draws) + 1, kWords));
    const uint8_t out = program.add_operand(arrays.put(numbers(copies * count)), count);
    program.write(out, program.add(noise), coin());
    device.run(program);
  });
}

template <template <class> class... Functors>
std::vector<Functor> all_of(math::FunctorList<Functors...> /*list*/) {
  return {functor_of<Functors>()...};
}

TEST_F(Gpu, EveryFunctorGivesTheCpusValueAndSlopes) {
  for (const Functor& functor : all_of(math::BuiltInFunctors{})) {
    SCOPED_TRACE(functor.index);
    compare(1e-4F, [&](Arrays& arrays, Device& device) {
      Floats xs = numbers(300, -3, 3);
      xs.insert(xs.end(), {0, 1, -1, 50, -50, kInfinity, -kInfinity, kNotANumber});
      Program program(xs.size(), 1);
      const auto operand = [&](const Floats& values) {
        return program.add_operand(arrays.put(values), xs.size());
      };
      const uint8_t a = program.read(operand(xs));
      const uint8_t b = program.read(operand(numbers(xs.size(), 0.1F, 1)));
      const uint8_t y = program.apply(functor, a, b, 2);
      program.write(operand(xs), y, false);
      for (const Opcode opcode : {Opcode::kGradientA, Opcode::kGradientB}) {
        Instruction slope{opcode, Instruction::kNoOperand, a, b, y, b, false, 2, {nullptr}};
        slope.functor = &functor;
        program.write(operand(xs), program.add(slope), false);
      }
      device.run(program);
    });
  }
}

TEST_F(Gpu, ProgramsReadAndSumThroughAnyLayouts) {
  compare_many(200, kLongSum, [&](Arrays& arrays, Device& device) {
    std::vector<uint32_t> extents(between(1, 3));
    for (uint32_t& steps : extents) steps = extent(20);
    if (between(0, 9) == 0) extents = {static_cast<uint32_t>(between(4000, 9000)), 2};
    if (coin()) std::ranges::reverse(extents);
    const size_t steps =
        std::accumulate(extents.begin(), extents.end(), size_t{1}, std::multiplies());
    const size_t size = 4 * steps + 20;
    // Each loop stays put, goes past the loops inside it, or overlaps them.
    const auto random_layout = [&] {
      Layout layout;
      layout.offset = between(0, 1) * between(0, steps);
      uint32_t reach = 1;
      for (const uint32_t loop : extents) {
        const size_t choice = between(0, 4);
        const uint32_t stride = choice < 2 ? 0 : choice == 2 ? 1 : reach;
        layout.add_loop(loop, stride);
        reach += (loop - 1) * stride;
      }
      return layout;
    };
    Program program(steps, between(1, 3));
    const auto operand = [&](size_t count) {
      return program.add_operand(arrays.put(numbers(count * program.copies)), count);
    };
    Layout layouts[5] = {random_layout(), random_layout(), random_layout(), random_layout()};
    layouts[4] = layouts[3];
    layouts[4].offset += between(0, steps);
    const uint8_t x = program.read(operand(steps));
    const uint8_t y =
        program.apply(functor_of<math::Multiply>(), x, program.read(operand(size), layouts));
    const uint8_t targets[] = {operand(size), operand(size), operand(steps)};
    for (size_t i = 1; i < 5; ++i)
      program.write(targets[between(0, 1)], coin() ? x : y, true, layouts + i);
    program.write(targets[2], y, coin());
    Layout first_only;
    first_only.add_loop(steps, 0);
    program.write(targets[2], x, true, coin() ? &first_only : nullptr);
    device.run(program);
  });
}

TEST_F(Gpu, MovesRepeatAndSumRuns) {
  compare_many(100, kLongSum, [&](Arrays& arrays, Device& device) {
    const size_t length = extent(300);
    const size_t count = extent(300);
    const auto stride = [&] { return coin() ? 0 : length + between(0, 2); };
    const size_t size = (length + 2) * count;
    const float* from = arrays.put(numbers(size));
    float* to = arrays.put(numbers(size));
    device.fill(to, size / 2, 3);
    device.move({from, stride(), {to, coin()}, stride(), length, count});
  });
}

TEST_F(Gpu, CopiesKeepEveryBitAtAnyAlignmentOverlapAndSize) {
  compare_many(30, kSameBits, [&](Arrays& arrays, Device& device) {
    auto* bytes = reinterpret_cast<std::byte*>(arrays.put(indices(3000, coin() ? 100 : ~0U)));
    const size_t unit = coin() ? 1 : 4;
    const auto amount = [&] { return between(0, 6000) / unit * unit; };
    const size_t to = amount();
    const size_t from = amount();
    device.copy(bytes + to, bytes + from, amount());
    device.copy(bytes + to, "twelve bytes", 12);
  });
  compare(kSameBits, [&](Arrays& arrays, Device& /*device*/) { arrays.put(numbers(2500000)); });
}

TEST_F(Gpu, GathersAndScattersBlocksThatRepeatOrOverlap) {
  compare_many(60, kSameBits, [&](Arrays& arrays, Device& device) {
    const size_t length = extent(200);
    const size_t count = extent(60);
    const size_t spacing = between(0, 3) == 0 ? 1 : length;
    float* memory = arrays.put(numbers(21 * length + 20));
    std::vector<const float*> sources;
    std::vector<Block> targets;
    for (size_t i = 0; i < count; ++i) {
      sources.push_back(memory + between(0, 20) * spacing);
      targets.push_back({{memory + between(0, 20) * spacing, coin()}, between(0, count - 1)});
    }
    float* packed = arrays.put(Floats(count * length));
    device.gather(sources, length, packed);
    device.scatter(packed, length, targets);
  });
}

TEST_F(Gpu, MultipliesSmallAndLargeMatrices) {
  compare_many(120, 1e-4F, [&](Arrays& arrays, Device& device) {
    const bool large = between(0, 3) == 0;
    const auto side = [&] { return large ? between(100, 130) : extent(70); };
    Product p{side(), side(), side(), {}, {}, nullptr};
    if (large && coin()) {
      p.m *= 10;
      p.n *= 10;
      (coin() ? p.k : p.n) = 1;
      p.k *= p.n == 1 ? 10 : 1;
    }
    p.batch = coin() || p.m > 130 ? 1 : 3;
    const auto factor = [&](size_t rows, size_t columns) {
      const bool transposed = coin();
      if (transposed) std::swap(rows, columns);
      const size_t stride = columns == 1 ? 1 : rows + between(0, 2);
      const size_t size = stride * (columns - 1) + rows;
      return Factor{arrays.put(numbers(size * p.batch)), stride, transposed, coin() ? size : 0};
    };
    p.a = factor(p.m, p.k);
    p.b = factor(p.k, p.n);
    const size_t size = p.m * p.n * p.batch;
    const size_t addend = between(0, 3);
    p.c = arrays.put(Floats(size, addend == 1 ? 1 : kNotANumber));
    if (addend > 0)
      p.addend = addend == 1 ? p.c : arrays.put(numbers(addend == 2 ? size : p.m * p.batch));
    p.addend_stride = addend == 3 ? 0 : p.m;
    device.multiply(p);
  });
}

TEST_F(Gpu, AddsOffsets) {
  compare_many(30, kRounding, [&](Arrays& arrays, Device& device) {
    Offsets o{extent(300), extent(20), between(1, 2), nullptr, 0, nullptr, coin(), nullptr};
    const size_t members = o.groups * o.group_size;
    o.base_stride = coin() ? o.length : 0;
    o.base = arrays.put(numbers(members * o.length));
    o.offsets = arrays.put(numbers((o.per_member ? members : o.groups) * o.length));
    o.scales = arrays.put(numbers(members));
    device.add_offsets(o, arrays.put(Floats(members * o.length)));
  });
}

TEST_F(Gpu, SelectsAndAddsRepeatedPicksInTheCpusOrder) {
  compare_many(60, kSameBits, [&](Arrays& arrays, Device& device) {
    const size_t group = between(1, 2);
    const size_t picks = between(0, 19) == 0 ? 1100 : extent(40);
    Selection s{extent(picks > 40 ? 3 : 30),
                extent(50),
                picks,
                group * between(1, 3),
                nullptr,
                group,
                coin()};
    const size_t picked = s.inner * s.picks * s.outer;
    s.indices = arrays.put(indices(s.per_element ? picked : s.picks * s.outer / group, s.extent));
    float* source = arrays.put(numbers(s.inner * s.extent * s.outer));
    device.select(s, source, arrays.put(Floats(picked)));
    device.add_selected(s, arrays.put(numbers(picked)), source);
  });
}

TEST_F(Gpu, RanksWithTiesAndNans) {
  compare_many(80, kSameBits, [&](Arrays& arrays, Device& device) {
    Ranking r{extent(10), extent(1500), 1, extent(4), coin(), coin()};
    r.k = between(1, std::min<size_t>(r.extent, 6));
    Floats x = numbers(r.inner * r.extent * r.outer, -9, 9);
    for (float& value : x) value = value > 8.99F ? kNotANumber : std::round(value);
    device.rank(r, arrays.put(x), arrays.put(indices(r.inner * r.k * r.outer, 1)));
  });
}

TEST_F(Gpu, RanksPairsWithTiesAndFailures) {
  for (const size_t pairs : {1, 2, 33, 600}) {
    Floats fitness = numbers(2 * pairs, -50, 50);
    for (float& x : fitness) x = x > 45 ? kNotANumber : x < -45 ? kInfinity : std::round(x);
    // Rank r has a utility of -r, so that a member's is half its wins less its losses, but for a
    // constant.
    std::vector<double> totals{0};
    for (size_t r = 0; r < 2 * pairs; ++r) totals.push_back(totals.back() - r);
    const bool lower_is_better = pairs % 2 == 1;
    const auto beats = [&](float a, float b) {
      return std::isfinite(a) && (!std::isfinite(b) || (lower_is_better ? a < b : a > b));
    };
    Floats expected(pairs);
    for (size_t i = 0; i < 2 * pairs; ++i) {
      for (const float other : fitness) {
        const int score = int{beats(fitness[i], other)} - int{beats(other, fitness[i])};
        expected[i / 2] += i % 2 == 0 ? score : -score;
      }
    }
    Arrays arrays(gpu_device(0));
    float* advantages = arrays.put(Floats(pairs));
    arrays.device.rank_pairs({arrays.put(fitness), pairs, lower_is_better, arrays.put(totals), 2},
                             advantages);
    EXPECT_EQ(arrays.get(advantages, pairs), expected);
  }
}

TEST_F(Gpu, NormalisesColumnsWithInfinitiesAndInPlace) {
  compare_many(100, 1e-4F, [&](Arrays& arrays, Device& device) {
    Softmax s{static_cast<SoftmaxKind>(between(0, 3)), nullptr, extent(1500), extent(40)};
    const size_t size = s.rows * s.columns;
    Floats x = numbers(size, 90, 100);
    if (coin()) std::fill_n(x.begin(), between(1, s.rows), -kInfinity);
    float* values = arrays.put(x);
    s.x = values;
    s.labels = arrays.put(indices(s.columns, s.rows));
    const size_t results = s.kind >= SoftmaxKind::kLogSumExp ? s.columns : size;
    device.softmax(s, arrays.put(Floats(results)));
    const float* dy = arrays.put(numbers(results));
    device.softmax_gradient(s, dy, {arrays.put(numbers(size)), coin()});
    if (results == size) device.softmax(s, values);
  });
}

TEST_F(Gpu, ConvolvesAndPools) {
  compare_many(50, kLongSum, [&](Arrays& arrays, Device& device) {
    const bool large = between(0, 9) == 0;
    const bool dilated = between(0, 2) == 0;
    const auto axis = [&] {
      WindowAxis a{};
      a.input = large ? 20 : extent(12);
      a.window = large ? 4 : between(1, std::min(a.input, 4U));
      a.stride = large ? 1 : between(1, 3);
      a.dilation = dilated && 2 * a.window - 1 <= a.input ? 2 : 1;
      a.padding = between(0, dilated ? 4 : a.window - 1);
      a.output = (a.input + 2 * a.padding - (a.window - 1) * a.dilation - 1) / a.stride + 1;
      return a;
    };
    const Window w{axis(), axis(), static_cast<uint32_t>(large ? 8 : extent(3)), between(1, 3)};
    const uint32_t features = large ? 30 : extent(5);
    const size_t inputs = size_t{w.rows.input} * w.columns.input * w.channels * w.images;
    const size_t positions = size_t{w.rows.output} * w.columns.output * w.images;
    const size_t filter = size_t{w.rows.window} * w.columns.window * w.channels * features;
    Floats x = numbers(inputs, -4, 4);
    for (float& value : x) value = std::round(value);
    const Convolution c{w, features, arrays.put(x), arrays.put(numbers(filter)),
                        coin() ? arrays.put(numbers(features)) : nullptr};
    device.convolve(c, arrays.put(Floats(positions * features, kNotANumber)));
    const float* dy = arrays.put(numbers(positions * std::max(features, w.channels)));
    float* dx = between(0, 3) > 0 ? arrays.put(numbers(inputs)) : nullptr;
    device.convolve_gradient(c, dy, dx, between(0, 3) > 0 ? arrays.put(numbers(filter)) : nullptr);
    if (dilated) return;
    device.max_pool(w, c.x, arrays.put(Floats(positions * w.channels)));
    device.max_pool_gradient(w, c.x, dy, {arrays.put(numbers(inputs)), coin()});
  });
}

TEST_F(Gpu, UpdatesWholeParametersAndSparseRows) {
  compare_many(40, kRounding, [&](Arrays& arrays, Device& device) {
    const UpdateStep step{
        static_cast<UpdateRule>(between(0, 7)), 0.1F, 0.5F, 0.9F, 0.95F, 0.8F, 0.7F, 1e-3F};
    const std::vector<unsigned> rows{6, 0, 3};
    std::vector<UpdateTarget> targets(between(1, 5));
    std::vector<Update> updates;
    for (UpdateTarget& target : targets) {
      target.row_size = extent(2000);
      target.row_count = between(0, 3);
      if (coin()) target.rows = rows.data();
      target.weights = arrays.put(numbers(7 * target.row_size, 0.1F, 1));
      target.gradient = arrays.put(numbers(7 * target.row_size));
      for (float*& state : target.states) state = arrays.put(numbers(7 * target.row_size, 0, 1));
      updates.push_back({step, target});
    }
    std::vector<double> norms(targets.size());
    device.squared_gradient_norms(targets, norms.data());
    arrays.put(Floats(norms.begin(), norms.end()));
    device.update(updates);
  });
}

TEST_F(Gpu, ListsMayBeLongerThanTheStagingMemory) {
  compare(kRounding, [&](Arrays& arrays, Device& device) {
    constexpr size_t kCount = 600000;
    std::vector<unsigned> rows(kCount);
    std::iota(rows.rbegin(), rows.rend(), 0);
    float* weights = arrays.put(numbers(kCount));
    float* gradient = arrays.put(Floats(kCount));
    std::vector<const float*> sources(kCount / 2);
    std::vector<Block> targets(kCount / 6);
    for (size_t i = 0; i < sources.size(); ++i) sources[i] = weights + rows[i];
    for (size_t i = 0; i < targets.size(); ++i) targets[i] = {{weights + i / 3, true}, i};
    device.gather(sources, 1, gradient);
    device.scatter(gradient, 1, targets);
    const UpdateTarget target{weights, gradient, {}, 1, kCount, rows.data()};
    arrays.put(Floats{static_cast<float>(device.squared_gradient_norm(target))});
    device.update({Update{{.rate = 1}, target}});
  });
}

TEST_F(Gpu, ALargeFiniteGradientHasAFiniteNorm) {
  Arrays arrays(gpu_device(0));
  const UpdateTarget target{.gradient = arrays.put(Floats(4, 0x1p100F)), .row_size = 4};
  EXPECT_EQ(arrays.device.squared_gradient_norm(target), 0x1p202);
}

// Commands share launches where they seem independent. These often are not.
TEST_F(Gpu, KeepsTheOrderOfCallsThatDependOnEachOther) {
  compare_many(6, 1e-4F, [&](Arrays& arrays, Device& device) {
    constexpr size_t kSide = 36;
    constexpr size_t kSize = kSide * kSide;
    float* memory = arrays.put(numbers(12 * kSize, -0.1F, 0.1F));
    for (size_t call = 0, kind = 0; call < 300; ++call) {
      if (between(0, 5) == 0) kind = between(0, 3);
      const size_t slot = between(0, 10);
      const auto other = [&] {
        return memory + (slot + between(2, 9)) % 11 * kSize + between(0, 9);
      };
      float* to = memory + slot * kSize + between(0, 9);
      if (kind == 0) device.fill(to, kSize, numbers(1, -0.02F, 0.02F)[0]);
      if (kind == 1) device.move({other(), 0, {to, false}, 0, kSize, 1});
      if (kind == 2)
        device.multiply({kSide, kSide, 4, {other(), kSide}, {other(), kSide}, to, to, kSide});
      if (kind == 3) device.copy(to, numbers(kSize, -0.1F, 0.1F).data(), kSize * sizeof(float));
    }
  });
}

TEST_F(Gpu, ARepeatedStepSeesNewDataEachTime) {
  compare(1e-4F, [&](Arrays& arrays, Device& device) {
    constexpr size_t kSide = 110;
    constexpr size_t kSize = kSide * kSide;
    float* x = arrays.put(Floats(kSize));
    float* y = arrays.put(Floats(kSize));
    float* sums[] = {arrays.put(Floats(kSize)), arrays.put(Floats(kSize))};
    for (size_t step = 0; step < 8; ++step) {
      device.copy(x, numbers(kSize).data(), kSize * sizeof(float));
      device.multiply({kSide, kSide, kSide, {x, kSide}, {x, kSide, true}, y});
      device.move({y, 0, {sums[step % 2], true}, 0, kSize - step, 1});
      arrays.get(y, 1);
    }
  });
}

TEST_F(Gpu, ServesManyThreadsAtOnce) {
  std::vector<std::jthread> threads;
  for (uint32_t thread = 1; thread <= 4; ++thread) {
    threads.emplace_back([thread] {
      Arrays arrays(gpu_device(static_cast<int>(thread) % gpu_count()));
      const uint32_t* picks = arrays.put(std::vector<uint32_t>(50, 1));
      float* sums = arrays.put(Floats(2));
      for (uint32_t round = 1; round <= 30; ++round) {
        arrays.device.add_selected({1, 2, 50, 1, picks, 1}, arrays.put(Floats(50, thread)), sums);
        EXPECT_EQ(arrays.get(sums, 2)[1], 50 * thread * round);
      }
    });
  }
}

TEST_F(Gpu, CopiesBetweenGpusInOrder) {
  if (gpu_count() < 2) GTEST_SKIP() << "it takes two GPUs";
  Arrays first(gpu_device(0));
  Arrays second(gpu_device(1));
  float* from = first.put(Floats(5000, 1));
  float* to = second.put(Floats(5000, 2));
  second.device.copy(to, from, 4000 * sizeof(float));
  first.device.fill(from, 5000, 3);
  EXPECT_EQ(first.get(from, 5000), Floats(5000, 3));
  EXPECT_EQ(second.get(to + 3999, 2), (Floats{1, 2}));
  first.device.copy(to, from, sizeof(float));
  EXPECT_EQ(first.get(to, 2), (Floats{3, 1}));
}

TEST_F(Gpu, SurvivesRunningOutOfMemory) {
  Arrays arrays(gpu_device(0));
  const float* kept = arrays.put(Floats{1, 2});
  EXPECT_THROW(arrays.device.allocate(size_t{1} << 42, false), out_of_memory);
  EXPECT_ERROR(arrays.device.allocate(size_t{1} << 42, false), "GPU:0", "4398046511104 bytes",
               "smaller");
  EXPECT_EQ(arrays.get(kept, 2), (Floats{1, 2}));
}

TEST_F(Gpu, RefusesWhatItCannotDo) {
  EXPECT_ERROR(gpu_device(0).allocate(4, true), "GPU:0", "share", "CPU");
  EXPECT_ERROR(gpu_device(gpu_count()), "there is no GPU:", "use GPU:0");
  EXPECT_ERROR(gpu_device(-1), "there is no GPU:-1");
}

}  // namespace
}  // namespace dynet::detail
