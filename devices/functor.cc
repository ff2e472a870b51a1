#include "dynet_lite/devices/functor.h"

#include <array>

#include "all_functors.h"
#include "dynet_lite/devices/util/error.h"

namespace dynet::detail {
namespace {

template <class... Functors>
constexpr auto describe_all(math::FunctorList<Functors...> /*list*/) {
  size_t index = 0;
  return std::array{describe_functor<Functors>(index++, nullptr)...};
}

constexpr auto kFunctors = describe_all(math::AllFunctors{});

}  // namespace

const Functor& find_functor(std::string_view name) {
  for (const Functor& functor : kFunctors) {
    if (name == functor.name) return functor;
  }
  fail<std::logic_error>("no functor in devices/functors/ is named ", name);
}

}  // namespace dynet::detail
