#pragma once

#include <string>

#include "support/http/client.hpp"
#include "test/support/loopback/fixtures.hpp"

namespace nodetide::test {

// Headless Chromium, driven by chromedriver. It can reach only 127.0.0.1, also under the name `remote_name`.
// Each call throws if the browser refuses it.
class Browser {
 public:
  static constexpr const char* remote_name = "nodetide.test";

  Browser();
  ~Browser();

  void open(const std::string& url);
  void click(const std::string& selector);
  void type(const std::string& selector, const std::string& keys);
  void prefer(const std::string& color_scheme);
  // The value of a JavaScript expression, as text.
  std::string evaluate(const std::string& expression);
  // Waits until the element is visible and has this in its text.
  [[nodiscard]] bool shows(const std::string& selector, const std::string& text);
  // A PNG of the window.
  std::string screenshot();

 private:
  // The JSON text of the command's value.
  std::string command(const std::string& method, const std::string& path, const std::string& body = "");
  std::string element(const std::string& selector);

  Scratch folder_;
  int port_ = free_port();
  Process driver_;
  http::Client client_;
  std::string session_;
};

}  // namespace nodetide::test
