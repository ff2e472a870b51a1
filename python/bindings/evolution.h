#pragma once

#include <memory>
#include <stdexcept>

#include <dynet_lite/es.h>

namespace dynet::python {

/// An ESTrainer that its own callbacks cannot reach, since they would pull its population away.
class PyEsTrainer {
 public:
  template <class Subject>
  PyEsTrainer(Subject& subject, const ESOptions& options) : es_(subject, options) {}

  ESTrainer& get() {
    if (is_busy_) throw std::runtime_error("ESTrainer: it is in a generation; call this outside");
    return es_;
  }
  /// Runs work(trainer), which may call back.
  template <class Work>
  auto run(const Work& work) {
    ESTrainer& es = get();
    is_busy_ = true;
    const std::unique_ptr<bool, void (*)(bool*)> ends(&is_busy_, [](bool* busy) { *busy = false; });
    return work(es);
  }
  const ESTrainer& settings() const { return es_; }

 private:
  ESTrainer es_;
  bool is_busy_ = false;
};

}  // namespace dynet::python
