// Works on the text of the body, not on parsed values: a malformed reply must be scrubbed too, and
// must stay malformed.
#include "qualify/protocol/scrub.hpp"

#include <map>

#include "masking.hpp"
#include "qualify/base/text.hpp"
#include "qualify/protocol/json_text.hpp"
#include "qualify/protocol/json_view.hpp"
#include "qualify/protocol/sse.hpp"
#include "strings.hpp"

namespace qualify::protocol {
namespace {

// Keys whose values steer a reader, in any reply.
bool is_structural_key(std::string_view key) {
  return is_one_of(key, {"type", "object", "role", "finish_reason", "status", "reason", "owned_by",
                         "version", "build_info"});
}

// Keys that hold what the model or its template wrote, in the reply to a POST.
bool is_generated_key(std::string_view key) {
  return is_one_of(key, {"content", "reasoning", "reasoning_content", "text", "delta", "arguments",
                         "name", "id", "call_id", "item_id", "token", "prompt", "embedding"});
}

// Keys whose values are private whatever they look like. /slots may show other users' requests.
bool is_private_key(std::string_view key) {
  return key.ends_with("path") || key.ends_with("api_key") ||
         is_one_of(key, {"prompt", "generated", "host", "model_alias"});
}

// From just past an opening quote to the closing one, or to the end of the line if there is none.
std::string_view string_literal(std::string_view text) {
  std::size_t end = 0;
  while (end < text.size() && text[end] != '"' && text[end] != '\n' && text[end] != '\r') {
    end += text[end] == '\\' && is_one_of(text.substr(end + 1, 1), {"\"", "\\"}) ? 2 : 1;
  }
  return text.substr(0, end);
}

std::string mask_secrets(std::string_view text, const PrivateText& hidden,
                         std::vector<Read>* reads = nullptr) {
  Edits edits;
  find_secrets(text, hidden, edits);
  return apply_edits(text, std::move(edits), reads);
}

class Scrubber {
 public:
  Scrubber(const PrivateText& hidden, bool generated) : hidden_(hidden), generated_(generated) {}

  void mask_plain(std::string_view text) { find_private_text(text, hidden_, edits_); }

  // JSON, whole or not, or Prometheus text: only what is in quotes can be private.
  void mask_quoted(std::string_view text) {
    std::string_view key;
    for (std::size_t quote = text.find('"'); quote != std::string_view::npos;
         quote = text.find('"')) {
      const std::string_view literal = string_literal(text.substr(quote + 1));
      text.remove_prefix(std::min(quote + literal.size() + 2, text.size()));
      if (skip_space(text).starts_with(':')) {
        key = literal;
        mask_key(literal);
      } else {
        mask_value(key, literal);
      }
    }
  }

  void mask_stream(std::string_view body) {
    bool in_error = false;
    while (!body.empty()) {
      const std::string_view line = body.substr(0, line_end(body));
      body.remove_prefix(std::min(line.size() + 1, body.size()));
      const std::string_view field = line.substr(0, line.find(':'));
      const std::string_view value =
          skip_space(line.substr(std::min(field.size() + 1, line.size())));
      if (field == "event") {
        in_error = value == "error";
      } else if (!field.ends_with("data") && field != "error") {
        mask_text(line);
      } else if (in_error || contains(line, "error") || !value.starts_with('{') ||
                 !contains(value, "\"delta\"")) {
        mask_text(value);
      } else {
        mask_model_only(value);
      }
    }
  }

  void mask_text(std::string_view text) {
    // One event's JSON may go on over several lines.
    if (is_one_of(skip_space(text).substr(0, 1), {"{", "[", "\"", ",", "]", "}"})) {
      mask_quoted(text);
    } else {
      mask_plain(text);
    }
  }

  Scrubbed finish(const Exchange& exchange) {
    find_secrets(exchange.body, hidden_, edits_);
    Scrubbed scrubbed{.exchange = exchange, .withheld = edits_.size() > model_edits_};
    scrubbed.exchange.body =
        apply_edits(exchange.body, std::move(edits_), &scrubbed.exchange.reads);
    scrubbed.exchange.content_type = mask_secrets(exchange.content_type, hidden_);
    scrubbed.exchange.detail = masked(exchange.detail);
    scrubbed.withheld |= scrubbed.exchange.detail != exchange.detail;
    return scrubbed;
  }

 private:
  // The path of nearly every streamed token.
  void mask_model_only(std::string_view chunk) {
    constexpr std::string_view key = "\"model\"";
    const std::size_t at = chunk.find(key);
    if (at == std::string_view::npos) {
      return;
    }
    const std::string_view rest = skip_space(chunk.substr(at + key.size()));
    if (rest.starts_with(':') && skip_space(rest.substr(1)).starts_with('"')) {
      mask_value("model", string_literal(skip_space(rest.substr(1)).substr(1)));
    } else {
      mask_quoted(chunk);
    }
  }

  // A server may key a table by path or address. A name like the protocol's own is left alone, even
  // if a model or a host has it too, since a reader goes by those.
  void mask_key(std::string_view literal) {
    if (literal.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") == std::string_view::npos) {
      return;
    }
    const std::size_t before = edits_.size();
    mask_value("", literal);
    if (edits_.size() > before) {  // Keys that differed must still differ.
      const std::size_t number = masked_keys_.emplace(literal, masked_keys_.size()).first->second;
      edits_.back().replacement += number == 0 ? "" : " " + std::to_string(number + 1);
    }
  }

  void mask_value(std::string_view key, std::string_view literal) {
    if (literal.empty() || is_structural_key(key) || (generated_ && is_generated_key(key))) {
      return;
    }
    if (key == "model" && literal == model_) {
      mask_model(literal);
      return;
    }
    const JsonView value = parser_.parse('"' + std::string(literal) + '"');
    if (!value.present() || !is_valid_utf8(literal)) {
      mask_broken(literal);
    } else if (key == "model") {
      mask_model(literal);
    } else if (const std::string text =
                   is_private_key(key) ? std::string(private_placeholder) : masked(value.string());
               text != value.string()) {
      const std::string quoted = json_string(text);
      edits_.push_back({literal, quoted.substr(1, quoted.size() - 2)});
    }
  }

  // Masks around whatever made the literal invalid, or the reply might pass once it is scrubbed.
  void mask_broken(std::string_view literal) {
    const bool valid_utf8 = is_valid_utf8(literal);
    const auto is_suspect = [valid_utf8](unsigned char byte) {
      return byte < ' ' || byte == '\\' || (byte >= 0x80 && !valid_utf8);
    };
    while (!literal.empty()) {
      const std::string_view part(literal.begin(), std::ranges::find_if(literal, is_suspect));
      mask_plain(part);
      literal.remove_prefix(part.size());
      const std::size_t escape_size = literal.starts_with("\\u") ? 6 : 2;
      literal.remove_prefix(std::min(literal.starts_with('\\') ? escape_size : 1, literal.size()));
    }
  }

  void mask_model(std::string_view literal) {
    model_ = literal;
    edits_.push_back({literal, std::string(model_placeholder)});
    ++model_edits_;
  }

  std::string masked(std::string_view text) const {
    Edits edits;
    find_private_text(text, hidden_, edits);
    return apply_edits(text, std::move(edits));
  }

  const PrivateText& hidden_;
  bool generated_;
  Edits edits_;
  std::size_t model_edits_ = 0;
  std::string_view model_;  // the last name seen, which is known to be a valid literal
  std::map<std::string_view, std::size_t> masked_keys_;
  JsonParser parser_;
};

}  // namespace

Scrubbed scrub(const HttpCall& call, const Exchange& exchange, const PrivateText& hidden) {
  const bool accepted = exchange.status == 200;
  Scrubber scrubber(hidden, accepted && call.method == Method::post);
  if (is_event_stream(exchange.content_type, exchange.body)) {
    scrubber.mask_stream(exchange.body);
  } else if (accepted && call.path.ends_with("/metrics")) {
    scrubber.mask_quoted(exchange.body);
  } else {
    scrubber.mask_text(exchange.body);
  }
  return scrubber.finish(exchange);
}

Exchange without_secrets(const Exchange& exchange, const PrivateText& hidden) {
  Exchange masked = exchange;
  masked.body = mask_secrets(exchange.body, hidden, &masked.reads);
  masked.content_type = mask_secrets(exchange.content_type, hidden);
  masked.detail = mask_secrets(exchange.detail, hidden);
  return masked;
}

}  // namespace qualify::protocol
