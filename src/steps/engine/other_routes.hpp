// Requests that are no chat, and replies taken as plain JSON.
#pragma once

#include <string>
#include <vector>

#include "chat.hpp"

namespace qualify::steps {

// The body of a whole reply, or each event of a stream. What is no JSON object is left out.
std::vector<Json> documents_in(const protocol::Exchange& exchange);

// Null where the document has nothing at that JSON pointer.
const Json& part_of(const Json& document, const char* pointer);

// Fails the attempt unless a whole reply comes, with status 200.
Task<protocol::Exchange> call_route(Session& session, Attempt& attempt, protocol::HttpCall call);

// To a path of the API. The same, and the reply must hold JSON that is no error.
Task<protocol::Exchange> post(Session& session, Attempt& attempt, std::string path, Json body);

using Embedding = std::vector<double>;

// In the order of the reply. Fails the attempt unless there are `count`, numbered from 0.
std::vector<Embedding> embeddings_in(const protocol::Exchange& exchange, std::size_t count,
                                     Attempt& attempt);
Task<std::vector<Embedding>> embed(Session& session, Attempt& attempt,
                                   std::vector<std::string> texts);

// Q8_0 keeps a cosine over 0.999. Under this one, the neighbours in a stored index begin to change.
inline constexpr double least_cosine = 0.995;

double length_of(const Embedding& vector);
// 0 for vectors of different sizes, or of no length.
double cosine(const Embedding& one, const Embedding& other);

}  // namespace qualify::steps
