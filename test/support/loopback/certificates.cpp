#include "test/support/loopback/certificates.hpp"

#include <openssl/x509v3.h>

#include <atomic>
#include <vector>

#include "test/support/loopback/openssl.hpp"

namespace nodetide::test {
namespace {

Bio bio_over(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

std::string drain_bio(const Bio& bio) {
  std::string text(BIO_ctrl_pending(bio.get()), '\0');
  BIO_read(bio.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

// With no authority, it signs itself.
Identity make_identity(const Identity* authority, const std::string& name, int extension, const std::string& value) {
  static std::atomic<long> serial{1};
  const Key key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const Certificate made(X509_new(), X509_free);
  X509_set_version(made.get(), X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(made.get()), serial++);
  X509_gmtime_adj(X509_getm_notBefore(made.get()), -3600);
  X509_gmtime_adj(X509_getm_notAfter(made.get()), 3600);
  X509_set_pubkey(made.get(), key.get());
  const std::vector<unsigned char> bytes(name.begin(), name.end());
  X509_NAME_add_entry_by_txt(X509_get_subject_name(made.get()), "CN", MBSTRING_ASC, bytes.data(),
                             static_cast<int>(bytes.size()), -1, 0);
  X509_EXTENSION* added = X509V3_EXT_conf_nid(nullptr, nullptr, extension, value.c_str());
  X509_add_ext(made.get(), added, -1);
  X509_EXTENSION_free(added);
  if (authority == nullptr) {
    X509_set_issuer_name(made.get(), X509_get_subject_name(made.get()));
    X509_sign(made.get(), key.get(), EVP_sha256());
  } else {
    X509_set_issuer_name(made.get(), X509_get_subject_name(certificate_from(authority->certificate).get()));
    X509_sign(made.get(), key_from(authority->key).get(), EVP_sha256());
  }
  const Bio output(BIO_new(BIO_s_mem()), BIO_free);
  PEM_write_bio_X509(output.get(), made.get());
  Identity identity{.certificate = drain_bio(output)};
  PEM_write_bio_PrivateKey(output.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  identity.key = drain_bio(output);
  return identity;
}

}  // namespace

Certificate certificate_from(const std::string& pem) {
  return {PEM_read_bio_X509(bio_over(pem).get(), nullptr, nullptr, nullptr), X509_free};
}

Key key_from(const std::string& pem) {
  return {PEM_read_bio_PrivateKey(bio_over(pem).get(), nullptr, nullptr, nullptr), EVP_PKEY_free};
}

Identity make_authority() {
  return make_identity(nullptr, "test authority", NID_basic_constraints, "critical,CA:TRUE");
}

Identity issue(const Identity& authority, const std::string& name, const std::string& alternative_names) {
  return make_identity(&authority, name, NID_subject_alt_name, alternative_names);
}

}  // namespace nodetide::test
