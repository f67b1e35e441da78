#pragma once

#include <string>

#include "messages/model/text.hpp"

namespace nodetide {

// For --validate: runs the check, and returns a sentence that says it passed. Its InputError gains the flag's name.
template <class Check>
std::string checked_flag(const std::string& flag, const Check& check) {
  try {
    check();
  } catch (const InputError& error) {
    throw InputError(flag + ": " + error.what());
  }
  return flag + " can be used.";
}

}  // namespace nodetide
