#pragma once

#include <atomic>
#include <utility>

namespace nodetide {

// A value that copies share until one of them edits it. Copies may live on different threads.
template <class T>
class Cow {
 public:
  Cow() : Cow(T{}) {}
  explicit Cow(T value) : box_(new Box{std::move(value)}) {}
  Cow(const Cow& other) noexcept : box_(other.box_) { box_->owners.fetch_add(1, std::memory_order_relaxed); }
  Cow(Cow&& other) noexcept : box_(std::exchange(other.box_, nullptr)) {}
  Cow& operator=(Cow other) noexcept {
    std::swap(box_, other.box_);
    return *this;
  }
  ~Cow() {
    if (box_ != nullptr && box_->owners.fetch_sub(1, std::memory_order_acq_rel) == 1) delete box_;
  }

  const T& operator*() const { return box_->value; }
  const T* operator->() const { return &box_->value; }
  // The reference must not be used after this Cow has been copied.
  T& edit() {
    // shared_ptr::use_count would not order this edit after another thread's last read.
    if (box_->owners.load(std::memory_order_acquire) != 1) *this = Cow(box_->value);
    return box_->value;
  }
  bool operator==(const Cow& other) const { return box_ == other.box_ || box_->value == other.box_->value; }

 private:
  struct Box {
    T value;
    std::atomic<int> owners{1};
  };
  Box* box_;
};

}  // namespace nodetide
