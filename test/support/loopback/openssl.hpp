#pragma once

#include <openssl/pem.h>

#include <memory>
#include <string>

namespace nodetide::test {

using Bio = std::unique_ptr<BIO, int (*)(BIO*)>;
using Certificate = std::unique_ptr<X509, void (*)(X509*)>;
using Key = std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)>;

Certificate certificate_from(const std::string& pem);
Key key_from(const std::string& pem);

}  // namespace nodetide::test
