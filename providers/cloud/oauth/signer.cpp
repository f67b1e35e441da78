#include "providers/cloud/oauth/signer.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>

#include <algorithm>
#include <random>
#include <vector>

#include "messages/model/text.hpp"
#include "support/http/base64.hpp"

namespace nodetide::oauth {
namespace {

using OwnedKey = std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)>;
using OwnedCertificate = std::unique_ptr<X509, void (*)(X509*)>;
using Bytes = std::vector<unsigned char>;

struct KeyPair {
  OwnedKey key{nullptr, EVP_PKEY_free};
  OwnedCertificate certificate{nullptr, X509_free};
};

std::unique_ptr<BIO, int (*)(BIO*)> reader_of(std::string_view bytes) {
  return {BIO_new_mem_buf(bytes.data(), static_cast<int>(bytes.size())), BIO_free};
}

KeyPair read_pem(std::string_view text, std::string password) {
  KeyPair pair;
  // With a password given, even an empty one, OpenSSL never asks the terminal.
  pair.key.reset(PEM_read_bio_PrivateKey(reader_of(text).get(), nullptr, nullptr, password.data()));
  const auto chain = reader_of(text);
  while (pair.key) {
    pair.certificate.reset(PEM_read_bio_X509(chain.get(), nullptr, nullptr, password.data()));
    if (!pair.certificate || X509_check_private_key(pair.certificate.get(), pair.key.get()) == 1) break;
  }
  return pair;
}

KeyPair read_pkcs12(std::string_view bytes, const std::string& password) {
  const std::unique_ptr<PKCS12, void (*)(PKCS12*)> bundle(d2i_PKCS12_bio(reader_of(bytes).get(), nullptr), PKCS12_free);
  EVP_PKEY* key = nullptr;
  X509* certificate = nullptr;
  if (!bundle || PKCS12_parse(bundle.get(), password.c_str(), &key, &certificate, nullptr) != 1) return {};
  return {{key, EVP_PKEY_free}, {certificate, X509_free}};
}

std::string base64url(std::string_view bytes) {
  std::string text = http::encode_base64(bytes);
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

std::string base64url(const Bytes& bytes) { return base64url(std::string(bytes.begin(), bytes.end())); }

}  // namespace

struct Signer::Key {
  std::shared_ptr<EVP_PKEY> value;
};

Signer::Signer(std::string_view bytes, const std::string& password) {
  const std::size_t pem = bytes.find("-----BEGIN ");
  KeyPair pair = pem != std::string_view::npos ? read_pem(bytes.substr(pem), password) : read_pkcs12(bytes, password);
  // libcurl would take what is left in this thread's queue for its own failure.
  ERR_clear_error();
  if (!pair.key || EVP_PKEY_is_a(pair.key.get(), "RSA") != 1) {
    throw InputError("it holds no RSA private key that can be read; give PEM or PKCS #12, and its password if any");
  }
  if (pair.certificate) {
    Bytes digest(SHA_DIGEST_LENGTH);
    X509_digest(pair.certificate.get(), EVP_sha1(), digest.data(), nullptr);
    thumbprint_ = base64url(digest);
  }
  key_ = std::make_shared<const Key>(Key{std::move(pair.key)});
}

std::string Signer::sign(std::string_view header, std::string_view claims) const {
  const std::string text = base64url(header) + "." + base64url(claims);
  const Bytes input(text.begin(), text.end());
  Bytes signature(static_cast<std::size_t>(EVP_PKEY_get_size(key_->value.get())));
  std::size_t size = signature.size();
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  if (!context || EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key_->value.get()) != 1 ||
      EVP_DigestSign(context.get(), signature.data(), &size, input.data(), input.size()) != 1) {
    ERR_clear_error();
    throw InputError("the private key cannot sign with RS256; use an RSA key of 2048 bits or more");
  }
  signature.resize(size);
  return text + "." + base64url(signature);
}

std::string unique_id() {
  std::random_device entropy;
  const auto bits = [&](unsigned count) {
    return std::uniform_int_distribution<std::uint64_t>()(entropy) >> (64 - count);
  };
  return fmt::format("{:08x}-{:04x}-4{:03x}-8{:03x}-{:012x}", bits(32), bits(16), bits(12), bits(12), bits(48));
}

}  // namespace nodetide::oauth
