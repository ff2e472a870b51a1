#include "dynet_lite/engine/op_table.h"

#include <algorithm>
#include <bit>

namespace dynet::detail {
namespace {

/// Where the result of an op goes. Throws if its arguments lie apart.
Device& result_device(const Op& op) {
  Device* device = op.device;
  for (const Shape* argument : op.arguments) {
    if (!argument->holds_floats()) continue;
    if (device == nullptr) device = argument->device;
    check(argument->device == device || op.crosses_devices, "cannot mix ", device->name, " and ",
          argument->device->name, "; bring the arguments to one device with to_device");
  }
  return device != nullptr ? *device : *op.arguments[0]->device;
}

void check_types(const Op& op) {
  for (size_t i = 0; i < op.arity(); ++i) {
    const DType wanted = op.argument_types[std::min(i, std::size(op.argument_types) - 1)];
    const DType given = op.arguments[i]->type;
    check(wanted == DType::kAny || given == wanted, "the argument ", op.x_dim(i),
          given == DType::kIndex ? " holds indices; convert them with to_float"
                                 : " is internal to another op; pass that op's result");
  }
}

}  // namespace

void OpTable::rewind(const Mark& mark) {
  for (; entries_.size() > mark.entries; entries_.pop_back())
    slot_of(entries_.back().hash, entries_.back().entry) = {};
  recipes_.resize(mark.ops);
  memory_.rewind(mark.memory);
}

void OpTable::release_memory() {
  rewind({});
  memory_.trim();
  slots_.resize(kFirstSlots);
  slots_.shrink_to_fit();
  entries_.shrink_to_fit();
  recipes_.shrink_to_fit();
}

OpTable::Slot& OpTable::slot_of(uint64_t hash, const Entry* entry) {
  const size_t mask = slots_.size() - 1;
  size_t i = hash & mask;
  while (slots_[i].entry != entry) i = (i + 1) & mask;
  return slots_[i];
}

const OpTable::Entry& OpTable::insert(uint64_t hash, Span<uint64_t> recipe,
                                      Span<const Shape*> arguments, const void* item) {
  if (2 * (entries_.size() + 1) > slots_.size()) {
    slots_ = std::vector<Slot>(4 * slots_.size());
    for (const Slot& slot : entries_) slot_of(slot.hash, nullptr) = slot;
  }
  const Span<uint64_t> kept_recipe(memory_.copy_of(recipe), recipe.size());
  entries_.push_back({hash, memory_.create<Entry>(Entry{kept_recipe, arguments, item})});
  slot_of(hash, nullptr) = entries_.back();
  return *entries_.back().entry;
}

const Shape* OpTable::find_shape(const Shape& shape) {
  // A shape's recipe begins with 0, where an op's has a function.
  const auto device = std::bit_cast<uintptr_t>(shape.device);
  const auto type = static_cast<uint64_t>(shape.type);
  uint64_t fields[7 + DYNET_MAX_TENSOR_DIM] = {
      0, device, type, shape.index_limit, shape.varies, shape.dim.bd, shape.dim.nd};
  std::copy_n(shape.dim.d, shape.dim.nd, fields + 7);
  const Span<uint64_t> recipe(fields, 7 + shape.dim.nd);
  const uint64_t hash = hash_of(recipe, {});
  const void* found = lookup(hash, recipe, {});
  if (found == nullptr) found = insert(hash, recipe, {}, memory_.create<Shape>(shape)).item;
  return static_cast<const Shape*>(found);
}

const Op& OpTable::make(uint64_t hash, Span<uint64_t> recipe, Span<const Shape*> arguments) {
  const auto construct = std::bit_cast<Op* (*)(Arena&, const uint64_t*)>(recipe[0]);
  Op& op = *construct(memory_, recipe.data() + 1);
  op.arguments = {memory_.copy_of(arguments), arguments.size()};
  dims_.clear();
  bool varies = op.makes_members;
  for (const Shape* argument : arguments) {
    dims_.push_back(argument->dim);
    varies = varies || argument->varies;
  }
  const Dim dim = op.dim_forward(dims_);
  check_types(op);
  const auto size = static_cast<uint32_t>(checked_size(dim));
  op.shape = find_shape({dim, size, op.type, op.index_limit, varies, &result_device(op)});
  op.device = op.needs_host ? &host_device() : op.shape->device;
  // Fusing it would take its neighbours to the CPU too.
  if (op.device != op.shape->device) op.kind = Op::Kind::kComputed;
  op.id = static_cast<uint32_t>(recipes_.size());
  // The id is taken first, so that running out of memory cannot leave an op without one.
  Span<uint64_t>& kept_recipe = recipes_.emplace_back();
  kept_recipe = insert(hash, recipe, op.arguments, &op).recipe;
  return op;
}

}  // namespace dynet::detail
