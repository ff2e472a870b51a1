#include "dynet_lite/graph/user_op.h"

#include <atomic>
#include <cstddef>
#include <memory>

#include "dynet_lite/devices/util/mutex.h"
#include "dynet_lite/graph/building.h"

namespace dynet {
namespace detail {
namespace {

/// A user's node, and the memory that one tape's calls of it need.
struct UserNode {
  explicit UserNode(std::shared_ptr<Node> own)
      : node(std::move(own)), arrays(node->arity()), tensors(arrays.size()) {
    for (const Tensor& tensor : tensors) xs.push_back(&tensor);
  }

  std::shared_ptr<Node> node;
  /// Whether a population, a Function or a loop has it, which several threads may run.
  std::atomic<bool> is_shared{false};
  std::vector<std::max_align_t> aux;
  std::vector<const float*> arrays;
  std::vector<Tensor> tensors;
  std::vector<const Tensor*> xs;
};

std::atomic<uint64_t> next_user_node_id{0};

/// Nodes written for DyNet expect one thread, and may share state with each other, such as rndeng.
/// So they take turns. A node that runs another within its own turn keeps that.
class Turn {
 public:
  explicit Turn(bool has_rivals) : waits_(has_rivals && !is_this_threads) {
    if (!waits_) return;
    turns.lock();
    is_this_threads = true;
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    if (!waits_) return;
    is_this_threads = false;
    turns.unlock();
  }

 private:
  static inline Mutex turns;
  static inline thread_local bool is_this_threads = false;

  bool waits_;
};

class UserOp final : public OwningOp {
 public:
  /// The id tells the node from an earlier one at the same address.
  UserOp(UserNode* user, uint64_t /*id*/) : user_(*user) {
    device = node().device;
    crosses_devices = node().supports_multidevice();
    needs_host = has_state = true;
    if (node().args.empty()) argument_types[0] = DType::kShape;
  }

  Node& node() const { return *user_.node; }

  /// The twin runs the same node, with memory of its own that is enough for every call.
  NodeId append_twin(Tape& tape, Span<const Shape*> shapes, const char* function) const override {
    const auto twin = std::make_shared<UserNode>(user_.node);
    user_.is_shared = twin->is_shared = true;
    const Turn turn(true);
    twin->aux.resize(aux_items() * calls_);
    const Recipe<UserOp, UserNode*, uint64_t> recipe(twin.get(), next_user_node_id++);
    const NodeId added = tape.append(tape.table.find(recipe.words(), shapes), nullptr, function);
    tape.remember(added, twin);
    return added;
  }

  Dim dim_forward(Span<Dim> xs) override {
    std::vector<Dim> dims(xs.begin(), xs.begin() + node().arity());
    if (!node().supports_multibatch()) calls_ = common_batch(xs);
    if (calls_ == 1) return node().dim_forward(dims);
    for (Dim& dim : dims) dim.bd = 1;
    const Dim example = node().dim_forward(dims);
    check(example.bd == 1, node().as_dummy_string(), " makes ", example,
          " of one example; have supports_multibatch return true");
    return with_extent(example, kBatchAxis, calls_);
  }

  void forward(Call& call) const override {
    for_each_call(call, [&](size_t n) {
      Tensor fx = part(call, call.out, dim(), n, DeviceMempool::FXS);
      node().forward(user_.xs, fx);
    });
  }

  void backward(Call& call) const override {
    const float* y = call.y();
    const float* dy = call.dy();
    for (unsigned i = 0; i < node().arity(); ++i) {
      if (!call.wants(i)) continue;
      const float* gradient = call.dx_to_add_to(i, call.copies * x_size(i));
      for_each_call(call, [&](size_t n) {
        Tensor dx = part(call, gradient, x_dim(i), n, DeviceMempool::DEDFS);
        node().backward(user_.xs, part(call, y, dim(), n, DeviceMempool::FXS),
                        part(call, dy, dim(), n, DeviceMempool::DEDFS), i, dx);
      });
    }
  }

  std::string as_string(const char* /*function*/, Span<std::string> arguments) const override {
    return node().as_string({arguments.begin(), arguments.begin() + node().arity()});
  }

 private:
  /// What the n-th call sees of an array that holds a tensor of `whole` for each copy.
  Tensor part(Call& call, const float* array, const Dim& whole, size_t n,
              DeviceMempool pool) const {
    const Dim seen = calls_ == 1 ? whole : whole.single_batch();
    const size_t position = whole.bd == calls_ ? n : n / calls_;
    return {seen, const_cast<float*>(array) + position * seen.size(), &call.device, pool};
  }

  /// What one call needs.
  size_t aux_items() const {
    node().dim = dim();
    return (node().aux_storage_size() + sizeof(std::max_align_t) - 1) / sizeof(std::max_align_t);
  }

  /// Calls visit(n) with the node's arguments and `aux_mem` set for its n-th call.
  template <class Visit>
  void for_each_call(Call& call, const Visit& visit) const {
    const Turn turn(user_.is_shared);
    const size_t items = aux_items();
    user_.aux.resize(items * calls_);
    for (size_t i = 0; i < node().arity(); ++i) user_.arrays[i] = call.x(i);
    for (size_t n = 0; n < call.copies * calls_; ++n) {
      for (size_t i = 0; i < node().arity(); ++i)
        user_.tensors[i] = part(call, user_.arrays[i], x_dim(i), n, DeviceMempool::FXS);
      node().aux_mem = user_.aux.data() + n % calls_ * items;
      visit(n);
    }
  }

  UserNode& user_;
  /// For each copy: 1, or the minibatch if the node takes one example at a time.
  unsigned calls_ = 1;
};

}  // namespace

Node* user_node_of(const Op& op) {
  const auto* user = dynamic_cast<const UserOp*>(&op);
  return user != nullptr ? &user->node() : nullptr;
}

}  // namespace detail

VariableIndex ComputationGraph::adopt(std::unique_ptr<Node> node, Device* device) {
  using namespace detail;
  Node& own = *node;
  own.set_cg(this);
  if (device != nullptr) own.device = device;
  const auto user = std::make_shared<UserNode>(std::move(node));
  user->is_shared = workspace_.settings.perturbation != nullptr;
  const auto build = [&] {
    std::vector<Expression> arguments;
    arguments.reserve(own.args.size());
    for (const VariableIndex argument : own.args) arguments.emplace_back(this, argument);
    // Only a leaf has no arguments, and a leaf is loaded rather than computed.
    if (arguments.empty())
      arguments.push_back(add_leaf<ShapeOp>(*this, nullptr, Dim({1}), &device_or_default(nullptr)));
    const Expression added = add<UserOp>(arguments, user.get(), next_user_node_id++);
    workspace_.tape.remember(added.i, user);
    own.dim = added.dim();
    own.device = added.device();
    return added;
  };
  return compose(*this, build, "add_function").i;
}

}  // namespace dynet
