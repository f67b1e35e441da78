#include "planning/devices/cel/arena.hpp"

namespace nodetide::cel {

void Arena::halt() { throw Halt("the cost limit is exceeded"); }

void Arena::append(std::string& text, std::string_view more) {
  spend_on(more);
  text += more;
}

void Arena::append(std::vector<Value>& items, const Value& item) {
  spend(4);
  items.push_back(item);
}

std::string_view Arena::keep(std::string text) {
  spend(4);
  return texts_.emplace_front(std::move(text));
}

Value Arena::keep(Type type, std::vector<Value> items) {
  spend(4);
  const std::vector<Value>& kept = lists_.emplace_front(std::move(items));
  return {.type = type, .number = std::ssize(kept), .first_item = kept.data()};
}

Value Arena::error(std::initializer_list<std::string_view> words) {
  std::string message;
  for (const std::string_view word : words) append(message, word);
  return make_error(keep(std::move(message)));
}

}  // namespace nodetide::cel
