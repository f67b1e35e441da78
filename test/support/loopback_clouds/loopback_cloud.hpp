#pragma once

#include <mutex>

#include "providers/cloud/api.hpp"
#include "test/support/loopback/fixtures.hpp"
#include "test/support/loopback_clouds/cloud_state.hpp"

namespace nodetide::test {

NODETIDE_ENUM(Vendor, gce, azure);

// Compute Engine or Azure on a loopback port, with its token service and its metadata server.
class LoopbackCloud {
 public:
  // Gets each request with the means to carry it out, so it can also change or lose the reply.
  using Meddler = std::function<Answer(const Received&, const std::function<Answer()>& serve)>;

  explicit LoopbackCloud(Vendor vendor);

  void add(const Pool& pool);
  void change(const std::function<void(CloudState&)>& edit);
  void change(const std::string& pool, const std::function<void(Pool&)>& edit);
  void meddle(Meddler meddler);

  [[nodiscard]] std::vector<Pool> pools();
  [[nodiscard]] Pool pool(const std::string& name);
  [[nodiscard]] GroupId id_of(const Pool& pool) const;
  [[nodiscard]] std::string provider_id(const Pool& pool, const Box& box) const;
  // The requests whose target holds the text, as "METHOD TARGET".
  [[nodiscard]] std::vector<std::string> requests(std::string_view text) const;
  // How many requests have asked for a change.
  [[nodiscard]] std::size_t writes() const;
  static bool is_write(const Received& request);
  // As this cloud says "slow down", with Retry-After.
  [[nodiscard]] Answer throttled(int seconds) const;

  // Together they pin every address that the provider could call to this server. Discovery finds the cluster "shop".
  [[nodiscard]] cloud::Options options() const;
  [[nodiscard]] Labels environment() const;
  [[nodiscard]] std::unique_ptr<cloud::Api> make_api(const cloud::Options& options, const Labels& variables = {}) const;

 private:
  Answer answer(const Received& request);

  const Vendor vendor_;
  const Scratch scratch_;
  std::mutex mutex_;
  CloudState state_;
  Meddler meddler_;
  Server server_;
};

}  // namespace nodetide::test
