#include <gtest/gtest.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <csignal>
#include <memory>

#include "scripted_server.hpp"
#include "support/scratch_folder.hpp"

namespace qualify::client {
namespace {

template <typename T, typename Result>
std::shared_ptr<T> owned(T* pointer, Result (*release)(T*)) {
  return {pointer, release};
}

// Serves with a new self-signed certificate for 127.0.0.1, which it also writes to `file`.
auto serving_tls(const std::string& file) {
  const auto key = owned(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free);
  const auto certificate = owned(X509_new(), X509_free);
  X509_NAME* const name = X509_get_subject_name(certificate.get());
  X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>("127.0.0.1"), -1, -1, 0);
  X509_set_issuer_name(certificate.get(), name);
  X509_gmtime_adj(X509_getm_notBefore(certificate.get()), -3600);
  X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 3600);
  X509_set_pubkey(certificate.get(), key.get());
  X509_sign(certificate.get(), key.get(), nullptr);
  PEM_write_bio_X509(owned(BIO_new_file(file.c_str(), "w"), BIO_free).get(), certificate.get());

  const auto context = owned(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX_use_cert_and_key(context.get(), certificate.get(), key.get(), nullptr, 1);
  return [context](Peer peer) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);  // OpenSSL's writes raise SIGPIPE
    const auto session = owned(SSL_new(context.get()), SSL_free);
    SSL_set_fd(session.get(), peer.socket());
    if (SSL_accept(session.get()) == 1) {
      constexpr std::string_view reply = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";
      SSL_write(session.get(), reply.data(), reply.size());
      peer.wait_for_hang_up();
    }
  };
}

TEST(Tls, TrustsAPrivateCertificateOnlyWhenGivenItsFile) {
  const test::ScratchFolder folder;
  const std::string file = folder.path() / "ca.pem";
  const ScriptedServer server(serving_tls(file));
  Client client;
  EXPECT_EQ(client.fetch({.url = server.url("https"), .ca_file = file}).body, "ok");
  EXPECT_EQ(name_of(client.fetch({.url = server.url("https")}).ending), "tls_failure");
}

TEST(Tls, AHandshakeThatHangsCountsAsConnecting) {
  const ScriptedServer server([](Peer peer) { peer.wait_for_hang_up(); });
  const Request request{.url = server.url("https"),
                        .limits = {.connect = std::chrono::milliseconds(100)}};
  EXPECT_EQ(name_of(Client().fetch(request).ending), "cannot_connect");
}

}  // namespace
}  // namespace qualify::client
