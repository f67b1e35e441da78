#pragma once

#include <string>
#include <type_traits>
#include <utility>
#include <variant>

#include "messages/protocol/address.hpp"

namespace nodetide {

// The message type of the actors with one role: a reference to a message of one of these kinds.
template <Role receiver, class... Kinds>
class MessageFor {
 public:
  static constexpr Role role = receiver;
  template <class Kind>
  static constexpr bool includes = (std::is_same_v<Kind, Kinds> || ...);

  template <class Kind>
    requires(includes<Kind>)
  MessageFor(const Kind& message) : message_(&message) {}

  // Calls the handler for the message's kind. It compiles only with a handler for each kind, and with no catch-all.
  template <class... Handlers>
    requires((std::is_invocable_v<const Overloaded<Handlers...>&, const Kinds&> && ...) &&
             !std::is_invocable_v<const Overloaded<Handlers...>&, const std::monostate&>)
  void visit(Handlers... handlers) const {
    const Overloaded<Handlers...> handle{std::move(handlers)...};
    std::visit([&](const auto* message) { handle(*message); }, message_);
  }

 private:
  std::variant<const Kinds*...> message_;
};

// The address of an actor with this message type. `Step::send` takes nothing else for it.
template <class Accepted>
struct AddressOf {
  std::string name;
};

}  // namespace nodetide
