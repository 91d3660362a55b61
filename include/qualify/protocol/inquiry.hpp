// Questions about a server that may take several requests. Each is a pure function of the replies
// so far: call it with none, send `next`, append the reply, and call it again until `next` is
// empty.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "qualify/protocol/dialect.hpp"
#include "qualify/protocol/exchange.hpp"
#include "qualify/protocol/request.hpp"

namespace qualify::protocol {

// With neither member set, the server cannot say.
template <typename T>
struct Inquiry {
  std::optional<HttpCall> next;
  std::optional<T> answer;
};

using Replies = std::span<const Exchange>;

// Runs an inquiry to its end, for a caller that can block: `send` takes a call to an exchange.
template <typename Ask, typename Send>
auto inquire(Ask ask, Send send) {
  std::vector<Exchange> replies;
  auto inquiry = ask(Replies(replies));
  while (inquiry.next) {
    replies.push_back(send(*inquiry.next));
    inquiry = ask(Replies(replies));
  }
  return inquiry.answer;
}

HttpCall models_call();
std::vector<std::string> served_models(const Exchange& reply);
// Those that a request does not have to load, perhaps in place of the one in production: adapters,
// and the entries of a short list. A long one is a gateway's.
std::vector<std::string> loaded_models(Dialect dialect, const Exchange& reply);

// The server is ready when the reply is ok(). That does not show that it can generate.
HttpCall health_call(Dialect dialect);

// Dialect::openai for any other server that lists models; no answer if it does not.
Inquiry<Dialect> recognise(Replies replies);

Inquiry<std::string> server_version(Dialect dialect, Replies replies);

// The tokens that one request may use. Ollama knows only once the model is loaded.
Inquiry<std::int64_t> context_limit(Dialect dialect, std::string_view model, Replies replies);

// A prompt must be shorter than this, where a server states it. It may be below the context limit,
// for a small cache or for draft tokens.
Inquiry<std::int64_t> prompt_limit(Dialect dialect, Replies replies);

// The tokens that all requests together may hold in the KV cache.
Inquiry<std::int64_t> kv_capacity(Dialect dialect, Replies replies);

struct Load {
  double running = 0;
  std::optional<double> waiting;
  std::optional<double> kv_used;  // from 0 to 1

  bool idle() const { return running == 0 && waiting.value_or(0) == 0; }
};

// No answer means unknown, never idle.
Inquiry<Load> server_load(Dialect dialect, Replies replies);

// The prompt's tokens, with the chat template applied. Where the server has no route for that, or
// the prompt holds media, send the request with max_tokens = 1 and read its usage.
Inquiry<std::int64_t> count_tokens(Dialect dialect, const ChatRequest& request, Replies replies);

}  // namespace qualify::protocol
