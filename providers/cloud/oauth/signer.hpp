#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace nodetide::oauth {

// An RSA key that signs JSON Web Tokens with RS256. Safe from any thread.
class Signer {
 public:
  // PEM with a private key, or PKCS #12. Either may also hold the key's certificate. Throws InputError.
  explicit Signer(std::string_view bytes, const std::string& password = {});

  // `header` and `claims` are JSON objects.
  [[nodiscard]] std::string sign(std::string_view header, std::string_view claims) const;
  // The certificate's SHA-1 as the header x5t wants it; empty if there is no certificate for the key.
  [[nodiscard]] const std::string& thumbprint() const { return thumbprint_; }

 private:
  struct Key;
  std::shared_ptr<const Key> key_;
  std::string thumbprint_;
};

// A random UUID.
std::string unique_id();

}  // namespace nodetide::oauth
