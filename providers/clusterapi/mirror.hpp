#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <variant>

#include "providers/clusterapi/api.hpp"
#include "providers/clusterapi/inventory.hpp"
#include "providers/kubernetes/watch.hpp"

namespace nodetide::clusterapi {

// What the watches fill and the publisher reads. The mutex is never held during a call or a publication.
struct Cache {
  std::mutex mutex;
  std::condition_variable_any changed;
  // Rises with each change of the inventory or of a mirror's health.
  std::uint64_t changes = 0;
  Inventory inventory;
};

// A kind, in one namespace or, with an empty name, in all.
struct Collection {
  std::variant<Kind, TemplateKind> kind;
  std::string namespace_name;
  auto operator<=>(const Collection&) const = default;
};

using Health = watch::Health;
// By namespace, why it cannot be read.
using ClosedNamespaces = std::map<std::string, std::string>;

// Keeps collections of one API group in the cache. On a thread of its own it finds the version that the server
// offers, watches that, and follows when an upgrade changes it.
class Mirror {
 public:
  using Discover = std::function<Api(const std::stop_token&)>;

  Mirror(kubernetes::Client& client, watch::ActorFactory make_actor, Cache& cache, std::vector<Collection> collections,
         Discover discover);
  ~Mirror();

  // These three need the cache's mutex. The health is that of the namespaces that are not closed.
  [[nodiscard]] Health health() const;
  // The namespaces in which a kind is forbidden, provided that some other namespace can be read.
  [[nodiscard]] ClosedNamespaces closed_namespaces() const;
  [[nodiscard]] const std::optional<Api>& api() const { return api_; }

 private:
  class Follower;

  void run(const std::stop_token& stop);
  void follow(const Api& api);

  kubernetes::Client& client_;
  const watch::ActorFactory make_actor_;
  Cache& cache_;
  const Discover discover_;

  // Under the cache's mutex.
  std::optional<Api> api_;
  Health discovery_;
  std::condition_variable_any wake_;

  std::vector<std::unique_ptr<Follower>> followers_;
  std::jthread thread_;
};

}  // namespace nodetide::clusterapi
