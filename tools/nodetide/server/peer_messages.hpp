#pragma once

#include <map>
#include <string>
#include <vector>

#include "tools/nodetide/server/fleet_status.hpp"

namespace nodetide::server {

inline constexpr int peer_version = 1;

// What one hub asks another. The asking hub has already authorized the request.
struct PeerQuestion {
  // With neither of these, it asks for the rows of all clusters.
  std::string path;
  std::string subject;
  std::map<std::string, std::string> query;
  NODETIDE_STORED_RECORD(PeerQuestion, "PeerQuestion", (path, "path"), (subject, "subject"), (query, "query"));
};

struct PeerAnswer {
  std::vector<ClusterRow> rows;
  std::vector<std::string> knowing;
  // Zero if the cluster is not there.
  int status = 0;
  bool json = false;
  std::string body;
  NODETIDE_STORED_RECORD(PeerAnswer, "PeerAnswer", (rows, "rows"), (knowing, "knowing"), (status, "status"),
                         (json, "json"), (body, "body"));
};

}  // namespace nodetide::server
