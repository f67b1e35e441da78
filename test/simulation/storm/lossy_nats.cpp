#include "test/simulation/storm/lossy_nats.hpp"

namespace nodetide::storm {

class LossyNats::Handle final : public Subscription {
 public:
  Handle(std::shared_ptr<LossyNats> nats, Listener listener) : nats_(std::move(nats)), key_(++nats_->subscribed_) {
    nats_->listeners_[key_] = std::move(listener);
  }
  ~Handle() override { nats_->listeners_.erase(key_); }

 private:
  std::shared_ptr<LossyNats> nats_;
  std::uint64_t key_;
};

bool LossyNats::Client::connected() const {
  return nats_->virtual_clock_.now() >= std::max(cut_until_, nats_->down_until_);
}

void LossyNats::Client::publish(const std::string& subject, std::string_view message) {
  if (message.size() > largest_message()) throw std::logic_error("a message is larger than NATS allows");
  if (!connected()) return;
  if (!nats_->doomed_.empty() && subject.starts_with(nats_->doomed_)) {
    nats_->doomed_.clear();
    return;
  }
  last_arrival_ = std::max(last_arrival_, nats_->virtual_clock_.now() + nats_->rng_.between(1ms, 20ms));
  nats_->virtual_clock_.at(last_arrival_,
                           [nats = nats_, subject, text = std::string(message)] { nats->deliver(subject, text); });
}

std::unique_ptr<Subscription> LossyNats::Client::subscribe(const std::string& subject, Handler handler) {
  return std::make_unique<Handle>(nats_, Listener{this, subject, std::move(handler)});
}

void LossyNats::Client::require_store() const {
  if (!connected() || nats_->virtual_clock_.now() < nats_->stalled_until_)
    throw StoreError("the store does not answer");
}

std::optional<Stored> LossyNats::Client::read(const std::string& key) {
  require_store();
  return nats_->store_.read(key);
}

bool LossyNats::Client::write(const std::string& key, const std::string& value, std::uint64_t revision) {
  require_store();
  return nats_->store_.write(key, value, revision);
}

void LossyNats::deliver(const std::string& subject, const std::string& message) {
  const std::string any_last_word = subject.substr(0, subject.rfind('.')) + ".*";
  for (const auto& [key, listener] : listeners_) {
    const bool matches = listener.subject == subject || listener.subject == any_last_word;
    if (matches && listener.client->connected()) listener.handler(subject, message);
  }
}

}  // namespace nodetide::storm
