#include "support/http/route.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>

#include <memory>

#include "messages/model/text.hpp"
#include "support/http/url.hpp"

namespace nodetide::http {
namespace {

// Without this, OpenSSL would ask the terminal for the password of an encrypted key.
int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) { return -1; }

template <class T>
std::unique_ptr<T, void (*)(T*)> read_pem(const std::string& pem, T* (*read)(BIO*, T**, pem_password_cb*, void*),
                                          void (*release)(T*)) {
  const std::unique_ptr<BIO, int (*)(BIO*)> input(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  std::unique_ptr<T, void (*)(T*)> value(read(input.get(), nullptr, no_password, nullptr), release);
  ERR_clear_error();
  return value;
}

void validate_identity(const Route& route) {
  const auto certificate = read_pem(route.certificate, PEM_read_bio_X509, X509_free);
  if (!certificate) throw InputError("the client certificate is missing or is not PEM");
  const auto key = read_pem(route.key, PEM_read_bio_PrivateKey, EVP_PKEY_free);
  if (!key) throw InputError("the client key is missing or is not unencrypted PEM");
  const bool paired = X509_check_private_key(certificate.get(), key.get()) == 1;
  ERR_clear_error();
  if (!paired) throw InputError("the client key does not belong to the client certificate");
}

}  // namespace

void validate(const Route& route) {
  if (!route.authority.empty() && !read_pem(route.authority, PEM_read_bio_X509, X509_free)) {
    throw InputError("the certificate authority is not a PEM certificate");
  }
  if (!route.certificate.empty() || !route.key.empty()) validate_identity(route);
  if (route.proxy.empty()) return;
  const auto proxy = parse_url(route.proxy);
  if (!proxy || (proxy->scheme != "http" && proxy->scheme != "https" && proxy->scheme != "socks5")) {
    throw InputError("the proxy must be an http://, https:// or socks5:// URL");
  }
}

}  // namespace nodetide::http
