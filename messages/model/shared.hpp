#pragma once

#include <memory>
#include <utility>

namespace nodetide {

// An immutable value that is cheap to copy and safe to hand to another thread. It compares by content.
template <class T>
class Shared {
 public:
  Shared() = default;
  explicit Shared(T value) : value_(std::make_shared<const T>(std::move(value))) {}

  const T& operator*() const { return *value_; }
  const T* operator->() const { return value_.get(); }
  [[nodiscard]] const T* get() const { return value_.get(); }
  explicit operator bool() const { return value_ != nullptr; }
  // True if nobody else holds the value, which lets an interning table let go of it.
  [[nodiscard]] bool unique() const { return value_.use_count() == 1; }

  bool operator==(const Shared& other) const {
    return value_ == other.value_ || (value_ && other.value_ && *value_ == *other.value_);
  }

 private:
  std::shared_ptr<const T> value_;
};

template <class T>
Shared<T> share(T value) {
  return Shared<T>(std::move(value));
}

}  // namespace nodetide
