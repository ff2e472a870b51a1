#include "dynet_lite/nodes/perturbed.h"

#include <algorithm>
#include <cmath>

#include "dynet_lite/nodes/indices.h"
#include "dynet_lite/nodes/population.h"

namespace dynet::detail {
namespace {

/// Numbers of a direction made at a time: they must still be in L1 when the product reads them.
constexpr size_t kNoiseTile = 6144;
/// Numbers made at a time on a GPU, which needs enough of them to fill a launch.
constexpr size_t kGpuNoiseTile = size_t{32} << 20;

float low_rank_scale(unsigned rank) { return 1.F / std::sqrt(static_cast<float>(rank)); }

/// The same product for each of `nodes` nodes, whose x and result lie these distances apart.
struct NodeProducts {
  void multiply(Device& device, const Product& first) const {
    device.multiply(first);
    for (size_t node = 1; node < nodes; ++node) {
      Product product = first;
      product.b.v += node * x_stride;
      product.c += node * result_stride;
      if (first.addend == first.c) product.addend = product.c;
      device.multiply(product);
    }
  }

  size_t nodes, x_stride, result_stride;
};

/// `all` is the product for every group, but for its left factor.
void multiply_full_rank(Call& call, uint64_t first, Product& all, const NodeProducts& nodes) {
  Population& population = *call.population;
  if (const float* kept = population.kept(first, all.m * all.k)) {
    all.a = {kept, all.m, false, all.m * all.k};
    return nodes.multiply(call.device, all);
  }
  // A tile is some columns of one direction on the CPU, and many whole directions on a GPU.
  size_t depth = all.k, at_once = 1;
  if (call.device.type != DeviceType::CPU) {
    at_once = std::clamp<size_t>(kGpuNoiseTile / (all.m * all.k), 1, all.batch);
  } else if (all.m > 1) {  // A single row is a dot product, whose bits would change if it were cut.
    depth = std::clamp<size_t>(kNoiseTile / all.m, 1, all.k);
  }
  float* tile = call.scratch.floats(at_once * all.m * depth);
  all.a = {tile, all.m, false, all.m * depth};
  for (size_t group = 0; group < all.batch; group += at_once) {
    Product part = all;
    part.batch = std::min(at_once, all.batch - group);
    part.b.v += group * all.b.batch_stride;
    part.c += group * all.m * all.n;
    if (all.addend != nullptr) part.addend += group * all.m;
    for (size_t k = 0; k < all.k; k += depth) {
      part.k = std::min(depth, all.k - k);
      population.fill(group, part.batch, first + k * all.m, part.k * all.m, tile);
      nodes.multiply(call.device, part);
      part.b.v += part.k;
      part.addend = part.c;
      part.addend_stride = all.m;
    }
  }
}

/// A (B' x) / sqrt(rank), where `all` is the product for every group but for its left factor.
void multiply_low_rank(Call& call, PerturbedPart part, Product all, const NodeProducts& nodes) {
  const size_t rank = part.rank;
  const size_t numbers = (all.m + all.k) * rank;
  const float* factors = call.population->directions(part.first, numbers, call.scratch);
  const size_t per_node = all.batch * rank * all.n;
  float* projected = call.scratch.floats(nodes.nodes * per_node);

  Product project{rank,  all.n,    all.k, {factors + all.m * rank, all.k, true, numbers},
                  all.b, projected};
  project.batch = all.batch;
  NodeProducts{nodes.nodes, nodes.x_stride, per_node}.multiply(call.device, project);
  if (rank > 1)
    scale(call.device, projected, low_rank_scale(rank), projected, nodes.nodes * per_node);

  all.k = rank;
  all.a = {factors, all.m, false, numbers};
  all.b = {projected, rank, false, rank * all.n};
  NodeProducts{nodes.nodes, per_node, nodes.result_stride}.multiply(call.device, all);
}

}  // namespace

void OffsetOp::add_offsets(Call& call, const float* offsets, bool per_member) const {
  const Population& population = *call.population;
  const size_t members = population.members().count;
  const bool base_varies = arguments[0]->varies;
  Offsets each{size(),     population.groups(),       population.group_size(),
               call.x(0),  base_varies ? size() : 0,  offsets,
               per_member, population.signed_sigmas()};
  for (size_t node = 0; node < call.nodes; ++node) {
    call.device.add_offsets(each, call.out + node * members * size());
    each.base += (base_varies ? members : 1) * size();
    each.offsets += (per_member ? members : population.groups()) * size();
  }
}

void MemberWeightsOp::forward(Call& call) const {
  Population& population = *call.population;
  if (part.rank == 0) {
    return add_offsets(call, population.directions(part.first, size(), call.scratch), false);
  }
  const size_t columns = size() / rows_;
  const size_t numbers = (rows_ + columns) * part.rank;
  const float* factors = population.directions(part.first, numbers, call.scratch);
  const size_t count = population.groups() * size();
  float* offsets = call.scratch.floats(count);
  const Factor a{factors, rows_, false, numbers};
  const Factor b{factors + size_t{rows_} * part.rank, columns, true, numbers};
  call.device.multiply({rows_, columns, part.rank, a, b, offsets, nullptr, 0, population.groups()});
  scale(call.device, offsets, low_rank_scale(part.rank), offsets, count);
  add_offsets(call, offsets, false);
}

void PerturbedProductOp::forward(Call& call) const {
  Population& population = *call.population;
  // If all members have one x, E x serves both of a pair.
  const bool per_member = arguments[1]->varies;
  const size_t xs_per_group = per_member ? population.group_size() : 1;
  const size_t rows = dim().rows();
  const size_t depth = x_dim(1).rows();
  const size_t x_stride = per_member ? xs_per_group * x_size(1) : 0;
  const NodeProducts nodes{call.nodes, per_member ? population.groups() * x_stride : x_size(1),
                           population.groups() * xs_per_group * size()};

  float* offsets = call.scratch.floats(call.nodes * nodes.result_stride);
  const Factor x{call.x(1), depth, false, x_stride};
  const float* bias =
      bias_first_ != kNoBias ? population.directions(bias_first_, rows, call.scratch) : nullptr;
  const size_t columns = xs_per_group * x_dim(1).cols() * x_dim(1).bd;
  Product all{rows, columns, depth, {nullptr, rows}, x, offsets, bias, 0, population.groups()};
  if (part.rank == 0) {
    multiply_full_rank(call, part.first, all, nodes);
  } else {
    multiply_low_rank(call, part, all, nodes);
  }
  add_offsets(call, offsets, per_member);
}

void PairedAffineOp::forward(Call& call) const {
  if (call.population == nullptr || call.population->group_size() != 2)
    return AffineOp::forward(call);
  Product pairs = product(call);
  pairs.n /= 2;
  pairs.b.column_stride *= 2;
  pairs.c = call.scratch.floats(pairs.m * pairs.n);
  call.device.multiply(pairs);
  for (float* member : {call.out, call.out + pairs.m})
    call.device.move({pairs.c, pairs.m, {member}, 2 * pairs.m, pairs.m, pairs.n});
}

void PerturbedRowsOp::forward(Call& call) const {
  Population& population = *call.population;
  const size_t picks = x_size(1);
  const size_t length = size() / picks;
  // A list of rows serves all the groups of a node at once, unless each member has its own.
  const bool per_member = arguments[1]->varies;
  const size_t lists = per_member ? call.copies : call.nodes;
  const size_t groups = per_member ? 1 : population.groups();
  const uint32_t* rows = call.host_indices(1);
  population.perturbation().note_rows(part.first, {rows, lists * picks});
  const size_t count = lists * groups * size();
  float* offsets = call.scratch.floats(count);
  const size_t a_size = length * part.rank;
  const float* factors =
      part.rank > 0 ? population.directions(part.first, a_size, call.scratch) : nullptr;
  float* rows_of_b = call.scratch.floats(part.rank * groups);
  float* apart = picks > 1 ? call.scratch.floats(groups * length) : nullptr;
  for (size_t i = 0; i < lists * picks; ++i) {
    const size_t list = i / picks;
    const size_t group =
        per_member ? list % population.members().count / population.group_size() : 0;
    float* place = offsets + list * groups * size() + i % picks * length;
    float* made = picks > 1 ? apart : place;
    if (part.rank == 0) {
      population.fill(group, groups, part.first + rows[i] * length, length, made);
    } else {
      const uint64_t first_of_b = part.first + a_size + rows[i];
      for (size_t r = 0; r < part.rank; ++r)
        population.fill(group, groups, first_of_b + r * table_rows_, 1, rows_of_b + r * groups);
      const Factor a{factors + group * a_size, length, false, a_size};
      const Factor b{rows_of_b, groups, true, 1};
      call.device.multiply({length, 1, part.rank, a, b, made, nullptr, 0, groups});
    }
    if (made != place) call.device.move({made, length, {place}, size(), length, groups});
  }
  if (part.rank > 1) scale(call.device, offsets, low_rank_scale(part.rank), offsets, count);
  add_offsets(call, offsets, per_member);
}

void MemberDrawsOp::forward(Call& call) const {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  const Members members = call.population->members();
  for (size_t copy = 0; copy < call.copies; ++copy) {
    Draw draw{};
    call.device.copy(&draw, call.x(0) + copy / members.count * size(), sizeof draw);
    draw.key.seed += (members.first + copy % members.count + 1) * kGoldenRatio;
    call.device.copy(call.out + copy * size(), &draw, sizeof draw);
  }
}

const float* MemberInputOp::load(const Load& load) const {
  const Members members = load.population->members();
  const size_t first = members.first - first_member_;
  const size_t sharers = members_per_value_;
  const size_t count = ((first + members.count - 1) / sharers - first / sharers + 1) * size();
  const float* source = static_cast<const float*>(load.source) + first / sharers * size();
  if (type == DType::kIndex)
    check_in_range({reinterpret_cast<const unsigned*>(source), count}, index_limit);
  if (sharers == 1 || load.device.type != DeviceType::CPU) {
    float* copy = load.values.floats(count);
    load.device.copy(copy, source, count * sizeof(float));
    if (sharers == 1) return copy;
    source = copy;
  }
  float* values = load.values.floats(members.count * size());
  for (size_t member = 0; member < std::min(sharers, members.count); ++member) {
    const float* from = source + (first % sharers + member) / sharers * size();
    const size_t values_left = (members.count - member + sharers - 1) / sharers;
    load.device.move(
        {from, size(), {values + member * size()}, sharers * size(), size(), values_left});
  }
  return values;
}

}  // namespace dynet::detail
