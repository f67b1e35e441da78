#pragma once

#include <string>

#include "providers/cloud/oauth/bearer.hpp"
#include "providers/gce/config.hpp"

namespace nodetide::gce {

// The metadata server, at GCE_METADATA_HOST if that is set.
class Metadata {
 public:
  Metadata();
  // The path is below computeMetadata/v1. Throws CallError.
  [[nodiscard]] std::string get(const std::string& path, const cloud::Caller& caller) const;

 private:
  std::string base_;
};

struct Credentials {
  oauth::TokenSource source;
  bool need_metadata = true;
};

// The first that applies of token-url, GOOGLE_APPLICATION_CREDENTIALS and the metadata server. Contacts nothing.
// Throws InputError.
Credentials find_credentials(const Config& config);

// What a key file describes. Throws InputError, which names `origin`.
oauth::TokenSource key_file_source(const Document& file, const std::string& origin);

}  // namespace nodetide::gce
