#pragma once

#include <span>

#include "messages/model/group.hpp"
#include "messages/model/node.hpp"

namespace nodetide {

// In a template, the value of a label that each node sets to its own name or id. No real label can have it.
inline constexpr std::string_view own_name_value = "~own";

// This many nodes decide what is typical, so that one odd node is outvoted.
inline constexpr std::size_t most_voters = 3;

// A device plugin's resource, such as a GPU.
inline bool is_device(std::string_view resource) { return resource.find('/') != std::string_view::npos; }

// The labels, resources and features of the first of these nodes, without what is peculiar to it.
Node typical_node(std::span<const Node* const> voters, const DeclaredNode& declared);

}  // namespace nodetide
