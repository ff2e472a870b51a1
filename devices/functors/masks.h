#pragma once

#include "dynet_lite/devices/math/scalar.h"

namespace dynet::math {

/// Gives 1 where it holds and 0 elsewhere.
template <class T>
struct Comparison {
  DYNET_FORMULA static T slope_a(Unread /*a*/, Unread /*b*/, Unread /*y*/) { return T(0.F); }
  DYNET_FORMULA static T slope_b(Unread /*a*/, Unread /*b*/, Unread /*y*/) { return T(0.F); }
};

template <class T>
struct Less : Comparison<T> {
  DYNET_FORMULA static T value(T a, T b) { return select(a < b, T(1.F), T(0.F)); }
};

template <class T>
struct LessOrEqual : Comparison<T> {
  DYNET_FORMULA static T value(T a, T b) { return select(a <= b, T(1.F), T(0.F)); }
};

template <class T>
struct Equal : Comparison<T> {
  DYNET_FORMULA static T value(T a, T b) { return select(a == b, T(1.F), T(0.F)); }
};

/// x where the mask is not 0, else `other`. Unlike a product, it also hides an infinite x.
template <class T>
struct Masked {
  float other;
  DYNET_FORMULA T value(T x, T mask) const { return select(mask == 0.F, T(other), x); }
  DYNET_FORMULA static T slope_a(Unread /*x*/, T mask, Unread /*y*/) {
    return select(mask == 0.F, T(0.F), T(1.F));
  }
  DYNET_FORMULA static T slope_b(Unread /*x*/, Unread /*mask*/, Unread /*y*/) { return T(0.F); }
};

/// The mark of a choice, or NaN if the best score is NaN or below `least`. It has no gradient.
template <class T>
struct ValidChoice {
  float least;
  DYNET_FORMULA T value(T mark, T best) const {
    return select(best >= least, mark, T(kNotANumber));
  }
  DYNET_FORMULA static T slope_a(Unread /*mark*/, Unread /*best*/, Unread /*y*/) { return T(0.F); }
  DYNET_FORMULA static T slope_b(Unread /*mark*/, Unread /*best*/, Unread /*y*/) { return T(0.F); }
};

/// The value of `hard`, with the gradient going to `soft`.
template <class T>
struct StraightThrough {
  DYNET_FORMULA static T value(T hard, T /*soft*/) { return hard; }
  DYNET_FORMULA static T slope_a(Unread /*hard*/, Unread /*soft*/, Unread /*y*/) { return T(0.F); }
  DYNET_FORMULA static T slope_b(Unread /*hard*/, Unread /*soft*/, Unread /*y*/) { return T(1.F); }
};

}  // namespace dynet::math
