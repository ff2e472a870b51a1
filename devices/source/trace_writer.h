#pragma once

#include <string>
#include <vector>

#include "dynet_lite/devices/source/formulas.h"
#include "dynet_lite/devices/trace.h"

namespace dynet::source {

/// An integer expression: a number plus multiples of variables.
class Index {
 public:
  Index(size_t number = 0) : number_(number) {}
  /// A variable that is empty stands for 0.
  Index plus(const std::string& variable, size_t factor = 1) const;
  Index plus(size_t number) const;
  std::string text() const;

 private:
  std::string multiples_;
  size_t number_;
};

/// Writes the steps of a trace as statements. In C they are plain loops. In CUDA the threads of one
/// block share the outer loops of each step, and a barrier follows it.
class TraceWriter {
 public:
  /// A block has that many `threads`.
  TraceWriter(const detail::Trace& trace, Language language, Code& code, size_t threads = 1)
      : trace_(trace), language_(language), threads_(threads), code_(code) {}
  virtual ~TraceWriter() = default;

  /// Throws an OpFailure, which begins with the op's name, if a step has no source.
  void write_steps();

 protected:
  /// An element of an array of the trace, as C. `row`, if it is not empty, is the element's row in
  /// a matrix that a product reads.
  virtual std::string element(size_t array, const Index& index, const std::string& row) = 0;

  const detail::Trace& trace_;

 private:
  struct Loop {
    size_t extent;
    /// Whether its steps must run in order, on one thread.
    bool is_serial = false;
  };

  /// Opens these loops, which are listed from the innermost, and returns their variables.
  std::vector<std::string> open_nest(const std::vector<Loop>& loops);
  void close_step();
  /// Has every thread wait for the steps so far.
  void synchronize();
  std::string at(const void* first, const Index& index = {}, const std::string& row = {});
  Real read(const void* first, const Index& index) { return make<Real>(at(first, index)); }

  void write(const detail::Trace::Fill& fill);
  void write(const detail::Runs& runs);
  void write(const detail::Program& program);
  void write(const detail::Trace::Noise& noise);
  void write(const detail::Trace::FoldIn& fold);
  void write(const detail::Trace::Select& select);
  void write(const detail::Trace::Rank& rank);
  void write(const detail::Trace::BeginLoop& loop);
  void write(const detail::Trace::EndLoop& loop);

  // In products.cc.
  struct Column;
  void write(const detail::Product& product);
  void write_dot_products(const Column& column, const std::string& row);
  void write_by_columns(const Column& column);
  /// Has write_chunk(first term, terms, whether it is the first) cover `count` terms of a sum, in
  /// blocks that this closes.
  void for_each_chunk(size_t count, FunctionRef<void(const Index&, size_t, bool)> write_chunk);

  const Language language_;
  const size_t threads_;
  Code& code_;
  /// Whether thread 0 has run steps by itself since the last barrier.
  bool is_alone_ = false;
  /// The blocks that are open around each step.
  size_t step_depth_ = 0;
};

}  // namespace dynet::source
