#include "bus/nats/tls.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>

#include "messages/model/text.hpp"

namespace nodetide::nats {
namespace {

void require_loaded(int result, const std::string& subject) {
  if (result != 1) throw InputError(fmt::format("{}: {}", subject, take_openssl_error()));
}

bool is_ip_address(const std::string& host) {
  ASN1_OCTET_STRING* address = a2i_IPADDRESS(host.c_str());
  const bool parsed = address != nullptr;
  ASN1_OCTET_STRING_free(address);
  return parsed;
}

bool is_issued_for(X509* certificate, const std::string& host) {
  if (is_ip_address(host)) return X509_check_ip_asc(certificate, host.c_str(), 0) == 1;
  return X509_check_host(certificate, host.data(), host.size(), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS, nullptr) == 1;
}

}  // namespace

Tls::Tls(const Options& options) : context_(SSL_CTX_new(TLS_client_method()), SSL_CTX_free) {
  SSL_CTX* context = context_.get();
  if (context == nullptr) throw InputError("OpenSSL cannot be used: " + take_openssl_error());
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  // Otherwise OpenSSL would ask the terminal for the password of an encrypted key.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  SSL_CTX_set_default_verify_paths(context);
  ERR_clear_error();
  if (!options.ca.empty()) {
    require_loaded(SSL_CTX_load_verify_locations(context, options.ca.c_str(), nullptr), "--nats-ca=" + options.ca);
  }
  if (options.certificate.empty()) return;
  require_loaded(SSL_CTX_use_certificate_chain_file(context, options.certificate.c_str()), "--nats-cert");
  require_loaded(SSL_CTX_use_PrivateKey_file(context, options.key.c_str(), SSL_FILETYPE_PEM), "--nats-key");
  require_loaded(SSL_CTX_check_private_key(context), "--nats-cert and --nats-key");
}

void Tls::secure(Socket& socket, const std::vector<std::string>& hosts, Duration deadline) const {
  BIO* filter = BIO_new_ssl(context_.get(), 1);
  if (filter == nullptr) throw SocketError("OpenSSL cannot be used: " + take_openssl_error());
  SSL* connection = nullptr;
  BIO_get_ssl(filter, &connection);
  if (!is_ip_address(hosts.front())) SSL_set_tlsext_host_name(connection, hosts.front().c_str());
  try {
    socket.shake_hands(filter, deadline);
  } catch (const SocketError& error) {
    const long verdict = SSL_get_verify_result(connection);
    throw SocketError(fmt::format("the TLS handshake failed: {}",
                                  verdict == X509_V_OK ? error.what() : X509_verify_cert_error_string(verdict)));
  }
  X509* certificate = SSL_get0_peer_certificate(connection);
  const auto fits = [&](const std::string& host) { return is_issued_for(certificate, host); };
  if (certificate == nullptr || std::ranges::none_of(hosts, fits)) {
    throw SocketError("its certificate is not for " + join(hosts, " or "));
  }
}

}  // namespace nodetide::nats
